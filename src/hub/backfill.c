#include "hub/backfill.h"

#include <math.h>

#include "base/log.h"
#include "base/text.h"
#include "hub/import.h"
#include "hub/sample_fill.h"
#include "store/ledger/stretches.h"

typedef ARRAY(job_import *) import_list;

struct backfill {
    hub *hub;
    arena memory;
    period asked; /* by --backfill, if the plan says so */
    stretch_plan plan;
    string_array schedulers;
    bool is_planned;
    sample_fill *samples; /* may be NULL */
    import_list imports;
    source_state line; /* among the sources */
    error shown;
    bool is_running;
};

static unsigned all_offers(const hub *h) {
    unsigned offers = 0;
    source_list sources = collector_sources(h->collector);
    EACH(each, sources)
        offers |= (*each)->offers;
    return offers;
}

bool backfill_check(const hub *h, const settings *s, error *err) {
    /* A --slurm-host with a mistake of its own gives no source. */
    if (!settings_text(s, "backfill") || settings_text(s, "slurm-host") ||
        all_offers(h) & (OFFERS_PAST | OFFERS_JOB_HISTORY))
        return true;
    error_write(err, "--backfill reads the past from --prometheus or --slurm; give one of those too");
    return settings_note_key(s, "backfill", err);
}

void backfill_end_played_runs(hub *h) {
    store_commit(h->view.store, stretches_end_played_runs, NULL, &(error){0});
}

static void write_plan(db *d, void *context) {
    const backfill *b = context;
    stretches_plan(d, b->plan);
    EACH(name, b->schedulers)
        if (b->plan.asked_from.known)
            gaps_ask_for_jobs(d, *name, b->asked);
}

/* On a full disk it waits for room. The store reports that trouble itself. */
static void store_plan(backfill *b) {
    store *kept = b->hub->view.store;
    error ignored;
    b->is_planned = !store_trouble(kept, &ignored) && store_commit(kept, write_plan, b, &ignored);
}

static void plan_samples(backfill *b, const settings *s) {
    hub *h = b->hub;
    bool is_open = false, is_asked = b->plan.asked_from.known;
    db *d = store_begin_reading(h->view.store);
    bool has_stretches = stretches_exist(d, &is_open);
    maybe written_at = db_fact(d, "written_at");
    store_end_reading(h->view.store, d, &(error){0});
    /* Over a short stop, a scheduler knows better than the samples who held what. */
    bool is_bridged = all_offers(h) & OFFERS_JOBS && b->asked.end - written_at.value <= SHORTEST_GAP_SECONDS;
    bool takes_downtime = is_asked || is_open || (written_at.known && !is_bridged);
    b->plan.has_samples = true;
    b->plan.down_since = takes_downtime ? written_at : UNKNOWN;
    h->engine.ledger.leaves_gaps = h->engine.coverage.is_left_to_backfill = takes_downtime;
    if (takes_downtime || has_stretches)
        b->samples = sample_fill_new(h, s, !is_asked);
}

static void show_line(backfill *b, bool is_shown) {
    b->hub->engine.fleet.lasting.own_line = is_shown ? &b->line : NULL;
}

backfill *backfill_new(hub *h, const settings *s) {
    const char *asked = settings_text(s, "backfill");
    double now = clock_now().at;
    source_list sources = collector_sources(h->collector);
    backfill *b = memory_new(sizeof *b);
    *b = (backfill){.hub = h,
                    .asked = {.start = now - settings_number(s, "backfill"), .end = now},
                    .line = {.kind = "backfill",
                             .name = text_or(asked, "gaps"),
                             .tried = true,
                             .up = true,
                             .progress = known(0)},
                    .is_running = asked};
    b->plan.asked_from = asked ? known(b->asked.start) : UNKNOWN;
    EACH(each, sources)
        if ((*each)->offers & OFFERS_JOB_HISTORY)
            ARRAY_ADD(&b->memory, b->schedulers, coverage_source_name(&b->memory, *each));
    if (all_offers(h) & OFFERS_PAST)
        plan_samples(b, s);
    store_plan(b);
    show_line(b, asked);
    return b;
}

static job_import *take_import(backfill *b, const source_state *state) {
    EACH(each, b->imports) {
        job_import *found = *each;
        if (found && import_reads(found, state)) {
            *each = NULL;
            return found;
        }
    }
    return import_new(b->hub, state, b->plan.asked_from);
}

static void free_imports(backfill *b) {
    EACH(each, b->imports)
        if (*each)
            import_free(*each);
    b->imports.count = 0;
}

/* A reload may have changed the schedulers. */
static void poke_imports(backfill *b, bool may_start) {
    AUTO_ARENA arena a = {0};
    import_list kept = {0};
    source_list sources = collector_sources(b->hub->collector);
    EACH(each, sources) {
        if (!((*each)->offers & OFFERS_JOB_HISTORY))
            continue;
        job_import *im = take_import(b, *each);
        import_poke(im, *each, may_start);
        ARRAY_ADD(&a, kept, im);
    }
    free_imports(b);
    EACH(each, kept)
        ARRAY_ADD(&b->memory, b->imports, *each);
}

static void show(backfill *b, double played, const char *trouble) {
    double done = b->samples ? played : 0, parts = b->samples ? 1 : 0;
    bool is_awaited = played < 1;
    EACH(each, b->imports) {
        import_state state = import_progress(*each);
        done += state.done_part;
        parts++;
        is_awaited |= state.is_awaited;
        trouble = text_or(trouble, state.trouble);
    }
    if (trouble && !text_equal(trouble, b->shown.message))
        log_line("backfill: %s", trouble);
    error_write(&b->shown, "%s", text_or(trouble, ""));
    bool is_done = done == parts;
    if (is_done && b->is_running)
        log_line("the backfill is done");
    b->is_running = !is_done;
    b->line.progress = known(is_done ? 1 : floor(1000 * done / parts) / 1000);
    b->line.error = trouble ? b->shown.message : NULL;
    b->line.up = !trouble;
    show_line(b, b->plan.asked_from.known || is_awaited);
}

void backfill_poke(backfill *b) {
    error trouble = {0};
    if (!b->is_planned)
        store_plan(b);
    if (!b->is_planned)
        return;
    if (b->samples)
        sample_fill_poke(b->samples);
    double played = b->samples ? sample_fill_progress(b->samples, &trouble) : 1;
    poke_imports(b, played == 1);
    show(b, played, trouble.message[0] ? trouble.message : NULL);
}

bool backfill_is_running(const backfill *b) {
    return b->is_running && !b->line.error;
}

void backfill_free(backfill *b) {
    if (!b)
        return;
    free_imports(b);
    sample_fill_free(b->samples);
    show_line(b, false);
    arena_free(&b->memory);
    free(b);
}
