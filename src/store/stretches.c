#include "store/stretches.h"

#include <math.h>

#include "store/lines.h"
#include "store/report.h"
#include "store/runs.h"

#define NAME_SQL "printf('backfill_to_%.3f', ?1)"
#define END_SQL "CAST(substr(name, 13) AS REAL)"
/* A few of the longest steps that samples are played at. */
#define EDGE_SECONDS 300

static void add_stretch(db *d, double from, double to) {
    if (from < to)
        db_run(d, "INSERT OR IGNORE INTO facts VALUES (" NAME_SQL ", ?2)", "dd", to, from);
}

void stretches_note_downtime(db *d, maybe from) {
    if (from.known)
        db_run(d,
               "INSERT OR IGNORE INTO facts SELECT 'backfill_down_since', max(?1, coalesce((SELECT value "
               "FROM facts WHERE name = 'written_at'), ?1))",
               "d", from.value);
    else
        db_run(d, "DELETE FROM facts WHERE name = 'backfill_down_since'", "");
    /* A kill leaves a backfill's runs open. */
    db_run(d,
           "UPDATE runs SET details = json_set(details, '$.state', 'ended'), ended_at = coalesce((SELECT "
           "max(last_at) FROM ledger WHERE ledger.run = runs.id AND ledger.run > 0), run) WHERE ended_at IS "
           "NULL AND " IS_REPLAYED_SQL,
           "");
}

void stretches_plan(db *d, period wanted) {
    double down_since = maybe_or(db_fact(d, "backfill_down_since"), known(wanted.end)).value,
           began_at = maybe_or(db_fact(d, "began_at"), known(wanted.end)).value;
    maybe planned_from = db_fact(d, "backfill_from"), unfinished_at = db_fact(d, "backfill_written_at");
    /* Format 2 had one stretch at a time. */
    if (unfinished_at.known && planned_from.known)
        add_stretch(d, fmax(planned_from.value, unfinished_at.value),
                    planned_from.value < began_at ? began_at : 0);
    double earliest = fmin(fmin(began_at, down_since), maybe_or(planned_from, known(INFINITY)).value);
    add_stretch(d, down_since, wanted.end);
    add_stretch(d, wanted.start < earliest - 1 ? wanted.start : earliest, earliest);
    db_set_fact(d, "backfill_from", wanted.start < earliest - 1 ? wanted.start : earliest);
    db_run(d, "DELETE FROM facts WHERE name IN ('backfill_down_since', 'backfill_written_at')", "");
}

bool stretches_next(db *d, period *next, double *left) {
    bool found = false;
    *left = 0;
    for (db_row *row = db_query(
             d, "SELECT value, " END_SQL " FROM facts WHERE name GLOB 'backfill_to_*' ORDER BY 2", "");
         db_next(d, row); found = true) {
        *next = (period){db_number(row, 0).value, db_number(row, 1).value};
        *left += fmax(0, next->end - next->start);
    }
    return found;
}

void stretches_advance(db *d, double end, double at) {
    db_run(d, "UPDATE facts SET value = ?2 WHERE name = " NAME_SQL, "dd", end, at);
}

void stretches_finish(db *d, period done) {
    db_run(d, "DELETE FROM facts WHERE name = " NAME_SQL, "d", done.end);
    /* A scheduler's accounts must be laid over what was played. */
    db_run(d, "UPDATE facts SET value = min(value, ?) WHERE name = 'imported_until'", "d", done.start);
    db_run(d,
           "UPDATE facts SET value = min(value, (SELECT value FROM facts WHERE name = 'backfill_from')) "
           "WHERE name = 'began_at' AND NOT EXISTS (SELECT 1 FROM facts WHERE name GLOB 'backfill_to_*')",
           "");
}

typedef struct {
    int64_t from, into;
} run_pair;

void stretches_join_runs(db *d, arena *a, const price_list *prices, double edge, joined_runs *joined) {
    ARRAY(run_pair) pairs = {0};
    /* The one that a live engine may still write to must stay. */
    for (db_row *row = db_query(
             d,
             "SELECT played.id, (SELECT id FROM runs WHERE workload = played.workload AND id != played.id "
             "AND (NOT " IS_REPLAYED_SQL " OR id < played.id) "
             "AND started_at <= ?1 + ?2 AND coalesce(ended_at, ?1) >= ?1 - ?2 AND (started_at < ?1 - 0.01 OR "
             "played.started_at < ?1 - 0.01) AND (started_at >= ?1 - 0.01 OR played.started_at >= ?1 - 0.01 "
             "OR coalesce(ended_at, ?1 + ?2) > ?1) ORDER BY run DESC) "
             "FROM runs played WHERE ended_at >= ?1 - 0.01 AND started_at <= ?1 + 0.01 AND " IS_REPLAYED_SQL,
             "dd", edge, (double)EDGE_SECONDS);
         db_next(d, row);)
        if (db_number(row, 1).known)
            ARRAY_ADD(a, pairs, ((run_pair){sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1)}));
    EACH(pair, pairs) {
        tally gained = report_of_run(d, prices, pair->from);
        lines_join_runs(d, pair->from, pair->into);
        db_row *row =
            db_query(d, "SELECT workload, run, started_at, ended_at FROM runs WHERE id = ?", "i", pair->into);
        if (db_next(d, row))
            ARRAY_ADD(a, *joined,
                      ((joined_run){db_text(a, row, 0), db_number(row, 1).value, db_number(row, 2).value,
                                    db_number(row, 3), gained}));
    }
}
