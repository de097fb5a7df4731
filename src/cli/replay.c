#include "cli/replay.h"

#include "source/demo.h"

#define DEMO_PAST_SECONDS (7 * 86400)

void replay_demo(watch *w) {
    moment now = clock_now();
    source_state state = {"demo", "simulated fleet", .tried = true, .up = true};
    const source_state *list = &state;
    w->fleet.recorded_since = now.at - DEMO_PAST_SECONDS;
    for (long ago = DEMO_PAST_SECONDS, step = 0; ago > 0; ago -= step) {
        state.period_seconds = (double)step;
        /* Finer toward the present, as far as charts of an hour, a day and a week need. */
        step = ago > 86400 ? 900 : ago > 6 * 3600 ? 300 : ago > 3600 ? 60 : ago > 60 ? 10 : 1;
        state.read_at = (moment){now.at - (double)ago, now.steady - (double)ago};
        reading *made = demo_reading(state.read_at.at);
        state.reading = made;
        fleet_update(&w->fleet, (source_list){&list, 1}, state.read_at);
        watch_record(w, true);
        reading_free(made);
    }
    w->version = ~0UL;
    store_drain(w->view.store);
}
