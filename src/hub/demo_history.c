#include "hub/demo_history.h"

#include <math.h>

#include "model/money.h"
#include "source/demo.h"
#include "store/ledger/credits.h"

#define DEMO_PAST_SECONDS (7 * 86400)

static void write_credit(db *d, void *context) {
    credit *given = context;
    credits_add(d, (credit_list){.items = &given, .count = 1});
}

static void give_credit(const engine *e, double now) {
    credit given = {.kind = CREDIT_PLAIN,
                    .at = floor(now),
                    .month = calendar_month_of(now),
                    .about_month = calendar_month_of(now),
                    .units = money_round(25, e->prices->currency),
                    .currency = e->prices->currency,
                    .group = "vision",
                    .by = "demo",
                    .note = "The file server was slow for an afternoon"};
    store_commit(e->store, write_credit, &given, &(error){0});
}

/* Finer toward the present, as far as charts of an hour, a day and a week need. The long steps do not divide
 * an hour, or they would pass over the wait of an hourly job every time. */
static long step_from(long ago) {
    long usual = ago > 86400 ? 875 : ago > 6 * 3600 ? 290 : ago > 3600 ? 60 : ago > 60 ? 10 : 1;
    return (ago - 1) % usual + 1;
}

void demo_history_play(engine *e, moment now) {
    engine_kind kind = e->kind;
    e->kind = ENGINE_REPLAY;
    source_state state = {
        .kind = "demo", .name = "simulated fleet", .offers = DEMO_OFFERS, .tried = true, .up = true};
    const source_state *list = &state;
    e->fleet.lasting.recorded_since = now.at - DEMO_PAST_SECONDS;
    for (long ago = DEMO_PAST_SECONDS, step = 0; ago > 0; ago -= step) {
        state.period_seconds = (double)step;
        step = step_from(ago);
        state.read_at = (moment){now.at - (double)ago, now.steady - (double)ago};
        reading *made = demo_reading(state.read_at.at);
        state.reading = made;
        engine_tick(e, (source_list){.items = &list, .count = 1}, state.read_at);
        reading_free(made);
    }
    e->kind = kind;
    AUTO_JSON json_t *planned = JSON_OBJECT(
        {"id", json_string("0de770")}, {"nodes", json_pack("[s]", "demo-lab-01")},
        {"from", json_real(3600 * ceil(now.at / 3600 + 12))},
        {"until", json_real(3600 * ceil(now.at / 3600 + 14))}, {"note", json_string("driver upgrade")});
    maintenance_add(&e->fleet.lasting.maintenance, planned);
    store_drain(e->store);
    give_credit(e, now.at);
}
