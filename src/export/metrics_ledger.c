#include "export/metrics_ledger.h"

void metrics_write_ledger(metric_writer *w, const ledger *l, store *kept) {
    static const struct {
        const char *name, *help;
        size_t offset;
    } families[] = {
        {"gpusight_ledger_gpu_seconds_total", "GPU time held", offsetof(tally, gpu_seconds[TIME_HELD])},
        {"gpusight_ledger_busy_gpu_seconds_total", "GPU time in use, weighed by utilization",
         offsetof(tally, gpu_seconds[TIME_BUSY])},
        {"gpusight_ledger_idle_gpu_seconds_total", "GPU time held and idle",
         offsetof(tally, gpu_seconds[TIME_IDLE])},
        {"gpusight_ledger_unobserved_gpu_seconds_total", "GPU time held with no utilization reading",
         offsetof(tally, gpu_seconds[TIME_UNOBSERVED])},
        {"gpusight_ledger_energy_joules_total", "Energy used by the GPUs held",
         offsetof(tally, energy_joules)},
        {"gpusight_ledger_cost_total", "What the GPU time held cost", offsetof(tally, cost)},
        {"gpusight_ledger_idle_cost_total", "What the idle GPU time cost", offsetof(tally, idle_cost)}};
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        metric_family(w, families[i].name, "counter", families[i].help);
        EACH(total, l->totals) {
            metric_label(w, "user", (*total)->user);
            metric_label(w, "group", (*total)->group);
            metric_sample(w, *(const maybe *)((const char *)&(*total)->highest + families[i].offset));
        }
    }
    if (!kept)
        return;
    error trouble;
    metric_family(w, "gpusight_store_up", "gauge", "1 while history and the ledger can be written");
    metric_sample(w, known(!store_trouble(kept, &trouble)));
    metric_family(w, "gpusight_store_size_bytes", "gauge", "The store's size");
    metric_sample(w, known(store_bytes(kept)));
    metric_family(w, "gpusight_store_dropped_writes_total", "counter", "Records that the store refused");
    metric_sample(w, known(store_dropped_items(kept)));
}
