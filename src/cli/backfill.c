#include "cli/backfill.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "source/prometheus.h"
#include "source/prometheus/tape.h"

#define SHORTEST_PIECE_SECONDS 30
#define LONGEST_PIECE_SECONDS 86400
#define USUAL_SAMPLES 1000000
#define FIRST_OVERLAP_SECONDS 300
#define MOST_TRIES 3
#define FRAMES_TO_A_PAGE 500
/* What is older is kept only by the minute anyway. */
#define FINE_SECONDS (48 * 3600)

typedef struct {
    watch *watch;
    const settings *settings;
    period when;
    bool only_ledger, is_earlier; /* the second, than all that the store has */
    remote server;
    tape tape;
    moment began;
    bool answered, loaded, too_large;
    error failure;
    double piece_seconds, largest_piece_seconds;
    source_state state;
    const source_state *listed;
    size_t frames;
} backfill;

static void on_answer(void *context, const http_answer *answer) {
    backfill *b = context;
    long status = answer->result.status;
    b->answered = true;
    b->loaded = prometheus_check(answer, &b->failure) && tape_load(&b->tape, answer->body, &b->failure);
    b->too_large = status == 400 || status == 413 || status == 422 || status == 503 || status == 504 ||
                   answer->result.outcome == HTTP_TIMED_OUT || answer->result.outcome == HTTP_ABANDONED;
}

static void pause_for(loop *l, double seconds) {
    event_base_loopexit(l->events, &(struct timeval){(time_t)seconds});
    event_base_dispatch(l->events);
}

/* Loads the piece that starts at `from`, and gives its end; or `from` if it cannot be had. */
static double load_piece(backfill *b, double from) {
    loop *l = &b->watch->loop;
    for (int tries = 0; !l->interrupted && (tries < MOST_TRIES || !b->only_ledger);) {
        AUTO_BUFFER buffer form = {0};
        double to = fmin(b->when.end, from + b->piece_seconds);
        tape_write_query(to,
                         to - from +
                             (b->tape.longest_spacing > 0 ? 2 * b->tape.longest_spacing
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
                          b->piece_seconds * fmin(2, USUAL_SAMPLES / ((double)b->tape.samples + 1))));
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
    watch *w = b->watch;
    reading *earlier = (reading *)b->state.reading;
    b->state.reading = tape_reading(&b->tape, at, 0, step);
    b->state.read_at = (moment){at, b->began.steady - (b->began.at - at)};
    fleet_update(&w->fleet, (source_list){&b->listed, 1}, b->state.read_at);
    reading_free(earlier);
    ledger_advance(&w->ledger, &w->fleet);
    if (b->only_ledger && ++b->frames % FRAMES_TO_A_PAGE && at < b->when.end)
        return;
    if (!store_has_room(w->view.store))
        store_drain(w->view.store);
    batch *page = batch_new(&w->fleet, &w->ledger,
                            b->only_ledger || !w->fleet.nodes.count ? NULL : store_metrics(w->view.store));
    page->at = at;
    page->of_the_past = b->is_earlier;
    store_write(w->view.store, page);
}

static void show_progress(const backfill *b, double at) {
    int percent = (int)(100 * (at - b->when.start) / (b->when.end - b->when.start));
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "\rReading the past [%-25.*s] %3d%%%s", percent / 4, "#########################",
                percent, at >= b->when.end ? "\n" : "");
}

static bool play_all(backfill *b, error *err) {
    watch *w = b->watch;
    http_client *http = http_client_new(w->loop.events);
    double at = b->when.start, step = 60;
    b->began = clock_now();
    b->piece_seconds = 900;
    b->largest_piece_seconds = LONGEST_PIECE_SECONDS;
    b->state = (source_state){"prometheus", "backfill", .tried = true, .up = true, .period_seconds = 0.001};
    b->listed = &b->state;
    w->is_replaying = true;
    bool going = prometheus_open(&b->server, http, b->settings, &b->failure);
    for (bool first = true; going && at < b->when.end; first = false) {
        double end = load_piece(b, at);
        going = end > at;
        step = fmax(b->tape.shortest_spacing,
                    b->began.at - at > FINE_SECONDS || b->tape.shortest_spacing == 0 ? 60 : 1);
        if (going && first)
            play(b, at, step);
        while (going && at < end && !w->loop.interrupted) {
            play(b, at = b->tape.targets.count ? fmin(end, at + step) : end, step);
            event_base_loop(w->loop.events, EVLOOP_NONBLOCK);
        }
        show_progress(b, at);
    }
    /* The picture must not point into what is freed here. */
    fleet_update(&w->fleet, (source_list){0}, w->fleet.now);
    w->is_replaying = false;
    w->version = ~0UL;
    reading_free((reading *)b->state.reading);
    remote_close(&b->server);
    http_client_free(http);
    tape_free(&b->tape);
    store_drain(w->view.store);
    return at >= b->when.end ||
           error_set(err, "%s", w->loop.interrupted ? "interrupted" : b->failure.message);
}

bool backfill_ledger(watch *w, const settings *s, period when, error *err) {
    return play_all(&(backfill){w, s, {when.start, fmin(when.end, clock_now().at)}, true}, err);
}

/* It has a picture and a ledger of its own, so that what it ends is not what runs now. */
static bool fill_earlier(watch *w, const settings *s, period when, double resume_at) {
    fleet present = w->fleet;
    ledger books = w->ledger;
    error ignored;
    w->fleet = (fleet){present.groups_by_user, .is_recorded = true};
    w->ledger = (ledger){books.prices};
    store_note(w->view.store, "past_from", when.start);
    bool done = play_all(&(backfill){w, s, {resume_at, when.end}, .is_earlier = true}, &ignored);
    batch *ends = batch_new(&w->fleet, &w->ledger, NULL);
    ends->of_the_past = true;
    ends->at = fmax(resume_at, w->fleet.now.at);
    store_write(w->view.store, ends);
    if (done)
        store_note(w->view.store, "began_at", when.start);
    w->fleet.groups_by_user = (map){0};
    fleet_free(&w->fleet);
    ledger_free(&w->ledger);
    w->fleet = present;
    w->ledger = books;
    return done;
}

bool backfill_store(watch *w, const settings *s, double seconds) {
    store *kept = w->view.store;
    double now = clock_now().at, from = now - seconds;
    error ignored;
    for (maybe began; (began = store_fact(kept, "began_at")).known;) {
        maybe unfinished = store_fact(kept, "past_from");
        bool resumes = unfinished.known && unfinished.value < began.value;
        if (!resumes && from > began.value - 1)
            break;
        double resume_at = resumes ? fmax(unfinished.value, store_fact(kept, "past_written_at").value) : from;
        store_note(kept, "past_written_at", resume_at);
        if (!fill_earlier(w, s, (period){resumes ? unfinished.value : from, began.value}, resume_at) ||
            store_trouble(kept, &ignored))
            return !w->loop.interrupted;
    }
    bool done = play_all(&(backfill){w, s, {fmax(from, w->fleet.recorded_until.value), now}}, &ignored);
    log_line(done ? "the backfill is done" : "the backfill was stopped; the same command resumes it");
    return done;
}
