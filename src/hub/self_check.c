#include "hub/self_check.h"

#include <math.h>

#define LOSS_IS_NEWS_SECONDS 600

bool self_check_is_well(const hub *h) {
    const engine *e = &h->engine;
    return !store_trouble(h->view.store, &(error){0}) &&
           !(e->unrecorded_at.known && e->unrecorded_at.value == e->era.last_steady.value);
}

void self_check_add_troubles(const hub *h, trouble_list *list) {
    AUTO_ARENA arena a = {0};
    const engine *e = &h->engine;
    error trouble;
    if (store_trouble(h->view.store, &trouble))
        trouble_add(list, (hub_trouble){.name = "store",
                                        .summary = trouble.message,
                                        .action = "Check the disk that holds the hub's --data folder.",
                                        .severity = SEVERITY_CRITICAL});
    else if (e->unrecorded_at.known && clock_now().steady - e->unrecorded_at.value <
                                           fmin(LOSS_IS_NEWS_SECONDS, 120 * h->view.interval_seconds))
        trouble_add(list,
                    (hub_trouble){.name = "history",
                                  .summary = arena_format(&a,
                                                          "history was dropped for %.0f intervals, since the "
                                                          "disk did not keep up; the ledger is complete",
                                                          e->unrecorded_ticks),
                                  .action = "Give --data a faster disk, or lengthen --interval.",
                                  .severity = SEVERITY_WARNING});
    if (store_dropped_items(h->view.store) > 0)
        trouble_add(
            list,
            (hub_trouble){.name = "refused",
                          .summary = arena_format(&a,
                                                  "the store has refused %.0f records since the hub started, "
                                                  "so the ledger may lack some time",
                                                  store_dropped_items(h->view.store)),
                          .action = "The hub's log has the cause. If the store is damaged, restore a backup.",
                          .severity = SEVERITY_CRITICAL});
    if (store_limit_warning(h->view.store, &trouble))
        trouble_add(
            list,
            (hub_trouble){.name = "limits",
                          .summary = trouble.message,
                          .action =
                              "If you did not intend that, raise the limit, then reload or restart the hub.",
                          .severity = SEVERITY_WARNING,
                          .at_once = true});
    remote_writer_add_trouble(h->writer, list);
}

void self_check_write_metrics(const hub *h, metric_writer *w) {
    metric_family(w, "gpusight_hub_well", "gauge",
                  "1 while the hub reads its sources and stores the readings");
    metric_sample(w, known(self_check_is_well(h)));
    metric_family(w, "gpusight_store_dropped_intervals_total", "counter",
                  "Intervals with no history, since the disk did not keep up");
    metric_sample(w, known(h->engine.unrecorded_ticks));
}
