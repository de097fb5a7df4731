#include "store/report.h"

#include <math.h>

#include "base/text.h"
#include "store/activity_sql.h"
#include "store/nodes.h"

#define FIGURES_SQL "held, busy, idle, unobserved, free, unavailable, unknown, energy, " ACTIVITY_SQL
/* The place in a row of the first column after those. */
enum { REST = TIME_KIND_COUNT + 1 + 2 * ACTIVITY_COUNT };

const char *const grouping_names[GROUPING_COUNT] = {"user", "group", "workload", "node", "model"};

/* Whose time a line is, and where it was. A sum knows no run and no node. */
typedef struct {
    int64_t id[2];
    const char *keys[GROUPING_COUNT], *name;
    price_terms terms;
    report_row *row; /* NULL if the grouping is by something that it does not know */
    bool is_held, left_out;
} looked_up;

typedef struct {
    db *db;
    arena *memory;
    const price_list *prices;
    report_query query;
    report report;
    map rows, holders, places, sum_keys;
} reporter;

static tally read_figures(sqlite3_value **row) {
    tally t = {0};
    for (time_kind kind = 0; kind < TIME_KIND_COUNT; kind++)
        t.gpu_seconds[kind] = known(sqlite3_value_double(row[kind]));
    t.energy_joules = (maybe){sqlite3_value_double(row[TIME_KIND_COUNT]),
                              sqlite3_value_type(row[TIME_KIND_COUNT]) != SQLITE_NULL};
    for (activity_kind kind = 0; kind < ACTIVITY_COUNT; kind++)
        t.activity[kind] = (mean){sqlite3_value_double(row[TIME_KIND_COUNT + 1 + 2 * kind]),
                                  sqlite3_value_double(row[TIME_KIND_COUNT + 2 + 2 * kind])};
    return t;
}

static report_row *row_of(reporter *r, const char *key) {
    key = key ? key : arena_format(r->memory, "(no %s)", grouping_names[r->query.by]);
    report_row *row = map_get(&r->rows, span_of(key));
    if (!row) {
        row = ARENA_NEW(r->memory, report_row);
        row->key = key;
        map_put(&r->rows, span_of(key), row);
        ARRAY_ADD(r->memory, r->report.rows, row);
    }
    return row;
}

/* A row's key asks for that row's time, also where it is `(no user)`. */
static bool is_wanted(const looked_up *found, grouping by, const char *wanted) {
    const char *own = found->keys[by];
    return !wanted ||
           (own ? text_equal(own, wanted)
                : found->is_held && text_equal(wanted, by == BY_USER ? "(no user)" : "(no group)"));
}

static void find_row(reporter *r, looked_up *found, bool knows_holder, bool knows_place) {
    const report_query *q = &r->query;
    found->left_out =
        knows_holder && !(is_wanted(found, BY_USER, q->user) && is_wanted(found, BY_GROUP, q->group));
    if (!found->left_out && (q->by <= BY_WORKLOAD ? found->is_held : knows_place))
        found->row = row_of(r, found->keys[q->by]);
}

/* By a run and a group. */
static void describe_holder(reporter *r, looked_up *holder) {
    db_row *row = db_query(r->db,
                           "SELECT user, coalesce((SELECT name FROM group_names WHERE id = ?2), group_name), "
                           "iif(?3, " RUN_NAME_SQL ", NULL), name, partition_name FROM runs WHERE id = ?1",
                           "iii", holder->id[0], holder->id[1], (int64_t)(r->query.by == BY_WORKLOAD));
    const char **texts[] = {&holder->keys[BY_USER], &holder->keys[BY_GROUP], &holder->keys[BY_WORKLOAD],
                            &holder->name, &holder->terms.partition};
    for (int i = 0, found = db_next(r->db, row); found && i < (int)COUNT_OF(texts); i++)
        *texts[i] = db_text(r->memory, row, i);
    holder->is_held = holder->id[0];
    find_row(r, holder, true, false);
    if (holder->row && r->query.by == BY_WORKLOAD) {
        holder->row->name = holder->name;
        holder->row->user = holder->keys[BY_USER];
        holder->row->group = holder->keys[BY_GROUP];
    }
}

static void describe_place(reporter *r, looked_up *place) {
    db_row *row = db_query(r->db, "SELECT " NODE_NAME_SQL ", model, instance_type FROM places WHERE id = ?",
                           "i", place->id[0]);
    if (!db_next(r->db, row))
        return;
    place->keys[BY_NODE] = db_text(r->memory, row, 0);
    place->keys[BY_MODEL] = place->terms.model = db_text(r->memory, row, 1);
    place->terms.instance_type = db_text(r->memory, row, 2);
    find_row(r, place, false, true);
}

static void describe_sum(reporter *r, looked_up *sum) {
    db_row *row = db_query(
        r->db,
        "SELECT is_held, user, group_name, model, partition_name, instance_type FROM sum_keys WHERE id = ?",
        "i", sum->id[0]);
    if (!db_next(r->db, row))
        return;
    sum->is_held = sqlite3_column_int(row, 0);
    sum->keys[BY_USER] = db_text(r->memory, row, 1);
    sum->keys[BY_GROUP] = db_text(r->memory, row, 2);
    sum->terms =
        (price_terms){db_text(r->memory, row, 3), db_text(r->memory, row, 4), db_text(r->memory, row, 5)};
    sum->keys[BY_MODEL] = sum->terms.model;
    find_row(r, sum, true, true);
}

static looked_up *look_up(reporter *r, map *known_ones, int64_t first, int64_t second,
                          void (*describe)(reporter *, looked_up *)) {
    int64_t id[] = {first, second};
    looked_up *found = map_get(known_ones, (span){(const char *)id, sizeof id});
    if (!found) {
        found = ARENA_NEW(r->memory, looked_up);
        *found = (looked_up){{first, second}};
        describe(r, found);
        map_put(known_ones, (span){(const char *)found->id, sizeof id}, found);
    }
    return found;
}

static void add_to_row(report_row *row, tally t, double part, bool held) {
    if (!held) {
        maybe_add(&row->unheld_energy_joules, (maybe){t.energy_joules.value * part, t.energy_joules.known});
        t.energy_joules = UNKNOWN;
    }
    tally_add(&row->tally, &t, part);
    maybe_add(&row->unpriced_gpu_seconds, known(t.cost.known ? 0 : t.gpu_seconds[TIME_HELD].value * part));
}

/* Corrections leave dust of either sign. */
static void finish(report_row *row) {
    for (time_kind kind = 0; kind < TIME_KIND_COUNT; kind++)
        row->tally.gpu_seconds[kind] =
            known(row->tally.gpu_seconds[kind].value < 1e-5 ? 0 : row->tally.gpu_seconds[kind].value);
    if (row->tally.gpu_seconds[TIME_HELD].value > 0 &&
        row->tally.gpu_seconds[TIME_HELD].value - row->unpriced_gpu_seconds.value < 1e-5)
        row->tally.cost = row->tally.idle_cost = UNKNOWN;
    row->utilization = tally_utilization(&row->tally);
    row->idle_share = tally_idle_share(&row->tally);
}

static int most_held_first(const void *a, const void *b) {
    const report_row *first = *(report_row *const *)a, *second = *(report_row *const *)b;
    int order = maybe_compare(second->tally.gpu_seconds[TIME_HELD], first->tally.gpu_seconds[TIME_HELD]);
    return order ? order : text_compare(first->key, second->key);
}

/* How much of a line's own span is inside the period. */
static double part_inside(const report_query *q, sqlite3_value **row) {
    double first = sqlite3_value_double(row[REST]), last = sqlite3_value_double(row[REST + 1]);
    if (first >= q->to || last <= q->from)
        return 0;
    bool is_cut = last > first && (first < q->from || last > q->to);
    return is_cut ? (fmin(last, q->to) - fmax(first, q->from)) / (last - first) : 1;
}

static void add_figures(reporter *r, sqlite3_value **row, double part, const looked_up *holder,
                        looked_up *place) {
    tally t = read_figures(row);
    if (!text_equal(place->terms.partition, holder->terms.partition))
        place->terms = (price_terms){place->terms.model, holder->terms.partition, place->terms.instance_type};
    price_apply(r->prices, &place->terms, &t);
    add_to_row(&r->report.total, t, part, holder->is_held);
    if (holder->row || place->row)
        add_to_row(holder->row ? holder->row : place->row, t, part, holder->is_held);
}

static void on_line(void *context, sqlite3_value **row) {
    reporter *r = context;
    double part = part_inside(&r->query, row);
    const looked_up *holder = part > 0 ? look_up(r, &r->holders, sqlite3_value_int64(row[REST + 2]),
                                                 sqlite3_value_int64(row[REST + 3]), describe_holder)
                                       : NULL;
    if (holder && !holder->left_out)
        add_figures(r, row, part, holder,
                    look_up(r, &r->places, sqlite3_value_int64(row[REST + 4]), 0, describe_place));
}

static void on_sum(void *context, sqlite3_value **row) {
    reporter *r = context;
    double part = part_inside(&r->query, row);
    looked_up *sum =
        part > 0 ? look_up(r, &r->sum_keys, sqlite3_value_int64(row[REST + 2]), 0, describe_sum) : NULL;
    if (sum && !sum->left_out)
        add_figures(r, row, part, sum, sum);
}

#define VISIT_SQL "SELECT visit(?, " FIGURES_SQL ", first_at, last_at, "

static void read_lines(reporter *r, int64_t first_hour, int64_t last_hour) {
    db_run(r->db, VISIT_SQL "run, group_id, place) FROM ledger WHERE hour BETWEEN ? AND ?", "pii",
           &(db_visitor){on_line, r}, first_hour, last_hour);
}

static void read_sums(reporter *r, int64_t first_hour, int64_t last_hour) {
    db_run(r->db, VISIT_SQL "key) FROM sums WHERE hour BETWEEN ? AND ? AND hour NOT IN unsummed", "pii",
           &(db_visitor){on_sum, r}, first_hour, last_hour);
    db_row *row =
        db_query(r->db, "SELECT hour FROM unsummed WHERE hour BETWEEN ? AND ?", "ii", first_hour, last_hour);
    while (db_next(r->db, row))
        read_lines(r, sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 0));
}

report report_make(db *d, arena *a, const price_list *prices, report_query q) {
    reporter r = {d, a, prices, q, {.total.key = "total"}};
    int64_t first = (int64_t)(q.from / 3600), first_whole = (int64_t)ceil(q.from / 3600),
            last = (int64_t)fmin(q.to / 3600, INT32_MAX);
    if (q.by == BY_WORKLOAD || q.by == BY_NODE || first_whole >= last) {
        read_lines(&r, first, last);
    } else {
        read_lines(&r, first, first_whole - 1);
        read_sums(&r, first_whole, last - 1);
        read_lines(&r, last, last);
    }
    EACH(each, r.report.rows)
        finish(*each);
    finish(&r.report.total);
    ARRAY_SORT(r.report.rows, most_held_first);
    map_free(&r.rows);
    map_free(&r.holders);
    map_free(&r.sum_keys);
    map_free(&r.places);
    return r.report;
}

static void on_line_of_run(void *context, sqlite3_value **row) {
    reporter *r = context;
    tally t = read_figures(row);
    price_terms terms = {(const char *)sqlite3_value_text(row[REST]),
                         (const char *)sqlite3_value_text(row[REST + 1]),
                         (const char *)sqlite3_value_text(row[REST + 2])};
    price_apply(r->prices, &terms, &t);
    tally_add(&r->report.total.tally, &t, 1);
}

tally report_of_run(db *d, const price_list *prices, int64_t run) {
    reporter r = {.prices = prices};
    tally_add(&r.report.total.tally, &(tally){0}, 1);
    db_run(d,
           "SELECT visit(?1, " FIGURES_SQL
           ", model, (SELECT partition_name FROM runs WHERE id = ?2), instance_type) "
           "FROM ledger INDEXED BY ledger_by_run JOIN places ON places.id = place WHERE run = ?2 AND run > 0",
           "pi", &(db_visitor){on_line_of_run, &r}, run);
    return r.report.total.tally;
}
