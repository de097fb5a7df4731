#include "hub/engine.h"

#include "base/log.h"
#include "fleet/identity.h"
#include "fleet/profiles.h"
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
    arena_free(&e->notices.memory);
    waits_free(&e->waits);
    arena_free(&e->demand.memory);
    price_list_release(e->prices);
    *e = (engine){0};
}

static void read_era(engine *e) {
    error ignored;
    db *d = store_begin_reading(e->store);
    e->era = era_read(d);
    store_end_reading(e->store, d, &ignored);
}

static bool repair_if_misdated(engine *e, moment now) {
    AUTO_ARENA arena a = {0};
    error err;
    if (e->kind != ENGINE_LIVE || !era_was_misdated(&e->era, now))
        return false;
    log_line("the clock was ahead, at %s; what was recorded since is moved back",
             dates_format(&a, e->era.began_at));
    if (!store_commit(e->store, era_repair, &(misdating){e->era, now}, &err)) {
        log_line("%s", err.message);
        return false;
    }
    return true;
}

void engine_resume(engine *e, store *kept, moment now) {
    fleet fresh = {e->fleet.groups_by_user, e->fleet.cluster, e->fleet.demo, .own_line = e->fleet.own_line};
    fleet_free(&e->fleet);
    e->fleet = fresh;
    ledger_free(&e->ledger);
    e->ledger = (ledger){e->prices, e->ledger.leaves_gaps};
    findings_clear(&e->findings);
    e->store = kept;
    read_era(e);
    if (repair_if_misdated(e, now))
        read_era(e);
    store_restore(kept, &e->fleet, &e->ledger, now);
    store_restore_findings(kept, &e->findings, now);
}

void engine_set_billing(engine *e, const price_list *prices, const map *groups_by_user) {
    const price_list *before = e->prices;
    e->prices = e->ledger.prices = e->findings.prices = price_list_hold(prices);
    price_list_release(before);
    e->fleet.groups_by_user = groups_by_user;
    if (e->store)
        store_reprice(e->store, &e->fleet, prices);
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
    /* Else, after a kill, the live engine would take them for its own. */
    EACH(f, b->findings)
        if (b->is_backfill)
            (*f)->closed_at = maybe_or((*f)->closed_at, known(b->at));
    b->demand = e->demand;
    e->demand = (demand_log){.advanced_at = e->demand.advanced_at};
    b->notices = e->notices;
    e->notices = (notice_changes){0};
    b->era = e->kind == ENGINE_LIVE ? e->era : (clock_era){0};
    store_write(e->store, b);
}

void engine_tick(engine *e, source_list sources, moment now) {
    if (e->store && repair_if_misdated(e, now))
        engine_resume(e, e->store, now);
    if (e->kind == ENGINE_LIVE)
        era_follow(&e->era, now);
    engine_look(e, sources, now);
    fleet_register_nodes(&e->fleet);
    ledger_advance(&e->ledger, &e->fleet);
    profiles_advance(&e->fleet, e->findings.thresholds.after_seconds[FINDING_MEMORY_GROWTH]);
    findings_advance(&e->findings, &e->fleet);
    waits_advance(&e->waits, &e->fleet);
    if (e->store)
        demand_advance(&e->demand, &e->fleet, e->findings.step_seconds);
    if (e->on_judged)
        e->on_judged(e->context);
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
    if (e->kind != ENGINE_LIVE || store_has_room(e->store)) {
        record(e, e->kind < ENGINE_BACKFILL || (e->kind == ENGINE_BACKFILL && e->fleet.nodes.count));
    } else {
        e->unrecorded_ticks++;
        e->unrecorded_at = known(now.steady);
    }
}

void engine_finish(engine *e) {
    if (e->kind == ENGINE_LIVE && e->store && repair_if_misdated(e, e->fleet.now))
        return;
    if (e->kind == ENGINE_LIVE)
        era_follow(&e->era, e->fleet.now);
    fleet_register_nodes(&e->fleet);
    ledger_advance(&e->ledger, &e->fleet);
    record(e, false);
}
