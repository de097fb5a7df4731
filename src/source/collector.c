#include "source/collector.h"

#include <ctype.h>
#include <event2/event.h>
#include <math.h>
#include <stdlib.h>

#include "base/address.h"
#include "base/child.h"
#include "base/log.h"
#include "base/map.h"
#include "base/text.h"
#include "base/textfile.h"
#include "source/clusters.h"
#include "source/host_clusters.h"
#include "source/read_nodes.h"
#include "source/target.h"

#define FILE_CHECK_SECONDS 0.5
#define MOST_SOURCES_A_NODE 4
#define USUAL_TARGET_BYTES 256
#define MOST_REPLACED_BYTES (12 << 20)
#define SHORTEST_PERIOD_SECONDS 0.5
/* Longer than the time between a source's costliest readings. */
#define PACE_MEMORY_SECONDS 150
/* At the start, what a scheduler finds waits so long for the user's own sources to say which nodes they read.
 */
#define HOLD_BACK_SECONDS 5
#define LOOK_AGAIN_SECONDS 0.1
/* The hub has stalled if it misses a whole beat. */
#define BEAT_SECONDS 0.5
/* After a stall a source has its usual three periods to answer, and this long to connect again. */
#define RECONNECT_SECONDS 5
/* What was under way during a stall has timed out by then. */
#define WAKING_SECONDS 1
/* A listing waits no longer for a server that nobody named, which may be out of its reach. */
#define FOUND_SERVER_SECONDS 2

struct source {
    collector *collector;
    arena memory;
    const char *key;
    target target;
    source_state state;
    void *running;
    struct event *starter;
    buffer error;
    target_list found;
    double slowest_seconds, slowest_at;
    double started_at; /* on the steady clock */
    bool kept;
    bool is_hidden; /* a guess that has never answered */
};

typedef ARRAY(source *) source_array;

struct collector {
    collector_config config;
    source_context context;
    target_list configured;
    uint64_t files_loaded, files_seen; /* fingerprints */
    struct event *file_checker, *reconciler;
    struct event *waiter; /* is pending while the nodes that are already read are not all known */
    struct event *beat;
    moment awake_at;
    double woke_at; /* from the last stall, on the steady clock */
    double holds_back_until;
    bool is_holding_back;
    arena lists;
    source_array sources;
    source_list states;
    source_state list_fault; /* listed among the sources while the targets cannot be renewed */
    error list_error;
    unsigned long version;
    bool has_had_several_labels; /* see host_placer_new */
    double keeps_readings_until;
    arena replaced_readings; /* readings that were replaced before then */
};

static void set_health(source *s, bool up, const char *message) {
    AUTO_BUFFER buffer valid = {0};
    text_add_valid(&valid, span_of(message));
    if (s->state.tried && up == s->state.up &&
        text_equal(s->state.error, message ? buffer_text(&valid) : NULL))
        return;
    /* Messages hold times and counts, so only a change of health is worth a line. */
    bool changed = up != s->state.up || !message != !s->state.error;
    if (s->collector->config.logs_changes && !s->is_hidden && !s->state.is_found_server &&
        (message ? changed || !s->state.tried : changed && s->state.tried))
        log_line("%s %s: %s", s->state.kind, s->state.name, text_or(message, "working again"));
    buffer_truncate(&s->error, 0);
    if (message)
        buffer_add(&s->error, buffer_span(&valid));
    s->state.error = message ? buffer_text(&s->error) : NULL;
    s->state.up = up;
    s->state.tried = true;
    s->collector->version++;
}

void collector_notice_stall(collector *c) {
    moment before = c->awake_at;
    c->awake_at = clock_now();
    double stalled_seconds = c->awake_at.steady - before.steady;
    if (stalled_seconds <= 2 * BEAT_SECONDS)
        return;
    c->woke_at = c->awake_at.steady;
    EACH(s, c->sources) {
        source_state *state = &(*s)->state;
        /* A further stall adds only its own length, so a hub that keeps stalling still finds a dead node. */
        if (state->awaited_until > before.steady)
            state->awaited_until += stalled_seconds;
        else if (state->up && source_is_fresh(state, before))
            state->awaited_until = c->woke_at + 3 * state->period_seconds + RECONNECT_SECONDS;
    }
}

static void on_beat(evutil_socket_t fd, short what, void *context) {
    collector *c = context;
    collector_notice_stall(c);
    clock_arm(c->beat, BEAT_SECONDS);
}

/* The time that it was given ran out while the hub was not running. */
static bool is_failure_the_hubs(source *s) {
    collector *c = s->collector;
    collector_notice_stall(c);
    return c->awake_at.steady - c->woke_at < WAKING_SECONDS && source_is_awaited(&s->state, c->awake_at);
}

static void keep_reading(source *handle, reading *r, double took_seconds) {
    moment now = clock_now();
    if (took_seconds >= handle->slowest_seconds || now.steady - handle->slowest_at > PACE_MEMORY_SECONDS) {
        handle->slowest_seconds = took_seconds;
        handle->slowest_at = now.steady;
    }
    collector *c = handle->collector;
    reading *replaced = (reading *)handle->state.reading;
    if (replaced && c->replaced_readings.taken_bytes + replaced->memory.taken_bytes > MOST_REPLACED_BYTES)
        c->keeps_readings_until = 0;
    if (replaced && now.steady < c->keeps_readings_until) {
        arena_absorb(&c->replaced_readings, &replaced->memory);
    } else {
        arena_free(&c->replaced_readings);
        c->version++;
    }
    reading_free(replaced);
    if (handle->target.cluster && handle->state.offers & OFFERS_JOBS)
        clusters_claim_reading(r, handle->target.cluster, handle->target.scope);
    handle->state.reading = r;
    handle->state.read_at = now;
    handle->state.awaited_until = 0;
    handle->state.first_read_at = handle->state.first_read_at != 0 ? handle->state.first_read_at : now.steady;
    handle->state.answers_empty = false;
    handle->state.period_seconds = fmax(
        fmax(handle->collector->context.interval_seconds, SHORTEST_PERIOD_SECONDS), handle->slowest_seconds);
}

void source_deliver_failure(source *handle, reading *r, double took_seconds, const char *message) {
    if (is_failure_the_hubs(handle)) {
        reading_free(r);
        return;
    }
    keep_reading(handle, r, took_seconds);
    set_health(handle, false, message);
}

void source_deliver(source *handle, reading *r, double took_seconds) {
    collector *c = handle->collector;
    keep_reading(handle, r, took_seconds);
    set_health(handle, true, r->warning);
    if (handle->is_hidden && !evtimer_pending(c->reconciler, NULL))
        clock_arm(c->reconciler, LOOK_AGAIN_SECONDS);
}

void source_drop_reading(source *handle) {
    /* A picture that is in use is not worth building again for this. */
    if (clock_now().steady < handle->collector->keeps_readings_until)
        return;
    reading_free((reading *)handle->state.reading);
    handle->state.reading = NULL;
}

void source_fail(source *handle, const char *format, ...) {
    AUTO_BUFFER buffer message = {0};
    va_list arguments;
    if (is_failure_the_hubs(handle))
        return;
    va_start(arguments, format);
    buffer_vformat(&message, format, arguments);
    va_end(arguments);
    handle->state.answers_empty = false;
    set_health(handle, false, buffer_text(&message));
}

void source_fail_empty(source *handle, const char *message) {
    set_health(handle, false, message);
    handle->state.answers_empty = true;
}

void source_found(source *handle, target_list *found) {
    if (!found->targets.count && !handle->found.targets.count) {
        target_list_free(found);
        return;
    }
    EACH(t, found->targets) {
        t->cluster = arena_string(&found->memory, handle->target.cluster);
        t->scope = handle->target.scope ? t->cluster : NULL;
        t->is_cluster_given = handle->target.is_cluster_given;
    }
    target_list_free(&handle->found);
    handle->found = *found;
    *found = (target_list){0};
    clock_arm(handle->collector->reconciler, 0);
}

static void on_start(evutil_socket_t fd, short what, void *context) {
    source *s = context;
    s->started_at = clock_now().steady;
    s->running = s->target.type->start(s, &s->collector->context, &s->target);
}

static source *add_source(collector *c, const target *wanted, double delay_seconds) {
    source *s = memory_new(sizeof *s);
    s->collector = c;
    arena_expect(&s->memory, USUAL_TARGET_BYTES);
    s->target = target_copy(&s->memory, wanted);
    const target *t = &s->target;
    s->key = target_key(&s->memory, t);
    s->state = (source_state){.kind = t->type->kind,
                              .name = t->name,
                              .node = t->node,
                              .address = t->address,
                              .endpoint = t->endpoint,
                              .instance = t->instance,
                              .sole = t->type->sole,
                              .is_found_server = t->is_found_server,
                              .offers = t->type->offers,
                              .cloud = t->cloud,
                              .is_cluster_given = t->is_cluster_given,
                              .cluster = t->cluster,
                              .scope = t->scope};
    s->starter = memory_checked(evtimer_new(c->context.loop, on_start, s));
    clock_arm(s->starter, delay_seconds);
    return s;
}

static void remove_source(source *s) {
    if (s->running)
        s->target.type->stop(s->running);
    event_free(s->starter);
    reading_free((reading *)s->state.reading);
    target_list_free(&s->found);
    buffer_free(&s->error);
    arena_free(&s->memory);
    free(s);
}

typedef struct {
    collector *collector;
    arena memory;
    source_array sources;
    map running, wanted; /* by key */
    map hosts;
    host_placer placer;
    read_nodes already_read;
    double delay_seconds;
    bool too_many;
} plan;

/* Each shard draws a lot for the node and the highest wins, so a new shard takes only its own share. */
static long winning_shard(span key, long shards) {
    long winner = 1;
    for (long shard = 2; shard <= shards; shard++)
        winner =
            map_stable_hash(key, (uint64_t)shard) > map_stable_hash(key, (uint64_t)winner) ? shard : winner;
    return winner;
}

/* By host, so that all of a node's exporters go to one hub; on loopback, where hosts are alike, by name. */
static bool is_ours(const collector_config *config, arena *a, const target *t) {
    if (!config->shards || !t->address)
        return true;
    const char *name = t->is_found_server ? t->details : t->name;
    char *key = arena_copy(a, span_of(address_is_loopback(t->address) ? name : t->address));
    for (char *c = key; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return config->shard == (config->keeps_nodes
                                 ? winning_shard(span_of(key), config->shards)
                                 : (long)(map_stable_hash(span_of(key), 0) % (uint64_t)config->shards) + 1);
}

typedef enum { NOT_BY_SCHEDULER, BY_SCHEDULER } finder;

static finder finder_of(const target *t) {
    return t->found_on ? BY_SCHEDULER : NOT_BY_SCHEDULER;
}

/* Whether the user asked for it, as a source of GPU readings. */
static bool is_own_reader(const target *t) {
    return finder_of(t) == NOT_BY_SCHEDULER && !(t->type->offers & (OFFERS_JOBS | OFFERS_ONLY_SERVERS));
}

static bool awaits_own_readers(source_array sources) {
    EACH(s, sources)
        if (is_own_reader(&(*s)->target) && !(*s)->state.tried)
            return true;
    return false;
}

static void want(plan *p, const target_list *list, finder wanted) {
    AUTO_ARENA arena keys = {0};
    const source_type *last_type = NULL;
    EACH(t, list->targets) {
        if (finder_of(t) != wanted || (wanted == BY_SCHEDULER && read_nodes_have(&p->already_read, t)))
            continue;
        span key = span_of(target_key(&keys, t));
        if (map_get(&p->wanted, key) || !is_ours(&p->collector->config, &keys, t))
            continue;
        span host = span_of(t->address);
        bool is_new_host = t->address && !map_get(&p->hosts, host);
        if (p->sources.count == (size_t)MAX_NODES * MOST_SOURCES_A_NODE ||
            (is_new_host && p->hosts.count == MAX_NODES)) {
            p->too_many = true;
            continue;
        }
        if (is_new_host)
            map_put(&p->hosts, host, t);
        source *s = map_get(&p->running, key);
        target placed = host_placer_place(&p->placer, t);
        if (!s || !target_equal(&s->target, &placed)) {
            p->delay_seconds =
                last_type && t->type == last_type ? p->delay_seconds + t->type->spacing_seconds : 0;
            last_type = t->type;
            s = add_source(p->collector, &placed, p->delay_seconds);
        }
        s->kept = true;
        map_put(&p->wanted, span_of(s->key), s);
        ARRAY_ADD(&p->memory, p->sources, s);
    }
}

static bool has_schedulers_finds(source_array sources) {
    EACH(s, sources)
        if ((*s)->state.offers & OFFERS_JOBS && (*s)->found.targets.count)
            return true;
    return false;
}

/* After all the rest, so as to leave out the nodes that those read. */
static void want_schedulers_finds(plan *p) {
    collector *c = p->collector;
    size_t others = p->sources.count;
    bool has_own_readers = false;
    if (!has_schedulers_finds(p->sources))
        return;
    bool is_waiting = awaits_own_readers(p->sources);
    if (is_waiting)
        clock_arm(c->waiter, LOOK_AGAIN_SECONDS);
    c->is_holding_back = is_waiting && clock_now().steady < c->holds_back_until;
    if (c->is_holding_back)
        return;
    EACH(t, c->configured.targets) /* those of other shards too */
        if (is_own_reader(t)) {
            has_own_readers = true;
            read_nodes_add_target(&p->already_read, t);
        }
    EACH(s, p->sources)
        if (is_own_reader(&(*s)->target))
            read_nodes_add_source(&p->already_read, &(*s)->state);
    for (size_t i = 0; i < others; i++)
        want(p, &p->sources.items[i]->found, BY_SCHEDULER);
    EACH(s, p->sources)
        (*s)->is_hidden =
            has_own_readers && (*s)->target.is_guess && !(*s)->target.server && !(*s)->state.reading;
    read_nodes_free(&p->already_read);
}

/* False if some targets were left out for being past the limit. */
static bool reconcile(collector *c) {
    plan p = {.collector = c,
              .placer = host_placer_new(c->config.settings, &c->configured, c->has_had_several_labels)};
    host_placer_note_labels(&p.placer, &c->configured);
    EACH(s, c->sources) {
        host_placer_note_labels(&p.placer, &(*s)->found);
        (*s)->kept = false;
        map_put(&p.running, span_of((*s)->key), *s);
    }
    want(&p, &c->configured, NOT_BY_SCHEDULER);
    for (size_t i = 0; i < p.sources.count; i++)
        want(&p, &p.sources.items[i]->found, NOT_BY_SCHEDULER);
    want_schedulers_finds(&p);
    c->has_had_several_labels = p.placer.has_several_labels;
    arena_free(&p.placer.memory);
    map_free(&p.running);
    map_free(&p.wanted);
    map_free(&p.hosts);
    EACH(s, c->sources)
        if (!(*s)->kept)
            remove_source(*s);
    arena_free(&c->lists);
    c->lists = p.memory;
    c->sources = p.sources;

    if (p.too_many) {
        error_write(&c->list_error,
                    "more targets than the limit of %d nodes on one hub; split them among hubs", MAX_NODES);
        c->list_fault.error = c->list_error.message;
    }
    c->states = (source_list){0};
    if (c->list_fault.error)
        ARRAY_ADD(&c->lists, c->states, &c->list_fault);
    EACH(s, c->sources)
        if (!(*s)->is_hidden)
            ARRAY_ADD(&c->lists, c->states, &(*s)->state);
    c->version++;
    return !p.too_many;
}

static void on_reconcile(evutil_socket_t fd, short what, void *context) {
    reconcile(context);
}

static void on_wait(evutil_socket_t fd, short what, void *context) {
    collector *c = context;
    if (!awaits_own_readers(c->sources) || (c->is_holding_back && clock_now().steady >= c->holds_back_until))
        reconcile(c);
    else
        clock_arm(c->waiter, LOOK_AGAIN_SECONDS);
}

static bool list_targets(collector *c, error *err) {
    AUTO(target_list_free) target_list list = {0};
    const settings *s = c->config.settings;
    bool listed = true;
    for (const source_type *const *type = c->config.types; listed && *type; type++)
        listed = (*type)->list_targets(s, &list, err) || settings_note(s, NULL, err);
    listed = listed && (host_clusters_settle_repeats(&list, err) || settings_note(s, NULL, err));
    if (listed) {
        target_list_trim(&list);
        target_list earlier = c->configured;
        c->configured = list;
        list = earlier;
    } else {
        /* The mistake may be in a file that was not watched before. */
        EACH(path, list.files) {
            bool watched = false;
            EACH(old, c->configured.files)
                watched |= text_equal(*old, *path);
            if (!watched)
                target_list_watch(&c->configured, *path);
        }
    }
    return listed;
}

static void check_files(evutil_socket_t fd, short what, void *context) {
    collector *c = context;
    clock_arm(c->file_checker, FILE_CHECK_SECONDS);
    /* A file is read once it has stopped changing, so that half of it is not taken for the whole. */
    uint64_t seen = textfile_fingerprint(c->configured.files);
    bool settled = seen == c->files_seen;
    c->files_seen = seen;
    if (!settled || seen == c->files_loaded)
        return;
    c->files_loaded = seen;
    c->list_fault.error = NULL;
    if (!list_targets(c, &c->list_error)) {
        error_write(&c->list_error, "%s (the last good list stays in use)", c->list_error.message);
        c->list_fault.error = c->list_error.message;
    }
    reconcile(c);
    if (c->config.logs_changes && c->list_fault.error)
        log_line("%s", c->list_fault.error);
}

collector *collector_new(struct event_base *loop, collector_config config, error *err) {
    collector *c = memory_new(sizeof *c);
    c->config = config;
    c->context = (source_context){.loop = loop,
                                  .http = http_client_new(loop),
                                  .settings = config.settings,
                                  .interval_seconds = config.interval_seconds};
    c->holds_back_until = clock_now().steady + HOLD_BACK_SECONDS;
    c->list_fault = (source_state){.kind = "file", .name = "target list", .tried = true};
    c->file_checker = memory_checked(evtimer_new(loop, check_files, c));
    c->reconciler = memory_checked(evtimer_new(loop, on_reconcile, c));
    c->waiter = memory_checked(evtimer_new(loop, on_wait, c));
    c->beat = memory_checked(evtimer_new(loop, on_beat, c));
    c->awake_at = clock_now();
    clock_arm(c->beat, BEAT_SECONDS);
    if (!list_targets(c, &c->list_error) || !reconcile(c)) {
        *err = c->list_error;
        collector_free(c);
        return NULL;
    }
    c->files_loaded = c->files_seen = textfile_fingerprint(c->configured.files);
    if (c->configured.files.count)
        clock_arm(c->file_checker, FILE_CHECK_SECONDS);
    return c;
}

static bool has_other_options(const source_type *type, const settings *a, const settings *b) {
    for (const option *o = type->options; o && o->name; o++)
        if (!o->names_source && !settings_agree(a, b, o->name))
            return true;
    return false;
}

bool collector_reload(collector *c, const settings *s, error *err) {
    const settings *earlier = c->config.settings;
    c->config.settings = s;
    if (!list_targets(c, err)) {
        c->config.settings = earlier;
        return false;
    }
    c->context.settings = s;
    c->list_fault.error = NULL;
    double known_until = INFINITY;
    EACH(each, c->sources) {
        source *running = *each;
        const reading *last = running->state.reading;
        if (last && last->jobs_known_until.known) {
            known_until = fmin(known_until, last->jobs_known_until.value);
            c->context.recorded_until = known(known_until);
        }
        if (!running->running || !has_other_options(running->target.type, earlier, s))
            continue;
        running->target.type->stop(running->running);
        running->running = NULL;
        clock_arm(running->starter, 0);
    }
    reconcile(c);
    c->files_loaded = c->files_seen = textfile_fingerprint(c->configured.files);
    clock_arm(c->file_checker, FILE_CHECK_SECONDS);
    return true;
}

void collector_free(collector *c) {
    if (!c)
        return;
    EACH(s, c->sources)
        remove_source(*s);
    child_finish_all();
    http_client_free(c->context.http);
    event_free(c->file_checker);
    event_free(c->reconciler);
    event_free(c->waiter);
    event_free(c->beat);
    target_list_free(&c->configured);
    arena_free(&c->lists);
    arena_free(&c->replaced_readings);
    free(c);
}

void collector_resume(collector *c, maybe recorded_until) {
    c->context.recorded_until = recorded_until;
}

source_list collector_sources(const collector *c) {
    return c->states;
}

const source_state *collector_failed_guess(const collector *c) {
    EACH(s, c->sources)
        if ((*s)->is_hidden && (*s)->state.error)
            return &(*s)->state;
    return NULL;
}

const target *collector_target(const collector *c, const source_state *state) {
    EACH(s, c->sources)
        if (&(*s)->state == state)
            return &(*s)->target;
    return NULL;
}

unsigned long collector_version(const collector *c) {
    return c->version;
}

void collector_keep_readings(collector *c, double seconds) {
    arena_free(&c->replaced_readings);
    c->keeps_readings_until = clock_now().steady + seconds;
}

static bool is_given_up_on(const source *s) {
    return s->state.is_found_server && s->running &&
           clock_now().steady - s->started_at > FOUND_SERVER_SECONDS;
}

bool collector_all_tried(const collector *c) {
    EACH(s, c->sources)
        if (!(*s)->state.tried && !is_given_up_on(*s))
            return false;
    return !evtimer_pending(c->reconciler, NULL) && !evtimer_pending(c->waiter, NULL);
}
