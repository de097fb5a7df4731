#include "store/report.h"

#include <math.h>

#include "base/text.h"
#include "store/runs.h"

#define FIGURES_SQL "held, busy, idle, unobserved, free, unavailable, unknown, energy"

const char *const grouping_names[GROUPING_COUNT] = {"user", "group", "workload", "node", "model"};

/* A run or a place, looked up once. */
typedef struct {
    int64_t id;
    report_row *row; /* NULL if the grouping is by the other */
    maybe hourly_price;
    bool left_out;
} party_line;

typedef struct {
    db *db;
    arena *memory;
    const price_list *prices;
    report_query query;
    report report;
    map rows, runs, places;
} reporter;

static tally read_figures(sqlite3_value **row) {
    tally t = {0};
    for (time_kind kind = 0; kind < TIME_KIND_COUNT; kind++)
        t.gpu_seconds[kind] = known(sqlite3_value_double(row[kind]));
    t.energy_joules = (maybe){sqlite3_value_double(row[TIME_KIND_COUNT]),
                              sqlite3_value_type(row[TIME_KIND_COUNT]) != SQLITE_NULL};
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

static void describe_run(reporter *r, party_line *run) {
    const report_query *q = &r->query;
    db_row *row =
        run->id ? db_query(r->db,
                           "SELECT user, team, iif(?2, " RUN_NAME_SQL ", NULL), name FROM runs WHERE id = ?1",
                           "ii", run->id, (int64_t)(q->by == BY_WORKLOAD))
                : NULL;
    const char *keys[] = {NULL, NULL, NULL, NULL};
    for (int i = 0, found = row && db_next(r->db, row); found && i < 4; i++)
        keys[i] = db_text(r->memory, row, i);
    run->left_out = (q->user && !text_equal(q->user, keys[BY_USER])) ||
                    (q->group && !text_equal(q->group, keys[BY_GROUP]));
    if (run->id && !run->left_out && q->by <= BY_WORKLOAD)
        run->row = row_of(r, keys[q->by]);
    if (run->row && q->by == BY_WORKLOAD)
        *run->row = (report_row){run->row->key, keys[3], keys[BY_USER], keys[BY_GROUP], run->row->tally};
}

static void describe_place(reporter *r, party_line *place) {
    db_row *row = db_query(r->db, "SELECT node, model FROM places WHERE id = ?", "i", place->id);
    if (!db_next(r->db, row))
        return;
    place->hourly_price = price_of(r->prices, db_text(r->memory, row, 1));
    if (r->query.by > BY_WORKLOAD)
        place->row = row_of(r, db_text(r->memory, row, r->query.by == BY_MODEL));
}

static const party_line *look_up(reporter *r, map *known_ones, int64_t id,
                                 void (*describe)(reporter *, party_line *)) {
    party_line *found = map_get(known_ones, (span){(const char *)&id, sizeof id});
    if (!found) {
        found = ARENA_NEW(r->memory, party_line);
        found->id = id;
        describe(r, found);
        map_put(known_ones, (span){(const char *)&found->id, sizeof id}, found);
    }
    return found;
}

static void add_line(report_row *row, tally t, double part, bool held, maybe hourly_price) {
    if (!held) {
        maybe_add(&row->unheld_energy_joules, (maybe){t.energy_joules.value * part, t.energy_joules.known});
        t.energy_joules = UNKNOWN;
    }
    tally_add(&row->tally, &t, part, hourly_price);
    maybe_add(&row->unpriced_gpu_seconds,
              known(hourly_price.known ? 0 : t.gpu_seconds[TIME_HELD].value * part));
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

static void on_line(void *context, sqlite3_value **row) {
    reporter *r = context;
    const report_query *q = &r->query;
    double first = sqlite3_value_double(row[10]), last = sqlite3_value_double(row[11]);
    if (first >= q->to || last <= q->from)
        return;
    const party_line *run = look_up(r, &r->runs, sqlite3_value_int64(row[8]), describe_run);
    if (run->left_out)
        return;
    const party_line *place = look_up(r, &r->places, sqlite3_value_int64(row[9]), describe_place);
    bool is_cut = last > first && (first < q->from || last > q->to);
    double part = is_cut ? (fmin(last, q->to) - fmax(first, q->from)) / (last - first) : 1;
    tally t = read_figures(row);
    add_line(&r->report.total, t, part, run->id, place->hourly_price);
    if (run->row || place->row)
        add_line(run->row ? run->row : place->row, t, part, run->id, place->hourly_price);
}

#define VISIT_SQL "SELECT visit(?, " FIGURES_SQL ", run, place, first_at, last_at) FROM "

static void read_lines(reporter *r, int64_t first_hour, int64_t last_hour) {
    db_run(r->db, VISIT_SQL "ledger WHERE hour BETWEEN ? AND ?", "pii", &(db_visitor){on_line, r}, first_hour,
           last_hour);
}

/* A sum names one of its runs and places, so it reads as a line does. */
static void read_sums(reporter *r, int64_t first_hour, int64_t last_hour) {
    db_run(r->db, VISIT_SQL "sums WHERE hour BETWEEN ? AND ? AND hour NOT IN unsummed", "pii",
           &(db_visitor){on_line, r}, first_hour, last_hour);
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
    map_free(&r.runs);
    map_free(&r.places);
    return r.report;
}

static void on_line_of_run(void *context, sqlite3_value **row) {
    reporter *r = context;
    tally t = read_figures(row);
    tally_add(&r->report.total.tally, &t, 1, price_of(r->prices, (const char *)sqlite3_value_text(row[8])));
}

tally report_of_run(db *d, const price_list *prices, int64_t run) {
    reporter r = {.prices = prices};
    tally_add(&r.report.total.tally, &(tally){0}, 1, UNKNOWN);
    db_run(d,
           "SELECT visit(?, " FIGURES_SQL ", model) FROM ledger INDEXED BY ledger_by_run JOIN places "
           "ON places.id = place WHERE run = ? AND run > 0",
           "pi", &(db_visitor){on_line_of_run, &r}, run);
    return r.report.total.tally;
}
