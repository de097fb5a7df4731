#include "store/ledger/runs.h"

#include <math.h>

#include "base/json.h"
#include "base/text.h"
#include "fleet/diagnosis/outcomes.h"
#include "fleet/picture/runs.h"
#include "store/ledger/lines.h"
#include "store/ledger/replica_loads.h"
#include "store/ledger/report.h"
#include "store/ledger/token_table.h"
#include "store/records/outcomes.h"

#define AT(member) offsetof(workload_record, member)
typedef struct {
    const char *name;
    size_t offset;
} detail;

/* What no query looks for is kept as JSON, so that one more needs no migration. */
static const detail texts[] = {{"type", AT(type)},
                               {"namespace", AT(namespace)},
                               {"unmapped_group", AT(unmapped_group)},
                               {"cluster", AT(cluster)},
                               {"task_states", AT(task_states)},

                               {"detail", AT(detail)},
                               {"reason", AT(reason)}};
static const detail numbers[] = {{"submitted_at", AT(submitted_at)},
                                 {"time_limit_seconds", AT(time_limit_seconds)},
                                 {"gpus_requested", AT(gpus_requested)},
                                 {"memory_requested_bytes", AT(memory_requested_bytes)},
                                 {"peak_memory_bytes", AT(stats.peak_memory_bytes)},
                                 {"gpu_memory_bytes", AT(stats.gpu_memory_bytes)},
                                 {"identity", AT(identity)},
                                 {"suspended_at", AT(stats.suspended_at)},
                                 {"gpu_wait_seconds", AT(stats.gpu_wait_seconds)},
                                 {"most_gpus", AT(stats.most_gpus)},
                                 {"most_busy_gpus", AT(stats.most_busy_gpus)}};

#define OF_PROFILE(member)                                                                                   \
    { #member, offsetof(workload_profile, member) }
static const detail profile_figures[] = {OF_PROFILE(watched_seconds),
                                         OF_PROFILE(partly_read_seconds),
                                         OF_PROFILE(working_seconds),
                                         OF_PROFILE(starved_seconds),
                                         OF_PROFILE(throttled_seconds),
                                         OF_PROFILE(startup_seconds),
                                         OF_PROFILE(power_part),
                                         OF_PROFILE(power_seconds),
                                         OF_PROFILE(worked_gpus),
                                         OF_PROFILE(unused_gpus),
                                         OF_PROFILE(peak_total_bytes),
                                         OF_PROFILE(memory_part),
                                         OF_PROFILE(memory_rose_at),
                                         OF_PROFILE(xids_watched),
                                         OF_PROFILE(starved_by_storage_seconds),
                                         OF_PROFILE(starved_by_thread_seconds),
                                         OF_PROFILE(busiest_thread.sum),
                                         OF_PROFILE(busiest_thread.weight),
                                         OF_PROFILE(io_stall.sum),
                                         OF_PROFILE(io_stall.weight),
                                         OF_PROFILE(cpu_stall.sum),
                                         OF_PROFILE(cpu_stall.weight),
                                         OF_PROFILE(is_on_amd)};

static const workload_outcome *read_outcome(arena *a, const json_t *kept, const workload_record *w) {
    workload_outcome o = kept ? outcome_from_json(a, kept)
                              : outcome_judge(a, &(fleet_workload){.record = *w}, NULL, (clue_list){0});
    o.state = w->state;
    o.is_final = true;
    return outcome_copy(a, &o);
}

static void write_details(const workload_record *w, bool is_replayed, buffer *out) {
    AUTO_JSON json_t *details =
        JSON_OBJECT({"scheduler", json_from_text(scheduler_names[w->scheduler])},
                    {"state", json_from_text(workload_state_names[w->state])},
                    {"exact", json_boolean(w->start_is_exact)}, {"listed", json_boolean(w->listed)},
                    {"stale_since", json_from_maybe(w->stale ? known(w->last_seen.at) : UNKNOWN)},
                    {"nodes", json_from_texts(w->nodes)});
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        json_set_known(details, texts[i].name,
                       json_from_text(*(const char *const *)((const char *)w + texts[i].offset)));
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        json_set_known(details, numbers[i].name,
                       json_from_maybe(*(const maybe *)((const char *)w + numbers[i].offset)));
    for (size_t i = 0; i < COUNT_OF(profile_figures); i++) {
        double figure = *(const double *)((const char *)fleet_profile(&w->stats) + profile_figures[i].offset);
        json_set_known(details, profile_figures[i].name,
                       json_from_maybe(
                           (maybe){figure > 1e6 ? round(figure) : round(figure * 1000) / 1000, figure != 0}));
    }
    json_set_known(details, "outcome", w->outcome ? outcome_to_json(w->outcome) : NULL);
    json_set_known(details, "outliers", outliers_to_json(w->stats.outliers));
    json_set_known(details, "signs", signs_to_json(&fleet_profile(&w->stats)->signs));
    json_set_known(details, "never_started", w->started_at.known ? NULL : json_true());
    json_set_known(details, "replayed", is_replayed ? json_true() : NULL);
    json_write(out, details, JSON_COMPACT);
}

static void read_details(arena *a, span text, workload_record *w) {
    AUTO_JSON json_t *details = json_loadb(text.at, text.size, 0, NULL);
    w->scheduler = (scheduler)text_choice(json_get_text(details, "scheduler"), scheduler_names,
                                          SCHEDULER_COUNT, SCHEDULER_PROCESS);
    w->state = (workload_state)text_choice(json_get_text(details, "state"), workload_state_names,
                                           WORKLOAD_STATE_COUNT, WORKLOAD_ENDED);
    w->start_is_exact = json_is_true(json_object_get(details, "exact"));
    if (json_is_true(json_object_get(details, "never_started")))
        w->started_at = UNKNOWN;
    w->listed = json_is_true(json_object_get(details, "listed"));
    w->last_seen.at =
        maybe_or(w->ended_at, maybe_or(json_get_number(details, "stale_since"), known(w->last_seen.at)))
            .value;
    w->nodes = json_get_texts(a, details, "nodes");
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *(const char **)((char *)w + texts[i].offset) =
            arena_string(a, json_get_text(details, texts[i].name));
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *(maybe *)((char *)w + numbers[i].offset) = json_get_number(details, numbers[i].name);
    w->stats.profile = ARENA_NEW(a, workload_profile);
    for (size_t i = 0; i < COUNT_OF(profile_figures); i++)
        *(double *)((char *)w->stats.profile + profile_figures[i].offset) =
            json_get_number(details, profile_figures[i].name).value;
    w->stats.profile->signs = signs_from_json(json_object_get(details, "signs"));
    w->stats.outliers = outliers_from_json(a, json_object_get(details, "outliers"));
    w->outcome = w->ended_at.known ? read_outcome(a, json_object_get(details, "outcome"), w) : NULL;
}

static uint64_t hash_of_run(span workload, double run) {
    return map_hash(workload, (uint64_t)llround(run * 1000));
}

void runs_delete(db_writer *s, int64_t id) {
    db_row *row = db_query(s->db, "SELECT workload, run FROM runs WHERE id = ?", id);
    while (db_next(s->db, row))
        db_writer_learn(s, hash_of_run(db_bytes(row, 0), db_number(row, 1).value), UNKNOWN);
    db_run(s->db, "DELETE FROM ledger INDEXED BY ledger_by_run WHERE run = ? AND run > 0", id);
    db_run(s->db, "DELETE FROM holds WHERE run = ?", id);
    token_table_delete_run(s->db, id);
    replica_loads_delete_run(s->db, id);
    db_run(s->db,
           "DELETE FROM run_records"
           " WHERE id = ?1"
           " AND NOT EXISTS (SELECT 1 FROM credit_shares WHERE run = ?1)"
           " AND NOT EXISTS (SELECT 1 FROM billed WHERE month IN (SELECT month FROM closings) AND run = ?1)",
           id);
}

int64_t runs_id(db_writer *s, const char *workload, double run, maybe started_at) {
    uint64_t hash = hash_of_run(span_of(workload), run);
    int64_t recalled = db_writer_recall(s, hash);
    if (recalled)
        return recalled;
    /* A job that was first seen on its GPUs may be told of again by its scheduler alone. */
    maybe id = db_run(s->db, "SELECT id FROM runs WHERE workload = ? AND (run = ? OR started_at = ?)",
                      workload, run, maybe_or(started_at, known(run)));
    if (!id.known)
        id = db_run(s->db, "INSERT INTO run_records (workload, run) VALUES (?, ?) RETURNING id", workload,
                    run);
    return db_writer_learn(s, hash, id);
}

static void write_holds(db_writer *s, int64_t id, const changed_run *run, double at) {
    AUTO_BUFFER buffer kept = {0};
    buffer_add_text(&kept, "[0");
    EACH(g, run->gpus) {
        int64_t series = db_writer_series(s, g->series);
        buffer_format(&kept, ",%ld", (long)series);
        db_run(s->db,
               "INSERT OR IGNORE INTO holds"
               " SELECT ?1, ?2, ?3, NULL, ?4"
               " WHERE NOT EXISTS (SELECT 1 FROM holds WHERE run = ?1 AND series = ?2 AND until IS NULL)",
               id, series, at, g->instance);
    }
    buffer_add_char(&kept, ']');
    if (!run->workload.stale)
        db_run(s->db,
               "UPDATE holds"
               " SET until = ?"
               " WHERE run = ? AND until IS NULL AND series NOT IN (SELECT value FROM json_each(?))",
               fmin(at - 0.001, maybe_or(run->workload.ended_at, known(at)).value), id, buffer_text(&kept));
}

void runs_write(db_writer *s, const changed_run *run, double at) {
    AUTO_BUFFER buffer details = {0};
    const workload_record *w = &run->workload;
    int64_t id = runs_id(s, w->run_of, w->stats.run, w->started_at);
    write_details(w, run->is_replayed, &details);
    const char *source = scheduler_names[w->scheduler];
    int64_t user_id = owners_id(
        s, (stored_owner){.kind = OWNER_USER, .name = w->user, .source = source, .cluster = w->cluster});
    int64_t group_id = owners_id(s, (stored_owner){.kind = OWNER_GROUP,
                                                   .name = w->group,
                                                   .source = w->unmapped_group ? CONFIG_SOURCE : source,
                                                   .cluster = w->cluster});
    /* A group that is only learnt holds from the run's start, and one that is changed from now. */
    maybe changes_group = db_run(s->db,
                                 "SELECT 1"
                                 " FROM run_records"
                                 " WHERE id = ? AND coalesce(group_id, 0) != ? AND user_id NOT NULL"
                                 " AND (NOT ? OR " IS_LISTED_SQL ")",
                                 id, group_id, w->listed);
    if (changes_group.known)
        lines_keep_group(s, id);
    db_run(
        s->db,
        "UPDATE run_records"
        " SET alias = :alias, name = :name, user_id = nullif(:user_id, 0), group_id = nullif(:group_id, 0),"
        " partition_name = :partition, qos = :qos, started_at = :started_at, ended_at = :ended_at,"
        " details = :details"
        " WHERE id = :id",
        DB_NAMED(":alias", w->alias), DB_NAMED(":name", w->name), DB_NAMED(":user_id", user_id),
        DB_NAMED(":group_id", group_id), DB_NAMED(":partition", w->partition), DB_NAMED(":qos", w->qos),
        DB_NAMED(":started_at", w->started_at), DB_NAMED(":ended_at", w->ended_at),
        DB_NAMED(":details", buffer_text(&details)), DB_NAMED(":id", id));
    write_holds(s, id, run, at);
}

static workload_record *read_row(arena *a, db_row *row, double written_at) {
    workload_record *w = ARENA_NEW(a, workload_record);
    *w = (workload_record){.id = db_text(a, row, 0),
                           .run_of = db_text(a, row, 1),
                           .name = db_text(a, row, 4),
                           .user = db_text(a, row, 5),
                           .group = db_text(a, row, 6),
                           .partition = db_text(a, row, 10),
                           .qos = db_text(a, row, 12),
                           .alias = db_text(a, row, 3),
                           .started_at = maybe_or(db_number(row, 7), db_number(row, 2)),
                           .ended_at = db_number(row, 8),
                           .stats.run = db_number(row, 2).value,
                           .last_seen.at = written_at};
    read_details(a, db_bytes(row, 9), w);
    w->stats.end_recorded = w->ended_at.known;
    fleet_show_workload(w, written_at);
    return w;
}

void runs_add_tally(db *d, const price_list *prices, int64_t id, workload_record *w) {
    w->stats.tally = report_of_run(d, prices, id);
    w->stats.mean_utilization = tally_utilization(&w->stats.tally);
}

workload_record *runs_read(db *d, arena *a, const price_list *prices, int64_t id) {
    db_row *row = db_query(d, RUN_SQL "WHERE id = ?", id);
    workload_record *w = db_next(d, row) ? read_row(a, row, db_fact(d, "written_at").value) : NULL;
    if (w)
        runs_add_tally(d, prices, id, w);
    return w;
}

size_t runs_visit(db *d, db_row *rows, run_visitor *visit, void *context) {
    size_t count = 0;
    for (double written_at = db_fact(d, "written_at").value; db_next(d, rows); count++) {
        AUTO_ARENA arena a = {0};
        visit(context, read_row(&a, rows, written_at), sqlite3_column_int64(rows, 11));
    }
    return count;
}

void runs_visit_ended(db *d, double since, int64_t limit, run_visitor *visit, void *context) {
    runs_visit(d, db_query(d, RUN_SQL "WHERE ended_at >= ? ORDER BY ended_at DESC LIMIT ?", since, limit),
               visit, context);
}

void runs_visit_of_id(db *d, const char *workload, int64_t limit, run_visitor *visit, void *context) {
    runs_visit(d, db_query(d, RUN_SQL "WHERE workload = ? ORDER BY run DESC LIMIT ?", workload, limit), visit,
               context);
}

static run_list read_each(db *d, arena *a, const price_list *prices, db_row *ids) {
    run_list found = {0};
    for (workload_record *w; db_next(d, ids) && (w = runs_read(d, a, prices, sqlite3_column_int64(ids, 0)));)
        ARRAY_ADD(a, found, w);
    return found;
}

run_list runs_since(db *d, arena *a, const price_list *prices, double since, int64_t limit) {
    return read_each(
        d, a, prices,
        db_query(d,
                 "SELECT id"
                 " FROM runs"
                 " WHERE ended_at IS NULL"
                 " UNION ALL"
                 " SELECT * FROM (SELECT id FROM runs WHERE ended_at >= ? ORDER BY ended_at DESC LIMIT ?)",
                 since, limit));
}

run_list runs_before(db *d, arena *a, const price_list *prices, int64_t id, int64_t limit) {
    return read_each(d, a, prices,
                     db_query(d,
                              "SELECT other.id"
                              " FROM runs AS own"
                              " CROSS JOIN runs AS other USING (name)"
                              " WHERE own.id = ? AND other.user_id IS own.user_id"
                              " AND (own.user_id NOT NULL OR other.group_id IS own.group_id)"
                              " AND other.started_at < own.started_at AND other.ended_at NOT NULL"
                              " ORDER BY other.started_at DESC"
                              " LIMIT ?",
                              id, limit));
}

static int64_t first_visible(db *d, db_row *row, const person *viewer) {
    while (db_next(d, row)) {
        const char *user = (const char *)sqlite3_column_text(row, 1);
        const char *group = (const char *)sqlite3_column_text(row, 2);
        if (person_may_see(viewer, audience_of_work(user, group)))
            return sqlite3_column_int64(row, 0);
    }
    return 0;
}

#define OWNERS_SQL "SELECT id, user, group_name FROM runs WHERE "

int64_t runs_find_at(db *d, const char *workload, double at, const person *viewer) {
    /* A time that was shown may have been rounded down. */
    return first_visible(
        d,
        db_query(d, OWNERS_SQL "workload = ? AND coalesce(started_at, run) < ? + 1 ORDER BY run DESC LIMIT 1",
                 workload, at),
        viewer);
}

int64_t runs_find(db *d, const char *typed, const person *viewer) {
    AUTO_ARENA arena a = {0};
    const char *mark = strrchr(typed, '@');
    long start = 0;
    int64_t id =
        first_visible(d,
                      db_query(d,
                               OWNERS_SQL "workload IN (?1, 'slurm:' || ?1) OR alias IN (?1, substr(?1, 7))"
                                          " ORDER BY ended_at IS NULL DESC, run DESC",
                               typed),
                      viewer);
    if (!id && mark && span_integer(span_of(mark + 1), &start))
        id = first_visible(d,
                           db_query(d,
                                    OWNERS_SQL "workload IN (?1, 'slurm:' || ?1)"
                                               " AND CAST(coalesce(started_at, run) AS INTEGER) = ?2"
                                               " ORDER BY run",
                                    arena_copy(&a, (span){typed, (size_t)(mark - typed)}), (int64_t)start),
                           viewer);
    if (!id)
        id = first_visible(d, db_query(d, OWNERS_SQL "name = ? AND ended_at IS NULL ORDER BY id DESC", typed),
                           viewer);
    return id ? id
              : first_visible(d, db_query(d, OWNERS_SQL "name = ? ORDER BY ended_at DESC", typed), viewer);
}
