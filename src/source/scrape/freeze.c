#include "source/scrape/freeze.h"

#include <math.h>

#include "base/map.h"

#define DEFAULT_REFRESH_SECONDS 30
#define SHORTEST_FREEZE_SECONDS 15
/* Without an energy counter only power shows life, and it can stand still for a while. */
#define FREEZE_WITHOUT_ENERGY_SECONDS 300

double freeze_seconds(freeze_detector *detector, const reading *r, double now_steady) {
    uint64_t fingerprint = 0;
    double energy_joules = 0;
    size_t lively = 0; /* one idle card may really report the same power for hours */
    EACH(node, r->nodes)
        EACH(device, (*node)->devices) {
            const gpu_values *values = &(*device)->values;

            field_mask left = values->known;
            double in_order[GPU_FIELD_COUNT];
            size_t count = 0;
            for (gpu_field field; (field = gpu_take_field(&left)) < GPU_FIELD_COUNT;)
                in_order[count++] = gpu_get(values, field).value;
            /* A sum, since the order of the GPUs can change. */
            fingerprint += map_hash((span){(const char *)in_order, count * sizeof *in_order}, 0);
            energy_joules += gpu_get(values, GPU_ENERGY).value;
            if (maybe_above(gpu_get(values, GPU_POWER), 0))
                lively += maybe_above(gpu_activity(values), BUSY_UTILIZATION) ? 2 : 1;
        }

    double still_seconds = now_steady - detector->changed_at;
    if (fingerprint != detector->fingerprint) {
        if (detector->fingerprint && (energy_joules > detector->energy_joules || energy_joules == 0)) {
            detector->refresh_seconds[1] = detector->refresh_seconds[0];
            detector->refresh_seconds[0] = still_seconds;
        }
        detector->fingerprint = fingerprint;
        detector->energy_joules = energy_joules;
        detector->changed_at = now_steady;
        return 0;
    }
    /* The shorter of two, so that one freeze is not learnt as the exporter's pace. */
    double refresh = fmin(detector->refresh_seconds[0], detector->refresh_seconds[1]);
    double limit = fmax(3 * (refresh > 0 ? refresh : DEFAULT_REFRESH_SECONDS), SHORTEST_FREEZE_SECONDS);
    if (energy_joules == 0)
        limit = lively >= 2 ? fmax(limit, FREEZE_WITHOUT_ENERGY_SECONDS) : INFINITY;
    return still_seconds > limit ? still_seconds : 0;
}
