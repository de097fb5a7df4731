#include "store/ledger/run_search.h"

#include <math.h>

#include "base/caseless.h"
#include "base/text.h"
#include "store/viewer_filter.h"

/* No index finds a part of a number, so that is looked for among the latest alone. */
#define RUNS_SEARCHED_WHOLLY 5000

typedef struct {
    int64_t id;
    double ended_at;
    int distance; /* as the API ranks a search */
} candidate;

typedef struct {
    db *db;
    run_search search;
    viewer_filter visible;
} run_query;

typedef struct {
    run_query query;
    period older; /* when those that are looked for ended */
    arena memory;
    ARRAY(candidate) best;
    size_t found;
} finder;

/* clang-format off */
/* An index has the end, so the row is read only for a run that outlasted the period. */
#define WANTED_SQL \
    " AND (ended_at <= :to OR coalesce(started_at, run) <= :to)" \
    " AND (:name IS NULL OR name = :name)" \
    " AND (:user IS NULL OR user_id = " USER_ID_SQL(":user") ")" \
    " AND (:group IS NULL OR group_id = " GROUP_ID_SQL(":group") ")" \
    " AND " VIEWER_SEES_SQL(OWNER_NAME_SQL("user_id"), OWNER_NAME_SQL("group_id")) \
    " AND (:cause IS NULL OR (json_valid(details) AND details ->> '$.outcome.cause' = :cause))" \
    " AND (:node IS NULL OR (json_valid(details)" \
    "      AND EXISTS (SELECT 1 FROM json_each(details, '$.nodes') WHERE value = :node)))" \
    " AND (:part IS NULL OR instr(:part, '@')" \
    "      OR has_part(printf('%s %s %s', name, alias, workload), :part))" \
    " AND (:gpu IS NULL OR EXISTS (" \
    "     SELECT 1 FROM holds" \
    "     JOIN series ON series.id = series" \
    "     WHERE holds.run = runs.id AND series.name = :gpu" \
    "     AND since <= :to AND coalesce(until, :from) >= :from))"
#define WANTED_ARGUMENTS(s) \
    DB_NAMED(":from", (s)->when.start), DB_NAMED(":to", (s)->when.end), DB_NAMED(":name", (s)->name), \
    DB_NAMED(":user", (s)->user), DB_NAMED(":group", (s)->group), DB_NAMED(":part", (s)->part), \
    DB_NAMED(":gpu", (s)->gpu), DB_NAMED(":node", (s)->node), DB_NAMED(":cause", (s)->cause)
#define END_SQL "ended_at >= :ended_from AND ended_at < :ended_before"

/* The ways to the runs that have ended. Each follows `FROM run_records AS runs`. */
#define OF_USER_SQL " INDEXED BY runs_by_user WHERE user_id = " USER_ID_SQL(":user") " AND " END_SQL WANTED_SQL
#define OF_NAME_SQL " INDEXED BY runs_by_name WHERE name = :name AND " END_SQL WANTED_SQL
#define OF_ALL_SQL " INDEXED BY runs_by_end WHERE " END_SQL WANTED_SQL
#define OF_HARDWARE_SQL \
    " INDEXED BY runs_that_name_hardware WHERE instr(details, '\"hardware\"') AND " END_SQL WANTED_SQL
#define OF_NODE_SQL \
    " NOT INDEXED WHERE id IN (SELECT run FROM ended_runs_of_nodes WHERE node = :node AND " END_SQL ")" WANTED_SQL
#define OF_VIEWER_SQL \
    " NOT INDEXED" \
    " WHERE id IN (" \
    "     SELECT id FROM run_records INDEXED BY runs_by_user" \
    "     WHERE user_id = " USER_ID_SQL(":viewer_user") " AND " END_SQL \
    "     UNION ALL" \
    "     SELECT id FROM run_records INDEXED BY runs_by_group" \
    "     WHERE group_id IN (SELECT id FROM owners WHERE kind = 'group' AND name IN " VIEWER_GROUPS_SQL ")" \
    "     AND " END_SQL ")" \
    WANTED_SQL

#define LATEST_SQL \
    " ORDER BY ended_at DESC, id DESC" \
    " LIMIT :limit"
#define COUNT_SQL(way) "SELECT count(*) FROM run_records AS runs" way " LIMIT :limit"
/* clang-format on */
#define NO_LIMIT (-1)

typedef struct {
    const char *list, *count;
} statement_pair;

#define STATEMENTS(way) ((statement_pair){.list = RUN_SQL way LATEST_SQL, .count = COUNT_SQL(way)})

static statement_pair statements_for(const run_search *s) {
    if (s->user)
        return STATEMENTS(OF_USER_SQL);
    if (s->name)
        return STATEMENTS(OF_NAME_SQL);
    if (s->node)
        return STATEMENTS(OF_NODE_SQL);
    if (text_equal(s->cause, cause_names[CAUSE_HARDWARE]))
        return STATEMENTS(OF_HARDWARE_SQL);
    return s->viewer ? STATEMENTS(OF_VIEWER_SQL) : STATEMENTS(OF_ALL_SQL);
}

static db_row *ask(const run_query *q, const char *sql, period ended, int64_t limit) {
    return db_query(q->db, sql, WANTED_ARGUMENTS(&q->search), VIEWER_ARGUMENTS(q->visible),
                    DB_NAMED(":ended_from", ended.start), DB_NAMED(":ended_before", ended.end),
                    DB_NAMED(":limit", limit));
}

static db_row *list_ended(const run_query *q, period ended, int64_t limit) {
    return ask(q, statements_for(&q->search).list, ended, limit);
}

static size_t count_ended(const run_query *q, period ended) {
    db_row *row = ask(q, statements_for(&q->search).count, ended, NO_LIMIT);
    return db_next(q->db, row) ? (size_t)sqlite3_column_int64(row, 0) : 0;
}

static int best_first(const void *a, const void *b) {
    const candidate *first = a, *second = b;
    int order = COMPARE(first->distance, second->distance);
    order = order ? order : COMPARE(second->ended_at, first->ended_at);
    return order ? order : COMPARE(second->id, first->id);
}

static void keep_best(finder *f) {
    ARRAY_SORT(f->best, best_first);
    if (f->query.search.enough && f->best.count > f->query.search.enough)
        f->best.count = f->query.search.enough;
}

static size_t add_candidates(finder *f, db_row *rows, int distance) {
    size_t count = 0;
    for (; db_next(f->query.db, rows); count++) {
        ARRAY_ADD(&f->memory, f->best,
                  ((candidate){.id = sqlite3_column_int64(rows, 0),
                               .ended_at = db_number(rows, 1).value,
                               .distance = distance}));
        if (f->query.search.enough && f->best.count > 2 * f->query.search.enough)
            keep_best(f);
    }
    return count;
}

static void add_of_name(finder *f, const char *name, caseless_fit fit) {
    run_query own = f->query;
    size_t enough = own.search.enough;
    own.search.name = name;
    own.search.part = NULL;
    db_row *rows = ask(&own, "SELECT id, ended_at FROM run_records AS runs" OF_NAME_SQL LATEST_SQL, f->older,
                       enough ? (int64_t)enough : NO_LIMIT);
    size_t added = add_candidates(f, rows, (int)fit);
    f->found += added && added == enough ? count_ended(&own, f->older) : added;
}

/* Goes through the index of names, and leaps over a name's further runs. */
static void find_by_name(finder *f) {
    static const char sql[] = "SELECT name FROM run_records INDEXED BY runs_by_name WHERE name > ?";
    AUTO_BUFFER buffer name = {0};
    AUTO_BUFFER buffer after = {0};
    caseless_part part = caseless_part_of(&f->memory, f->query.search.part);
    for (db_row *row = db_query(f->query.db, sql, ""); db_next(f->query.db, row);) {
        if (span_equal(db_bytes(row, 0), buffer_span(&name))) {
            sqlite3_reset(row);
            buffer_truncate(&after, 0);
            buffer_add(&after, buffer_span(&name));
            row = db_query(f->query.db, sql, buffer_text(&after));
            continue;
        }
        buffer_truncate(&name, 0);
        buffer_add(&name, db_bytes(row, 0));
        caseless_fit fit = caseless_find(buffer_text(&name), part);
        if (fit != CASELESS_LACKS)
            add_of_name(f, buffer_text(&name), fit);
    }
}

static void find_by_number(finder *f) {
    static const char sql[] =
        "WITH whole(text) AS ("
        "    SELECT :part"
        "    UNION SELECT cluster || '/' || :part"
        " FROM node_clusters"
        "    UNION SELECT rtrim(rtrim(:part, '0123456789'), '@')"
        " WHERE instr(:part, '@'))"
        " SELECT id, ended_at"
        " FROM run_records AS runs NOT INDEXED"
        " WHERE id IN ("
        "    SELECT id"
        " FROM runs"
        " WHERE alias IN whole"
        "    UNION SELECT id"
        " FROM runs"
        "    WHERE workload IN (SELECT text FROM whole UNION SELECT 'slurm:' || text FROM whole))"
        " AND NOT has_part(name, :part)"
        " AND (NOT instr(:part, '@') OR :part = " RUN_NAME_SQL ")"
        " AND " END_SQL WANTED_SQL " LIMIT :limit";
    f->found += add_candidates(f, ask(&f->query, sql, f->older, NO_LIMIT), 0);
}

static size_t search_older(const run_query *q, period older, run_visitor *visit, void *context) {
    finder f = {.query = *q, .older = older};
    find_by_name(&f);
    find_by_number(&f);
    keep_best(&f);
    EACH(each, f.best)
        runs_visit(q->db, db_query(q->db, RUN_SQL "WHERE id = ?", each->id), visit, context);
    arena_free(&f.memory);
    return f.found - f.best.count;
}

static bool goes_by_names(const run_search *s) {
    return s->part && !s->user && !s->name && !s->gpu;
}

/* Every run that ended since then is visited. */
static double wholly_visited_since(db *d, const run_search *s) {
    if (!goes_by_names(s))
        return s->enough && !s->part ? s->recent_since : -INFINITY;
    maybe oldest = db_run(d,
                          "SELECT ended_at"
                          " FROM runs"
                          " WHERE ended_at NOT NULL"
                          " ORDER BY ended_at DESC"
                          " LIMIT 1 OFFSET ?",
                          RUNS_SEARCHED_WHOLLY);
    if (!oldest.known)
        return -INFINITY;
    return s->enough ? fmin(oldest.value, s->recent_since) : oldest.value;
}

static void visit_open(db *d, run_search s, run_visitor *visit, void *context) {
    static const char sql[] = RUN_SQL " INDEXED BY runs_by_end"
                                      " WHERE ended_at IS NULL"
                                      " AND NOT " IS_REPLAYED_SQL WANTED_SQL;
    AUTO_ARENA arena a = {0};
    viewer_filter visible = viewer_filter_for(&a, s.viewer, AUDIENCE_OPEN_WORK);
    runs_visit(d, db_query(d, sql, WANTED_ARGUMENTS(&s), VIEWER_ARGUMENTS(visible)), visit, context);
}

size_t runs_scan(db *d, run_search s, run_visitor *visit, void *context) {
    AUTO_ARENA arena a = {0};
    run_query q = {.db = d, .search = s, .visible = viewer_filter_for(&a, s.viewer, AUDIENCE_WORK)};
    period older = {.start = s.when.start, .end = fmax(wholly_visited_since(d, &s), s.when.start)};
    if (!s.skips_open)
        visit_open(d, s, visit, context);
    runs_visit(d, list_ended(&q, (period){.start = older.end, .end = INFINITY}, NO_LIMIT), visit, context);
    if (older.end == older.start)
        return 0;
    if (goes_by_names(&s))
        return search_older(&q, older, visit, context);
    size_t visited = runs_visit(d, list_ended(&q, older, (int64_t)s.enough), visit, context);
    return visited == s.enough && !d->failure ? count_ended(&q, older) - visited : 0;
}

size_t runs_count_ended(db *d, period when, const person *viewer) {
    AUTO_ARENA arena a = {0};
    run_query q = {.db = d,
                   .search = {.when = when, .viewer = viewer},
                   .visible = viewer_filter_for(&a, viewer, AUDIENCE_WORK)};
    return count_ended(&q, (period){.start = when.start, .end = INFINITY});
}
