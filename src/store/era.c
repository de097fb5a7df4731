#include "store/era.h"

#include <math.h>

#include "store/chunks.h"
#include "store/ledger_sql.h"

#define LEAP_SECONDS 60
#define LONG_STOP_SECONDS 600
#define TRUST_AFTER_SECONDS 3600
/* After this, a calendar that falls back is taken to be the wrong one. */
#define SETTLED_SECONDS (7 * 86400)

clock_era era_read(db *d) {
    return (clock_era){db_fact(d, "era_leapt_from").value, db_fact(d, "era_began_at").value,
                       db_fact(d, "era_was_stopped").value != 0, db_fact(d, "written_at")};
}

void era_write(db *d, const clock_era *era) {
    if (maybe_equal(db_fact(d, "era_began_at"), known(era->began_at)))
        return;
    db_set_fact(d, "era_leapt_from", era->leapt_from);
    db_set_fact(d, "era_began_at", era->began_at);
    db_set_fact(d, "era_was_stopped", era->was_stopped);
}

/* How far the calendar is from where the last tick would put it. */
static double step_of(const clock_era *era, moment now) {
    return now.at - era->last_at.value - (era->last_steady.known ? now.steady - era->last_steady.value : 0);
}

void era_follow(clock_era *era, moment now) {
    bool was_stopped = !era->last_steady.known;
    if (step_of(era, now) > (was_stopped ? LONG_STOP_SECONDS : LEAP_SECONDS))
        *era = (clock_era){era->last_at.known ? era_trusted_time(era) : 0, now.at, was_stopped};
    era->last_at = known(now.at);
    era->last_steady = known(now.steady);
}

double era_trusted_time(const clock_era *era) {
    double lasted = era->last_at.value - era->began_at;
    return era->leapt_from > 0 && lasted >= 0 && lasted < TRUST_AFTER_SECONDS ? era->leapt_from + lasted
                                                                              : era->last_at.value;
}

bool era_was_misdated(const clock_era *era, moment now) {
    return era->last_at.known && step_of(era, now) < -LEAP_SECONDS && now.at >= era->leapt_from &&
           now.at < era->began_at && era->last_at.value - era->began_at < SETTLED_SECONDS;
}

/* ?1 is when the era began by the wrong clock, and ?2 how far ahead that was. */
static const char *const repairs[] = {
    "CREATE TEMP TABLE IF NOT EXISTS misdated AS SELECT * FROM ledger WHERE 0",
    "INSERT INTO misdated SELECT * FROM ledger WHERE hour >= CAST((?1 - ?2) / 3600 AS INTEGER) AND last_at > "
    "?1 - ?2",
    "INSERT OR IGNORE INTO unsummed SELECT hour FROM misdated",
    "DELETE FROM ledger WHERE hour >= CAST((?1 - ?2) / 3600 AS INTEGER) AND last_at > ?1 - ?2",
    /* The time that never was: the unobserved and unknown part of each line's span within the leap. */
    "UPDATE misdated SET (held, unobserved, unknown) = (SELECT held - min(unobserved, held * part), "
    "unobserved - min(unobserved, held * part), unknown - min(unknown, (free + unavailable + unknown) * "
    "part) "
    "FROM (SELECT max(0, min(last_at, ?1) - max(first_at, ?1 - ?2)) / max(last_at - first_at, 1e-3) AS "
    "part)) WHERE ?3",
    "UPDATE misdated SET first_at = iif(first_at >= ?1, first_at - ?2, min(first_at, ?1 - ?2)), last_at = "
    "max(last_at, ?1) - ?2",
    "UPDATE misdated SET hour = CAST(first_at / 3600 AS INTEGER)",
    "INSERT OR IGNORE INTO unsummed SELECT hour FROM misdated",
    "INSERT INTO ledger SELECT * FROM misdated WHERE true" MERGE_LINES_SQL, "DELETE FROM misdated",
    "UPDATE runs SET run = back(run), started_at = back(started_at), ended_at = back(ended_at) WHERE "
    "ended_at IS NULL OR ended_at >= ?1 - ?4",
    "UPDATE OR REPLACE holds SET since = back(since), until = back(until) WHERE coalesce(until, since) >= ?1 "
    "- ?4",
    "UPDATE findings SET since = back(since), closed_at = back(closed_at), details = json_replace(details, "
    "'$.since', back(since), '$.closed_at', back(closed_at), '$.acknowledged_at', back(details ->> "
    "'acknowledged_at')) "
    "WHERE (closed_at IS NULL OR closed_at >= ?1 - ?4) AND json_valid(details)",
    "DELETE FROM demand WHERE hour >= CAST((?1 - ?4) / 3600 AS INTEGER) AND last_at >= ?1 - ?4",
    "UPDATE nodes SET seen_at = back(seen_at)", "UPDATE node_events SET at = back(at) WHERE at >= ?1 - ?4",
    "UPDATE node_states SET at = back(at)",
    "UPDATE facts SET value = back(value) WHERE name IN ('began_at', 'written_at', 'jobs_known_until')",
    "DELETE FROM facts WHERE name GLOB 'era_*'", "DELETE FROM saved WHERE name = 'totals'"};

typedef struct {
    double since, seconds;
} shift;

static void move_back(sqlite3_context *call, int count, sqlite3_value **values) {
    const shift *by = sqlite3_user_data(call);
    double at = sqlite3_value_double(values[0]);
    if (sqlite3_value_type(values[0]) != SQLITE_NULL)
        sqlite3_result_double(call, at >= by->since ? at - by->seconds : at);
}

void era_repair(db *d, void *context) {
    const misdating *m = context;
    /* A reading is dated a little before the tick that books it. */
    double ahead = -step_of(&m->era, m->now), slack = fmin(ahead / 2, 3600);
    shift by = {m->era.began_at - slack, ahead};
    sqlite3_create_function(d->handle, "back", 1, SQLITE_UTF8, &by, move_back, NULL, NULL);
    for (size_t i = 0; i < COUNT_OF(repairs); i++)
        db_run(d, repairs[i], "ddid", m->era.began_at, ahead, (int64_t)m->era.was_stopped, slack);
    chunks_drop_after(d, m->now.at);
}
