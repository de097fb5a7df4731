#include "fleet/ledger/energy.h"

#include <math.h>

/* For a GPU that tells no limit. */
#define USUAL_LIMIT_WATTS 900
/* The counter is read at one moment and scraped at another. */
#define JITTER 1.5
/* A counter that stands for longer while the GPU draws power is stuck, and not just late. */
#define LONGEST_LAG_SECONDS 300

maybe energy_mean_watts(energy_meter *meter, const gpu_values *now, double seconds, bool across_gap) {
    maybe joules = gpu_get(now, GPU_ENERGY), before = meter->joules, power = gpu_get(now, GPU_POWER);
    double stretch = meter->still_seconds + seconds, gained = joules.value - before.value;
    bool was_stuck = meter->still_seconds > LONGEST_LAG_SECONDS;
    meter->joules = joules;
    meter->still_seconds = joules.known && before.known && gained == 0 ? stretch : 0;
    if (!joules.known || !before.known)
        return across_gap ? UNKNOWN : power;
    if (maybe_above(power, 0) && (was_stuck || meter->still_seconds > LONGEST_LAG_SECONDS)) {
        /* The step that finds it stuck also makes up for the time that it stood. */
        double owed_seconds = was_stuck ? seconds : stretch;
        return across_gap ? UNKNOWN : known(power.value * owed_seconds / seconds);
    }

    maybe limit = maybe_or(gpu_get(now, GPU_ENFORCED_POWER_LIMIT), gpu_get(now, GPU_POWER_LIMIT)),
          guess = maybe_or(power, meter->watts);
    double most = JITTER * stretch * fmax(maybe_or(limit, known(USUAL_LIMIT_WATTS)).value, power.value),
           expected = guess.value * stretch;
    bool dropped = gained < 0;
    if (dropped) {
        meter->dropped_joules = expected - gained;
        /* It restarts with the driver, so a small value may be the whole gain. */
        gained = joules.value > 0 && (across_gap || !power.known) ? joules.value : INFINITY;
    } else if (gained >= meter->dropped_joules &&
               fabs(gained - meter->dropped_joules - expected) < fabs(gained - expected)) {
        gained -= meter->dropped_joules;
        meter->dropped_joules = 0;
    }
    if (gained > most)
        return across_gap || !guess.known ? UNKNOWN : known(expected / seconds);
    meter->watts = gained > 0 ? known(gained / stretch) : meter->watts;
    return known(gained / seconds);
}
