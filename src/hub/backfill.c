#include "hub/backfill.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "source/prometheus.h"
#include "source/prometheus/samples.h"
#include "store/restore.h"

#define SHORTEST_PIECE_SECONDS 30
#define LONGEST_PIECE_SECONDS 86400
#define USUAL_SAMPLES 1000000
#define FIRST_OVERLAP_SECONDS 300
#define MOST_TRIES 3

/* What is older is kept only by the minute anyway. */
#define FINE_SECONDS (48 * 3600)

typedef struct {
    hub *hub;
    const settings *settings;
    period when;
    bool only_ledger, is_earlier; /* the second, than all that the store has */
    remote server;
    sample_window samples;
    moment began;
    bool answered, loaded, too_large;
    error failure;
    double piece_seconds, largest_piece_seconds;
    source_state state;
    const source_state *listed;
    engine engine;
} backfill;

static void on_answer(void *context, const http_answer *answer) {
    backfill *b = context;
    long status = answer->result.status;
    b->answered = true;
    b->loaded = prometheus_check(answer, &b->failure) && samples_load(&b->samples, answer->body, &b->failure);
    b->too_large = status == 400 || status == 413 || status == 422 || status == 503 || status == 504 ||
                   answer->result.outcome == HTTP_TIMED_OUT || answer->result.outcome == HTTP_ABANDONED;
}

static void pause_for(loop *l, double seconds) {
    event_base_loopexit(l->events, &(struct timeval){(time_t)seconds});
    event_base_dispatch(l->events);
}

/* Loads the piece that starts at `from`, and gives its end; or `from` if it cannot be had. */
static double load_piece(backfill *b, double from) {
    loop *l = &b->hub->loop;
    for (int tries = 0; !l->interrupted && (tries < MOST_TRIES || !b->only_ledger);) {
        AUTO_BUFFER buffer form = {0};
        double to = fmin(b->when.end, from + b->piece_seconds);
        samples_write_query(to,
                            to - from +
                                (b->samples.longest_spacing > 0
                                     ? 2 * b->samples.longest_spacing
                                     : fmin(FIRST_OVERLAP_SECONDS, b->piece_seconds)),
                            b->only_ledger, &form);
        b->answered = false;
        remote_post(&b->server, buffer_span(&form), on_answer, b);
        while (!b->answered && !l->interrupted)
            event_base_loop(l->events, EVLOOP_ONCE);
        if (b->answered && b->loaded) {
            b->piece_seconds =
                fmin(b->largest_piece_seconds,
                     fmax(SHORTEST_PIECE_SECONDS,
                          b->piece_seconds * fmin(2, USUAL_SAMPLES / ((double)b->samples.samples + 1))));
            return to;
        }
        if (b->too_large && b->piece_seconds > SHORTEST_PIECE_SECONDS) {
            b->largest_piece_seconds = b->piece_seconds = fmax(SHORTEST_PIECE_SECONDS, b->piece_seconds / 2);
        } else if (!l->interrupted) {
            if (!tries++ && !b->only_ledger)
                log_line("backfill: %s; it is tried again", b->failure.message);
            pause_for(l, fmin(tries, 30));
        }
    }
    return from;
}

static void play(backfill *b, double at, double step) {
    reading *earlier = (reading *)b->state.reading;
    b->state.reading = samples_reading(&b->samples, at, 0, step);
    b->state.read_at = (moment){at, b->began.steady - (b->began.at - at)};
    engine_tick(&b->engine, (source_list){&b->listed, 1}, b->state.read_at);
    reading_free(earlier);
}

static void start_engine(backfill *b) {
    const engine *live = &b->hub->engine;
    b->engine = engine_new(b->only_ledger ? ENGINE_LEDGER_ONLY : ENGINE_BACKFILL, live->prices,
                           live->fleet.groups_by_user);
    b->engine.fleet.cluster = live->fleet.cluster;
    b->engine.is_earlier = b->is_earlier;
    b->engine.store = b->hub->view.store;
    b->engine.fleet.is_recorded = true;
    if (b->is_earlier)
        store_restore_nodes(b->engine.store, &b->engine.fleet, b->began);
    else if (!b->only_ledger)
        engine_resume(&b->engine, b->engine.store, b->began);
}

static void stop_engine(backfill *b) {
    engine *e = &b->engine;
    if (e->ticks)
        engine_finish(e);
    /* What ran at the end of an earlier stretch ends there: the store has what came next. */
    if (e->ticks && (b->is_earlier || b->only_ledger)) {
        engine_look(e, (source_list){0}, e->fleet.now);
        engine_finish(e);
    }
    store_drain(e->store);
    engine_free(e);
}

static void show_progress(const backfill *b, double at) {
    int percent = (int)(100 * (at - b->when.start) / (b->when.end - b->when.start));
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "\rReading the past [%-25.*s] %3d%%%s", percent / 4, "#########################",
                percent, at >= b->when.end ? "\n" : "");
}

static bool play_all(backfill *b, error *err) {
    hub *h = b->hub;
    http_client *http = http_client_new(h->loop.events);
    double at = b->when.start, step = 60;
    b->began = clock_now();
    b->piece_seconds = 900;
    b->largest_piece_seconds = LONGEST_PIECE_SECONDS;
    b->state = (source_state){"prometheus", "backfill", .tried = true, .up = true, .period_seconds = 0.001};
    b->listed = &b->state;
    start_engine(b);
    bool going = prometheus_open(&b->server, http, b->settings, &b->failure);
    for (bool first = true; going && at < b->when.end; first = false) {
        double end = load_piece(b, at);
        going = end > at;
        step = fmax(b->samples.shortest_spacing,
                    b->began.at - at > FINE_SECONDS || b->samples.shortest_spacing == 0 ? 60 : 1);
        if (going && first)
            play(b, at, step);
        while (going && at < end && !h->loop.interrupted) {
            play(b, at = b->samples.targets.count ? fmin(end, at + step) : end, step);
            event_base_loop(h->loop.events, EVLOOP_NONBLOCK);
        }
        show_progress(b, at);
    }
    stop_engine(b);
    reading_free((reading *)b->state.reading);
    remote_close(&b->server);
    http_client_free(http);
    samples_free(&b->samples);
    return at >= b->when.end ||
           error_set(err, "%s", h->loop.interrupted ? "interrupted" : b->failure.message);
}

bool backfill_ledger(hub *h, const settings *s, period when, error *err) {
    return play_all(&(backfill){h, s, {when.start, fmin(when.end, clock_now().at)}, true}, err);
}

static bool fill_earlier(hub *h, const settings *s, period when, double resume_at) {
    error ignored;
    return store_set_fact(h->view.store, "backfill_written_at", resume_at, &ignored) &&
           store_set_fact(h->view.store, "backfill_from", when.start, &ignored) &&
           play_all(&(backfill){h, s, {resume_at, when.end}, .is_earlier = true}, &ignored) &&
           store_set_fact(h->view.store, "began_at", when.start, &ignored);
}

bool backfill_store(hub *h, const settings *s, double seconds) {
    store *kept = h->view.store;
    double now = clock_now().at, from = now - seconds;
    error ignored;
    for (maybe began; (began = store_fact(kept, "began_at")).known;) {
        maybe unfinished = store_fact(kept, "backfill_from");
        bool resumes = unfinished.known && unfinished.value < began.value;
        if (!resumes && from > began.value - 1)
            break;
        double resume_at =
            resumes ? fmax(unfinished.value, store_fact(kept, "backfill_written_at").value) : from;

        if (!fill_earlier(h, s, (period){resumes ? unfinished.value : from, began.value}, resume_at) ||
            store_trouble(kept, &ignored))
            return !h->loop.interrupted;
    }
    bool done =
        play_all(&(backfill){h, s, {fmax(from, store_fact(kept, "written_at").value), now}}, &ignored);
    log_line(done ? "the backfill is done" : "the backfill was stopped; the same command resumes it");
    return done;
}
