#include "hub/engine.h"

#include "fleet/identity.h"
#include "fleet/update.h"
#include "store/restore.h"

#define TICKS_TO_A_PAGE 500

engine engine_new(engine_kind kind, const price_list *prices, const map *groups_by_user) {
    return (engine){kind, .prices = price_list_hold(prices), .fleet = {groups_by_user}, .ledger = {prices},
                    .findings = {prices}};
}

void engine_free(engine *e) {
    ledger_free(&e->ledger);
    findings_free(&e->findings);
    fleet_free(&e->fleet);
    price_list_release(e->prices);
    *e = (engine){0};
}

void engine_resume(engine *e, store *kept, moment now) {
    fleet fresh = {e->fleet.groups_by_user, e->fleet.cluster, e->fleet.demo, .own_line = e->fleet.own_line};
    fleet_free(&e->fleet);
    e->fleet = fresh;
    e->store = kept;
    store_restore(kept, &e->fleet, &e->ledger, now);
    store_restore_findings(kept, &e->findings, now);
}

void engine_look(engine *e, source_list sources, moment now) {
    fleet_update(&e->fleet, sources, now);
    findings_mark(&e->findings, &e->fleet);
}

static void record(engine *e, bool with_history) {
    batch *b = batch_new(&e->fleet, &e->ledger, with_history ? store_metrics(e->store) : NULL);
    batch_add_findings(b, &e->findings);
    b->at = e->kind >= ENGINE_BACKFILL ? e->fleet.now.at : b->at;
    b->is_backfill = e->kind == ENGINE_BACKFILL;
    b->stretch_end = e->stretch_end;
    EACH(run, b->runs)
        (*run)->is_replayed = b->is_backfill;
    store_write(e->store, b);
}

void engine_tick(engine *e, source_list sources, moment now) {
    engine_look(e, sources, now);
    fleet_register_nodes(&e->fleet);
    ledger_advance(&e->ledger, &e->fleet);
    if (e->kind < ENGINE_BACKFILL)
        findings_advance(&e->findings, &e->fleet);
    if (!e->store) {
        ledger_page unwanted = ledger_take_page(&e->ledger);
        arena_free(&unwanted.memory);
        return;
    }
    if (e->ticks++ % TICKS_TO_A_PAGE && e->kind == ENGINE_LEDGER_ONLY)
        return;
    if (e->kind == ENGINE_BACKFILL)
        store_wait_for_turn(e->store);
    else if (e->kind != ENGINE_LIVE && !store_has_room(e->store))
        store_drain(e->store);
    if (e->kind != ENGINE_LIVE || store_has_room(e->store))
        record(e, e->kind < ENGINE_BACKFILL || (e->kind == ENGINE_BACKFILL && e->fleet.nodes.count));
}

void engine_finish(engine *e) {
    fleet_register_nodes(&e->fleet);
    ledger_advance(&e->ledger, &e->fleet);
    record(e, false);
}
