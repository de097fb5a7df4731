#include "store/ledger_table.h"

#include <math.h>

#include "store/activity_sql.h"
#include "store/runs.h"

#define NEGLIGIBLE_SECONDS 1e-3

static int64_t place_of(db_writer *s, const ledger_entry *e) {
    uint64_t hash =
        map_hash(span_of(e->node_id), map_hash(span_of(e->model), map_hash(span_of(e->instance_type), 1)));
    int64_t recalled = db_writer_recall(s, hash);
    return recalled ? recalled
                    : db_writer_learn(s, hash,
                                      db_run(s->db,
                                             "INSERT INTO places VALUES (NULL, ?1, ?2, ?3) ON CONFLICT DO "
                                             "UPDATE SET node = ?1 RETURNING id",
                                             "ttt", e->node_id, e->model, e->instance_type));
}

static int64_t group_id_of(db_writer *s, const char *group) {
    uint64_t hash = map_hash(span_of(group), 2);
    int64_t recalled = group ? db_writer_recall(s, hash) : 0;
    return recalled || !group ? recalled
                              : db_writer_learn(s, hash,
                                                db_run(s->db,
                                                       "INSERT INTO group_names VALUES (NULL, ?1) ON "
                                                       "CONFLICT DO UPDATE SET name = ?1 RETURNING id",
                                                       "t", group));
}

typedef struct {
    int64_t hour, run, place;
    double first_at, last_at;
    int64_t group_id;
} line;

static void add(db *d, line l, const tally *t) {
    const maybe *s = t->gpu_seconds;
    const mean *m = t->activity;
    db_run(d,
           "INSERT INTO ledger VALUES (?1, ?2, ?3, ?14, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, "
           "?15, ?16, ?17, ?18, ?19, ?20) ON CONFLICT DO UPDATE SET " ADD_ACTIVITY_SQL
           ", first_at = min(first_at, ?4), last_at = max(last_at, ?5), "
           "held = held + ?6, busy = busy + ?7, idle = idle + ?8, unobserved = unobserved + ?9, free = free "
           "+ ?10, unavailable = unavailable + ?11, unknown = unknown + ?12, energy = coalesce(energy + ?13, "
           "energy, ?13)",
           "iiidddddddddmidddddd", l.hour, l.run, l.place, l.first_at, l.last_at, s[0].value, s[1].value,
           s[2].value, s[3].value, s[4].value, s[5].value, s[6].value, t->energy_joules, l.group_id, m[0].sum,
           m[0].weight, m[1].sum, m[1].weight, m[2].sum, m[2].weight);
}

static void outdate_sums(db *d, int64_t hour) {
    db_run(d, "INSERT OR IGNORE INTO unsummed VALUES (?)", "i", hour);
}

void ledger_table_add(db_writer *s, ledger_entry *const entries[], size_t count) {
    int64_t hour = -1;
    for (size_t i = 0; i < count; i++) {
        const ledger_entry *e = entries[i];
        if ((int64_t)e->hour != hour)
            outdate_sums(s->db, hour = (int64_t)e->hour);
        add(s->db,
            (line){hour, e->workload ? runs_id(s, e->workload, e->run, UNKNOWN) : 0, place_of(s, e),
                   e->first_at, e->last_at, group_id_of(s, e->group)},
            &e->tally);
    }
}

#define KEY_COLUMNS_SQL "is_held, user, group_name, partition_name, model, instance_type"
#define SUMS_OF_HOUR_SQL                                                                                     \
    "(SELECT ledger.run > 0 AS is_held, coalesce(user, '') AS user, "                                        \
    "coalesce(group_names.name, group_name, '') AS group_name, coalesce(partition_name, '') AS "             \
    "partition_name, model, instance_type, "                                                                 \
    "min(first_at) AS first_at, max(last_at) AS last_at, sum(held) AS held, sum(busy) AS busy, sum(idle) "   \
    "AS idle, "                                                                                              \
    "sum(unobserved) AS unobserved, sum(free) AS free, sum(unavailable) AS unavailable, sum(unknown) AS "    \
    "unknown, sum(energy) AS energy, sum(sm) AS sm, sum(sm_seconds) AS sm_seconds, sum(tensor) AS tensor, "  \
    "sum(tensor_seconds) AS tensor_seconds, sum(dram) AS dram, sum(dram_seconds) AS dram_seconds "           \
    "FROM ledger CROSS JOIN places ON places.id = place LEFT JOIN runs ON runs.id = ledger.run "             \
    "LEFT JOIN group_names ON group_names.id = group_id WHERE hour = ?1 GROUP BY 1, 2, 3, 4, 5, 6)"

bool ledger_table_sum_hour(db *d, double writing_at) {
    maybe found =
        db_run(d, "SELECT hour FROM unsummed WHERE hour != ? LIMIT 1", "i", (int64_t)(writing_at / 3600));
    int64_t hour = (int64_t)found.value;
    if (!found.known)
        return false;
    db_run(d, "DELETE FROM sums WHERE hour = ?", "i", hour);
    db_run(d,
           "INSERT OR IGNORE INTO sum_keys (" KEY_COLUMNS_SQL ") SELECT " KEY_COLUMNS_SQL
           " FROM " SUMS_OF_HOUR_SQL,
           "i", hour);
    db_run(d,
           "INSERT INTO sums SELECT ?1, id, first_at, last_at, held, busy, idle, unobserved, free, "
           "unavailable, unknown, energy, " ACTIVITY_SQL " FROM " SUMS_OF_HOUR_SQL
           " CROSS JOIN sum_keys USING (" KEY_COLUMNS_SQL ")",
           "i", hour);
    db_run(d, "DELETE FROM unsummed WHERE hour = ?", "i", hour);
    return true;
}

typedef struct {
    line line;
    tally tally;
} entry;

typedef ARRAY(entry) entry_list;

#define LINES_SQL                                                                                            \
    "SELECT hour, ledger.run, place, first_at, last_at, held, busy, idle, unobserved, free, unavailable, "   \
    "unknown, group_id FROM places CROSS JOIN ledger ON place = places.id WHERE node = ?1 AND hour = ?2 "    \
    "AND "

static entry_list read_lines(db *d, arena *a, db_row *row) {
    entry_list lines = {0};
    while (db_next(d, row)) {
        entry *e = ARRAY_PUSH(a, lines);
        e->line =
            (line){sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 2),
                   db_number(row, 3).value,      db_number(row, 4).value,      sqlite3_column_int64(row, 12)};
        for (time_kind kind = 0; kind < TIME_KIND_COUNT; kind++)
            e->tally.gpu_seconds[kind] = db_number(row, 5 + (int)kind);
    }
    return lines;
}

/* Takes up to `*wanted` seconds of one kind out of a line, and gives them to another run or to the node. */
static void move(db *d, const entry *from, time_kind kind, line to, double *wanted) {
    double has = from->tally.gpu_seconds[kind].value, seconds = fmin(has, *wanted);
    tally less = {0}, more = {0};
    if (seconds < NEGLIGIBLE_SECONDS)
        return;
    *wanted -= seconds;
    if (kind == TIME_HELD)
        tally_add(&less, &from->tally, -seconds / has);
    less.gpu_seconds[kind] = known(-seconds);
    if (!to.run)
        more.gpu_seconds[TIME_FREE] = known(seconds);
    else if (kind == TIME_HELD)
        tally_add(&more, &less, -1);
    else
        more.gpu_seconds[TIME_HELD] = more.gpu_seconds[TIME_UNOBSERVED] = known(seconds);
    to.place = from->line.place;
    outdate_sums(d, to.hour);
    add(d, from->line, &less);
    add(d, to, &more);
}

static void settle_hour(db *d, const settlement *word, line own) {
    static const time_kind givers[] = {TIME_HELD, TIME_UNKNOWN, TIME_FREE, TIME_UNAVAILABLE};
    AUTO_ARENA arena a = {0};
    double wanted = word->share * fmax(0, own.last_at - own.first_at);
    entry_list booked =
        read_lines(d, &a, db_query(d, LINES_SQL "ledger.run = ?3", "tii", word->node_id, own.hour, own.run));
    EACH(e, booked)
        wanted -= e->tally.gpu_seconds[TIME_HELD].value;
    double excess = word->at_least ? 0 : -wanted;
    EACH(e, booked)
        move(d, e, TIME_HELD, (line){own.hour, 0, 0, e->line.first_at, e->line.last_at}, &excess);
    if (wanted < NEGLIGIBLE_SECONDS)
        return;
    entry_list others = read_lines(
        d, &a,
        db_query(
            d,
            LINES_SQL
            "(ledger.run = 0 OR (SELECT workload FROM runs WHERE id = ledger.run) GLOB 'unattributed:*')",
            "ti", word->node_id, own.hour));
    for (size_t i = 0; i < COUNT_OF(givers); i++)
        EACH(e, others)
            if (e->line.first_at < own.last_at && (!e->line.run || e->line.last_at > own.first_at))
                move(d, e, givers[i], own, &wanted);
}

void ledger_table_settle(db_writer *s, const settlement *word) {
    int64_t run = runs_id(s, word->workload, word->run, known(word->from));
    double from = fmax(word->from, db_fact(s->db, "began_at").value);
    /* One hour more, for what was booked before its end was known. */
    for (int64_t hour = (int64_t)(from / 3600); hour <= (int64_t)(word->to / 3600) + 1 && !s->db->failure;
         hour++)
        settle_hour(s->db, word,
                    (line){hour, run, 0, fmax(from, (double)hour * 3600),
                           fmin(word->to, (double)(hour + 1) * 3600), group_id_of(s, word->group)});
}
