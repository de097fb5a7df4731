#include "store/totals.h"

#include <math.h>

#include "base/text.h"
#include "base/varint.h"

/* A tally begins with its counters. The saved format has just these. */
enum { FIGURES = TIME_KIND_COUNT + 3 };
_Static_assert(offsetof(tally, activity) == FIGURES * sizeof(maybe), "a new counter changes the format");

/* Each figure is a double with its bytes reversed, so that a round one is short; NaN where unknown. */
static void put_tally(buffer *out, const tally *t) {
    maybe figures[FIGURES];
    memcpy(figures, t, sizeof figures);
    for (size_t i = 0; i < FIGURES; i++) {
        uint64_t bits;
        double value = figures[i].known ? figures[i].value : NAN;
        memcpy(&bits, &value, sizeof bits);
        varint_put(out, (int64_t)__builtin_bswap64(bits));
    }
}

static tally take_tally(span *rest) {
    maybe figures[FIGURES];
    tally t = {0};
    for (size_t i = 0; i < FIGURES; i++) {
        uint64_t bits = __builtin_bswap64((uint64_t)varint_take(rest));
        double value;
        memcpy(&value, &bits, sizeof value);
        figures[i] = isnan(value) ? UNKNOWN : known(value);
    }
    memcpy(&t, figures, sizeof figures);
    return t;
}

void totals_save(const ledger *l, buffer *out) {
    EACH(total, l->totals) {
        buffer_format(out, "%s%c%s%c", text_or((*total)->user, ""), 0, text_or((*total)->group, ""), 0);
        put_tally(out, &(*total)->tally);
        put_tally(out, &(*total)->highest);
    }
}

static void sum_ledger(db *d, ledger *l) {
    AUTO_ARENA arena a = {0};
    db_row *row =
        db_query(d,
                 "SELECT user, coalesce(group_names.name, group_name), model, partition_name, instance_type, "
                 "sum(held), sum(busy), sum(idle), sum(unobserved), sum(energy) "
                 "FROM ledger CROSS JOIN runs ON runs.id = ledger.run CROSS JOIN places ON places.id = place "
                 "LEFT JOIN group_names ON group_names.id = group_id GROUP BY 1, 2, 3, 4, 5",
                 "");
    while (db_next(d, row)) {
        tally t = {{db_number(row, 5), db_number(row, 6), db_number(row, 7), db_number(row, 8)},
                   db_number(row, 9)};
        price_apply(l->prices, &(price_terms){db_text(&a, row, 2), db_text(&a, row, 3), db_text(&a, row, 4)},
                    &t);
        ledger_add_to_total(l, db_text(&a, row, 0), db_text(&a, row, 1), &t);
    }
}

void totals_restore(db *d, ledger *l) {
    AUTO_ARENA arena a = {0};
    span rest = saved_read(d, "totals");
    if (!rest.size)
        sum_ledger(d, l);
    for (span user, group; span_next(&rest, '\0', &user) && span_next(&rest, '\0', &group);) {
        tally sum = take_tally(&rest), highest = take_tally(&rest);
        tally_raise(&ledger_add_to_total(l, arena_text(&a, user), arena_text(&a, group), &sum)->highest,
                    &highest);
    }
}
