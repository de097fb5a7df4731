#include "store/settle.h"

#include <math.h>

#include "store/runs.h"

typedef struct {
    ledger_line line;
    tally tally;
} entry;

typedef ARRAY(entry) entry_list;

#define LINES_SQL                                                                                            \
    "SELECT hour, ledger.run, place, first_at, last_at, held, busy, idle, unobserved, free, unavailable, "   \
    "unknown, group_id FROM places CROSS JOIN ledger ON place = places.id WHERE node = ?1 AND hour = ?2 "    \
    "AND NOT is_imported AND "

static entry_list read_lines(db *d, arena *a, db_row *row) {
    entry_list lines = {0};
    while (db_next(d, row)) {
        entry *e = ARRAY_PUSH(a, lines);
        e->line = (ledger_line){sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                                sqlite3_column_int64(row, 2), db_number(row, 3).value,
                                db_number(row, 4).value,      sqlite3_column_int64(row, 12)};
        for (time_kind kind = 0; kind < TIME_KIND_COUNT; kind++)
            e->tally.gpu_seconds[kind] = db_number(row, 5 + (int)kind);
    }
    return lines;
}

/* Takes up to `*wanted` seconds of one kind out of a line, and gives them to another run or to the node. */
static void move(db *d, const entry *from, time_kind kind, ledger_line to, double *wanted) {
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
    lines_outdate_sums(d, to.hour);
    lines_add(d, from->line, &less);
    lines_add(d, to, &more);
}

void settle_hour(db *d, const settlement *word, ledger_line own) {
    static const time_kind givers[] = {TIME_HELD, TIME_UNKNOWN, TIME_FREE, TIME_UNAVAILABLE};
    AUTO_ARENA arena a = {0};
    double wanted = word->share * fmax(0, own.last_at - own.first_at);
    entry_list booked =
        read_lines(d, &a, db_query(d, LINES_SQL "ledger.run = ?3", "tii", word->node_id, own.hour, own.run));
    EACH(e, booked)
        wanted -= e->tally.gpu_seconds[TIME_HELD].value;
    double excess = word->at_least ? 0 : -wanted;
    EACH(e, booked)
        move(d, e, TIME_HELD, (ledger_line){own.hour, 0, 0, e->line.first_at, e->line.last_at}, &excess);
    /* A line is spread over its span where a month or a price begins within its hour. */
    if (booked.count)
        lines_outdate_sums(d, own.hour);
    EACH(e, booked)
        if (fmax(e->line.first_at, own.first_at) < fmin(e->line.last_at, own.last_at))
            db_run(d,
                   "UPDATE ledger SET first_at = max(first_at, ?), last_at = min(last_at, ?) WHERE (hour, "
                   "run, place, group_id) = (?, ?, ?, ?)",
                   "ddiiii", own.first_at, own.last_at, own.hour, own.run, e->line.place, e->line.group_id);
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

void settle_run(db_writer *s, const settlement *word) {
    int64_t run = runs_id(s, word->workload, word->run, known(word->from));
    double from = fmax(word->from, db_fact(s->db, "began_at").value);
    /* One hour more, for what was booked before its end was known. */
    for (int64_t hour = (int64_t)(from / 3600); hour <= (int64_t)(word->to / 3600) + 1 && !s->db->failure;
         hour++)
        settle_hour(s->db, word,
                    (ledger_line){hour, run, 0, fmax(from, (double)hour * 3600),
                                  fmin(word->to, (double)(hour + 1) * 3600), lines_group(s, word->group)});
}
