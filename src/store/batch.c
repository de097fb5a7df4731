#include "store/batch.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "store/frame.h"

/* The ledger lags by a reading, so a job is settled again until the time of its end has been booked. */
#define TIMES_SETTLED 3

static uint64_t fingerprint(const fleet_workload *w) {
    const double numbers[] = {w->state,
                              w->stale,
                              w->started_at.value,
                              w->ended_at.value,
                              w->gpus_requested.value,
                              (double)w->nodes.count,
                              w->past.most_gpus.value,
                              w->past.most_busy_gpus.value,
                              w->past.peak_memory_bytes.value};
    const char *const texts[] = {w->name, w->user, w->group, w->detail};
    uint64_t hash = map_hash((span){(const char *)numbers, sizeof numbers}, 0);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        hash = map_hash(span_of(texts[i]), hash);
    EACH(g, w->gpus)
        hash = map_hash(span_of((*g)->gpu->uuid), hash + (uint64_t)(*g)->gpu->instance_id.value);
    return hash;
}

static void add_run(batch *b, const fleet_workload *w) {
    AUTO_BUFFER buffer name = {0};
    changed_run *run = ARENA_NEW(&b->memory, changed_run);
    memcpy(&run->workload, w, offsetof(fleet_workload, gpus));
    fleet_own_texts(&b->memory, &run->workload);
    EACH(g, w->gpus) {
        if (!(*g)->gpu->uuid)
            continue;
        name.size = 0;
        frame_put_gpu_name(&name, *g);
        ARRAY_ADD(&b->memory, run->gpus,
                  ((held_gpu){{arena_copy(&b->memory, buffer_span(&name)), name.size},
                              arena_string(&b->memory, hold_instance(*g, fleet_hold_of(*g, w)))}));
    }
    ARRAY_ADD(&b->memory, b->runs, run);
}

static void add_settlements(batch *b, const fleet *f, ledger *l, fleet_workload *w) {
    double from = w->started_at.value, to = w->ended_at.value, owed = 0;
    const char *model = NULL;
    settlement *word = NULL;
    EACH(p, w->job->placements) {
        const fleet_node *node = fleet_find_node(f, p->node);
        if (!node || !node->devices.count || p->units <= 0)
            continue;
        if (!word || !text_equal(word->node, node->name)) {
            ARRAY_ADD(&b->memory, b->settlements,
                      ((settlement){arena_string(&b->memory, w->run_of), arena_string(&b->memory, node->name),
                                    w->past.run, from, to, 0, p->unit_share < 1 && !p->mig_profile}));
            word = &b->settlements.items[b->settlements.count - 1];
        }
        word->share += p->units * p->unit_share;
        owed += p->units * p->unit_share * fmax(0, to - fmax(from, f->recorded_since));
        model = node->devices.items[0]->gpu->model;
    }
    maybe missed = known(owed - w->past.tally.gpu_seconds[TIME_HELD].value);
    if (missed.value > 0)
        ledger_credit(l, w, &(tally){{[TIME_HELD] = missed, [TIME_UNOBSERVED] = missed}}, model);
}

batch *batch_new(fleet *f, ledger *l, const stored_metric *stored) {
    batch *b = memory_new(sizeof *b);
    b->at = floor(f->now.at * 20 + 0.2) / 20; /* a timer's jitter would take more room than most fields */
    b->page = ledger_take_page(l);
    ledger_save(l, f->now, &b->accounts);
    if (stored)
        frame_write(f, stored, &b->frame);
    EACH_WORKLOAD(each, f) {
        fleet_workload *w = *each;
        w->past.end_recorded = w->ended_at.known;
        if (!w->started_at.known ||
            (w->listed && w->gpus_requested.value == 0 && w->past.most_gpus.value == 0 && !w->gpus.count &&
             !w->past.recorded && w->past.tally.gpu_seconds[TIME_HELD].value == 0))
            continue;
        uint64_t now = fingerprint(w);
        if (now != w->past.recorded)
            add_run(b, w);
        w->past.recorded = now;
    }
    /* Earlier runs come last, and must be settled first to give back what they were billed past their end. */
    for (size_t i = f->workloads.count; i-- > 0;) {
        fleet_workload *w = f->workloads.items[i];
        if (w->past.recorded && w->job && w->job->bills_exactly && w->ended_at.known &&
            w->past.times_settled++ < TIMES_SETTLED)
            add_settlements(b, f, l, w);
    }
    return b;
}

void batch_add_findings(batch *b, findings *all) {
    EACH(f, all->all) {
        if (!(*f)->is_stored)
            ARRAY_ADD(&b->memory, b->findings, finding_copy(*f));
        (*f)->is_stored = true;
    }
}

void batch_free(batch *b) {
    EACH(f, b->findings)
        finding_free(*f);
    arena_free(&b->memory);
    arena_free(&b->page.memory);
    buffer_free(&b->frame);
    buffer_free(&b->accounts);
    free(b);
}
