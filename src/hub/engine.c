#include "hub/engine.h"

#include "base/log.h"
#include "fleet/diagnosis/profiles.h"
#include "fleet/diagnosis/serving.h"
#include "fleet/findings/missing.h"
#include "fleet/picture/identity.h"
#include "fleet/picture/update.h"
#include "store/redate.h"
#include "store/restore.h"

#define TICKS_TO_A_PAGE 500
#define CLOCKS_DIFFER_SECONDS 60

engine engine_new(engine_kind kind, const price_list *prices, const map *groups_by_user) {
    return (engine){.kind = kind,
                    .prices = price_list_hold(prices),
                    .fleet = {.lasting.groups_by_user = groups_by_user},
                    .ledger = {.prices = prices},
                    .findings = {.prices = prices}};
}

void engine_free(engine *e) {
    ledger_free(&e->ledger);
    serving_free(&e->serving);
    findings_free(&e->findings);
    fleet_free(&e->fleet);
    arena_free(&e->notices.memory);
    peers_free(&e->peers);
    waits_free(&e->waits);
    arena_free(&e->coverage.memory);
    arena_free(&e->demand.memory);
    price_list_release(e->prices);
    *e = (engine){0};
}

/* Gives the part of the time since the last write that is no downtime. */
static double resume_era(engine *e, moment now) {
    error ignored;
    db *d = store_begin_reading(e->store);
    e->era = era_read(d);
    store_end_reading(e->store, d, &ignored);
    return era_follow(&e->era, now);
}

/* By the calendar, one of its jobs has yet to start. */
static bool scheduler_is_ahead(const fleet *f, moment now) {
    EACH(w, f->workloads)
        if ((*w)->record.listed && maybe_above((*w)->record.started_at, now.at + CLOCKS_DIFFER_SECONDS))
            return true;
    return false;
}

/* True if the store has been dated anew, and must be read again. */
static bool yield_to_calendar(engine *e, moment now) {
    AUTO_ARENA arena a = {0};
    error err;
    if (e->era.last_at.value <= now.at || !era_must_yield(&e->era, now, scheduler_is_ahead(&e->fleet, now)) ||
        store_trouble(e->store, &err))
        return false;
    redating asked = {.era = e->era, .at = now.at, .leaves_gaps = e->ledger.leaves_gaps};
    if (!store_commit(e->store, redate, &asked, &err)) {
        log_line("%s", err.message);
        return false;
    }
    log_line("the clock has gone back by %s, and the hub's dates now follow it",
             clock_spell_duration(&a, e->era.last_at.value - now.at));
    return true;
}

static moment date_of(const engine *e, moment now) {
    return e->kind == ENGINE_LIVE ? era_date(&e->era, now) : now;
}

void engine_resume(engine *e, store *kept, moment now) {
    fleet fresh = {
        .lasting.groups_by_user = e->fleet.lasting.groups_by_user,
        .lasting.cluster = e->fleet.lasting.cluster,
        .lasting.separate_clusters = e->fleet.lasting.separate_clusters,
        .lasting.topology = e->fleet.lasting.topology,
        .lasting.demo = e->fleet.lasting.demo,
        .lasting.own_line = e->fleet.lasting.own_line,
    };
    fleet_free(&e->fleet);
    e->fleet = fresh;
    ledger_free(&e->ledger);
    e->ledger = (ledger){.prices = e->prices, .leaves_gaps = e->ledger.leaves_gaps};
    serving_free(&e->serving);
    findings_clear(&e->findings);
    e->store = kept;
    double repaid_seconds = e->kind == ENGINE_LIVE ? resume_era(e, now) : 0;
    now = date_of(e, now);
    store_restore(kept, &e->fleet, &e->ledger, now);
    accounts_shorten_gap(&e->ledger.accounts,
                         (period){.start = now.steady - repaid_seconds, .end = now.steady});
    e->ledger.accounts.clock_offset -= repaid_seconds; /* the same for those that are parked */
    e->departed.store = kept;
    departed_serve_nodes(&e->departed, &e->fleet.lasting.registry);
    departed_serve_accounts(&e->departed, &e->ledger.accounts);
    store_restore_serving(kept, &e->serving, now);
    store_restore_findings(kept, &e->findings, now);
    store_restore_coverage(kept, &e->coverage);
    coverage_skip(&e->coverage, repaid_seconds);
}

void engine_set_billing(engine *e, const price_list *prices, const map *groups_by_user) {
    const price_list *before = e->prices;
    e->prices = e->ledger.prices = e->findings.prices = price_list_hold(prices);
    price_list_release(before);
    e->fleet.lasting.groups_by_user = groups_by_user;
    if (e->store)
        store_reprice(e->store, &e->fleet, prices);
}

static void make_picture(engine *e, source_list sources, moment now) {
    e->looked_at = now;
    e->fleet.lasting.store_is_behind = e->kind == ENGINE_LIVE && e->store && !store_is_up_to_date(e->store);
    fleet_update(&e->fleet, sources, date_of(e, now));
    if (missing_accept_counts(&e->findings, &e->fleet))
        fleet_update(&e->fleet, sources, date_of(e, now));
    departed_end_reading(&e->departed);
    findings_mark(&e->findings, &e->fleet);
}

void engine_look(engine *e, source_list sources, moment now) {
    make_picture(e, sources, now);
    serving_look(&e->serving, &e->fleet);
}

static void tell_of_stray_servers(engine *e) {
    EACH(line, e->fleet.stray_servers)
        trouble_add(&e->findings.troubles,
                    (hub_trouble){.name = (*line)->name,
                                  .summary = (*line)->error,
                                  .action = "Correct --inference, or remove it if that workload has ended.",
                                  .severity = SEVERITY_WARNING});
}

static void record(engine *e, bool with_history) {
    batch *b = batch_new(&e->fleet, &e->ledger, with_history ? store_metrics(e->store) : NULL);
    batch_add_findings(b, &e->findings);
    b->served = token_log_take_page(&e->serving.log);
    serving_save(&e->serving, e->fleet.now, &b->server_meters);
    b->at = e->kind >= ENGINE_BACKFILL ? e->fleet.now.at : b->at;
    b->is_backfill = e->kind == ENGINE_BACKFILL;
    b->stretch_end = e->stretch_end;
    EACH(run, b->runs)
        (*run)->is_replayed = b->is_backfill;
    /* Else, after a kill, the live engine would take them for its own. */
    EACH(f, b->findings)
        if (b->is_backfill)
            (*f)->closed_at = maybe_or((*f)->closed_at, known(b->at));
    e->has_outdated |= b->moves_time;
    b->demand = e->demand;
    e->demand = (demand_log){.advanced_at = e->demand.advanced_at};
    if (e->kind == ENGINE_LIVE)
        b->coverage = coverage_take(&e->coverage);
    b->notices = e->notices;
    e->notices = (notice_changes){0};
    b->era = e->kind == ENGINE_LIVE ? e->era : (clock_era){0};
    store_write(e->store, b);
}

static void follow_calendar(engine *e, moment now) {
    AUTO_ARENA arena a = {0};
    coverage_skip(&e->coverage, era_follow(&e->era, now));
    if (e->era.last_at.value <= now.at)
        return;
    trouble_add(
        &e->findings.troubles,
        (hub_trouble){
            .name = "clock",
            .summary = arena_format(&a,
                                    "this machine's clock is %s behind the hub's records, so new records "
                                    "continue from the last recorded time",
                                    clock_spell_duration(&a, e->era.last_at.value - now.at)),
            .action =
                "Correct this machine's clock. If it is already right, the hub switches to it within a day.",
            .severity = SEVERITY_WARNING});
}

/* The store moves time between workloads, so the picture learns of it a tick later. */
static void read_settled(engine *e) {
    if (!e->has_outdated || e->kind > ENGINE_REPLAY || e->ledger.page.entries.count ||
        e->ledger.page.claims.count)
        return;
    if (e->kind == ENGINE_REPLAY)
        store_drain(e->store);
    if (!store_is_up_to_date(e->store))
        return;
    store_restore_settled(e->store, &e->fleet, &e->ledger, &e->findings);
    e->has_outdated = false;
}

/* What has left goes from memory once the store has it, which it never has of a backfill's nodes. */
static void book_picture(engine *e) {
    store *kept = e->departed.store;
    bool is_written = kept && e->kind <= ENGINE_REPLAY && store_is_up_to_date(kept);
    e->fleet.lasting.registry.is_written = is_written;
    fleet_register_nodes(&e->fleet);
    ledger_advance(&e->ledger, &e->fleet);
    departed_end_reading(&e->departed);
    if (is_written)
        accounts_drop_parked(&e->ledger.accounts, e->fleet.now.steady);
}

void engine_tick(engine *e, source_list sources, moment now) {
    if (e->kind == ENGINE_LIVE)
        follow_calendar(e, now);
    make_picture(e, sources, now);
    read_settled(e);
    book_picture(e);
    serving_advance(&e->serving, &e->fleet, &e->ledger);
    tell_of_stray_servers(e);
    profiles_advance(&e->fleet, e->findings.thresholds.after_seconds[FINDING_MEMORY_GROWTH]);
    serving_follow(&e->fleet, findings_elapsed_seconds(&e->findings, &e->fleet));
    peers_advance(&e->peers, &e->fleet, e->findings.thresholds.after_seconds[FINDING_STRAGGLER]);
    findings_advance(&e->findings, &e->fleet);
    waits_advance(&e->waits, &e->fleet);
    if (e->kind == ENGINE_LIVE)
        coverage_advance(&e->coverage, &e->fleet);
    if (e->store)
        demand_advance(&e->demand, &e->fleet, e->findings.step_seconds);
    if (e->on_judged)
        e->on_judged(e->context);
    if (!e->store) {
        ledger_page unwanted = ledger_take_page(&e->ledger);
        load_page unwanted_loads = load_log_take_page(&e->findings.loads);
        arena_free(&unwanted.memory);
        token_page no_tokens = token_log_take_page(&e->serving.log);
        arena_free(&no_tokens.memory);
        arena_free(&unwanted_loads.memory);
        return;
    }
    if (e->ticks++ % TICKS_TO_A_PAGE && e->kind == ENGINE_LEDGER_ONLY)
        return;
    if (e->kind == ENGINE_BACKFILL)
        store_wait_for_room(e->store);
    else if (e->kind != ENGINE_LIVE && !store_has_room(e->store))
        store_drain(e->store);
    if (e->kind != ENGINE_LIVE || store_has_room(e->store)) {
        record(e, e->kind < ENGINE_BACKFILL || (e->kind == ENGINE_BACKFILL && e->fleet.nodes.count));
    } else {
        e->unrecorded_ticks++;
        e->unrecorded_at = known(now.steady);
        return;
    }
    if (e->kind == ENGINE_LIVE && yield_to_calendar(e, now)) {
        engine_resume(e, e->store, now);
        engine_look(e, sources, now);
    }
}

void engine_finish(engine *e) {
    if (e->kind == ENGINE_LIVE)
        era_follow(&e->era, e->looked_at);
    book_picture(e);
    serving_finish(&e->serving, &e->fleet, &e->ledger);
    record(e, false);
}
