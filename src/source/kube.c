/* Kubernetes, through its API server. */
#include <event2/event.h>
#include <math.h>
#include <stdlib.h>

#include "base/address.h"
#include "base/child.h"
#include "base/text.h"
#include "source/clusters.h"
#include "source/kube/config.h"
#include "source/kube/servers.h"
#include "source/kube/unlisted.h"
#include "source/kube/watcher.h"
#include "source/scrape/targets.h"
#include "source/target.h"

#define DISCOVERY_SECONDS 10
#define SETTLE_SECONDS 0.2
#define REMEMBER_DELETED_SECONDS 300
#define RENEW_EARLY_SECONDS 60
#define PLUGIN_PATIENCE_SECONDS 60
#define MOST_KINDS 32

extern const source_type kube_source;

static const option options[] = {
    {.name = "kube",
     .kind = OPTION_SWITCH,
     .help = "Read Kubernetes, with this pod's service account or with your kubeconfig",
     .names_source = true},
    {.name = "kubeconfig",
     .kind = OPTION_PATH,
     .placeholder = "FILE",
     .help = "Read Kubernetes with this kubeconfig; repeat it for several clusters",
     .names_source = true,
     .repeats = true},
    {.name = "kube-context",
     .kind = OPTION_TEXT,
     .placeholder = "NAME",
     .help = "Use this context of the kubeconfig; for several clusters, repeat it as NAME=CONTEXT",
     .repeats = true,
     .takes_pairs = true},
    {.name = "group-label",
     .kind = OPTION_TEXT,
     .placeholder = "LABEL",
     .help = "Take a pod's group from this label, such as team, and not from its namespace"},
    {.name = "user-label",
     .kind = OPTION_TEXT,
     .placeholder = "LABEL",
     .help = "Take a pod's user from this label or annotation"},
    {.name = "ignore-resource",
     .kind = OPTION_TEXT,
     .placeholder = "NAME",
     .help = "Ignore this Kubernetes resource or DRA driver, such as gpu.intel.com/i915, and do not count it "
             "as a GPU",
     .repeats = true},
    {0}};

typedef struct {
    source *handle;
    const source_context *context;
    const char *scope;
    kube_config config;
    arena memory;
    kube_objects objects;
    kube_watcher watchers[MOST_KINDS];
    size_t kinds;
    struct event *discoverer, *reporter;
    http_call *discovery;
    child *plugin;
    buffer printed;
    arena credential;
    double renew_at, report_due_at, report_cost_seconds;
} cluster;

static bool add_cluster(target_list *clusters, const char *file, const char *context, const char *name,
                        error *err) {
    kube_config config = {0};
    bool is_added =
        kube_config_load(&config, file, context, err) && target_list_add(clusters,
                                                                         &(target){.type = &kube_source,
                                                                                   .name = config.name,
                                                                                   .config_file = file,
                                                                                   .details = context,
                                                                                   .cluster = name},
                                                                         err);
    arena_free(&config.memory);
    return is_added;
}

/* A context's own name may have an equals sign. */
static bool add_context(target_list *clusters, const char *file, const setting *context, error *err) {
    span text = span_of(context->text);
    const char *name = NULL;
    return add_cluster(clusters, file, context->text, NULL, err) ||
           (span_has(text, "=") && clusters_take_name(&clusters->memory, &text, &name, err) &&
            add_cluster(clusters, file, arena_copy(&clusters->memory, text), name, err));
}

/* Files made by one tool often give their contexts one name. */
static void name_after_files(target_list *clusters) {
    EACH(t, clusters->targets) {
        span name = span_after_last(span_of(t->config_file), "/"), stem = {0};
        span_next(&name, '.', &stem);
        t->name = arena_copy(&clusters->memory, stem);
    }
}

static bool list_targets(const settings *s, target_list *list, error *err) {
    AUTO(target_list_free) target_list clusters = {0};
    const setting *file = settings_next(s, "kubeconfig", NULL),
                  *context = settings_next(s, "kube-context", NULL);
    bool has_files = file && settings_next(s, "kubeconfig", file);
    if (!file && !settings_on(s, "kube"))
        return true;
    if (has_files && context) {
        error_write(err, "--kube-context cannot be used with more than one --kubeconfig; list the files in "
                         "the KUBECONFIG variable, and give --kube");
        return settings_note_key(s, "kube-context", err);
    }
    for (; context; context = settings_next(s, "kube-context", context))
        if (!add_context(&clusters, settings_text(s, "kubeconfig"), context, err) &&
            !settings_note(s, context, err))
            return false;
    for (; has_files && file; file = settings_next(s, "kubeconfig", file))
        if (!add_cluster(&clusters, file->text, NULL, NULL, err)) {
            error_write_prefix(err, "%s", file->text);
            if (!settings_note(s, file->origin == FROM_CONFIG ? file : NULL, err))
                return false;
        }
    if (has_files)
        name_after_files(&clusters);
    bool has_one = !has_files && !settings_text(s, "kube-context");
    if (has_one && !add_cluster(&clusters, settings_text(s, "kubeconfig"), NULL, NULL, err))
        return settings_note_key(s, file ? "kubeconfig" : "kube", err);
    return clusters_add(s, list, &clusters, err) || settings_note_key(s, "kube-context", err);
}

/* The API server does not proxy to loopback, which is within our own reach. */
static bool needs_proxy(const cluster *c, const char *host) {
    return !c->config.in_cluster && !address_is_loopback(host);
}

static http_endpoint through_proxy(const cluster *c, arena *a, const char *namespace, const char *pod,
                                   int port, const char *path) {
    http_endpoint way = c->config.server;
    way.ignores_redirects = true;
    way.url =
        arena_format(a, "%s/api/v1/namespaces/%s/pods/%s:%d/proxy%s", way.url, namespace, pod, port, path);
    return way;
}

static void find_exporters(const cluster *c, target_list *found) {
    EACH_VALUE(const kube_object, pod, &c->objects.by_uid) {
        target *t = pod->exporter_address && pod->deleted_at == 0
                        ? scrape_add_found(c->context->settings, found, pod->exporter_address,
                                           pod->exporter_port, pod->node)
                        : NULL;
        if (!t)
            continue;
        /* Any user's pod may bear an exporter's label, so it gets no token and cannot send us elsewhere. */
        t->http.token_file = NULL;
        t->http.ignores_redirects = true;
        /* A hub that reads a Prometheus need have no way to the pods. */
        t->is_guess = settings_text(c->context->settings, "prometheus") != NULL;
        if (!needs_proxy(c, pod->exporter_address))
            continue;
        t->http = through_proxy(c, &found->memory, pod->namespace, pod->name, t->port, "/metrics");
        t->name = arena_format(&found->memory, "%s%s%s/%s", text_or(c->scope, ""), c->scope ? "/" : "",
                               pod->namespace, pod->name);
        *t = target_copy(&found->memory, t);
    }
}

/* `found` has the exporters, so that a server can go to the shard that reads its node. */
static void find_servers(const cluster *c, const reading *r, target_list *found) {
    AUTO_ARENA arena a = {0};
    AUTO_MAP map exporters = {0};
    if (settings_on(c->context->settings, "no-find-servers"))
        return;
    found_server_list servers = kube_find_servers(&a, &c->objects, r, c->scope);
    for (size_t i = 0; servers.count && i < found->targets.count; i++) {
        const target *t = &found->targets.items[i];
        map_put(&exporters, span_of(t->found_on), memcpy(ARENA_NEW(&a, target), t, sizeof *t));
    }
    EACH(server, servers) {
        const server_report *identity = &server->identity;
        const target *exporter = map_get(&exporters, span_of(identity->node));
        http_endpoint way;
        server->node_address = exporter ? exporter->address : identity->node;
        server->node_target = exporter ? exporter->name : identity->node;
        if (!server->why_not_asked && needs_proxy(c, server->host)) {
            way = through_proxy(c, &a, identity->owner.group, identity->pod, server->port, server->path);
            server->through = &way;
        }
        if (!server->is_guess || !server->why_not_asked)
            inference_add_found(found, server);
    }
}

static void add_notes(const cluster *c, reading *r) {
    AUTO_BUFFER buffer absent = {0};
    for (const kube_watcher *w = c->watchers; w < c->watchers + c->kinds; w++) {
        const char *name =
            arena_format(&r->memory, "%s%s%s", w->kind->plural, *w->kind->group ? "." : "", w->kind->group);
        if (w->health == WATCH_NOT_INSTALLED)
            buffer_format(&absent, "%s%s", absent.size ? ", " : "", name);
        else if (w->health != WATCH_CURRENT)
            ARRAY_ADD(
                &r->memory, r->notes,
                ((source_note){
                    .name = name,
                    .message = w->health == WATCH_FORBIDDEN
                                   ? arena_format(
                                         &r->memory,
                                         "not allowed (403 Forbidden) to read %s; grant list and watch on %s",
                                         w->kind->name, name)
                                   : arena_string(&r->memory, w->failure.message)}));
        else if (w->refused_uid.size)
            ARRAY_ADD(&r->memory, r->notes,
                      ((source_note){.name = name, .message = arena_string(&r->memory, w->refusal.message)}));
    }
    if (absent.size)
        ARRAY_ADD(
            &r->memory, r->notes,
            ((source_note){.name = "optional kinds",
                           .message = arena_format(&r->memory, "nothing to fix; these are not installed: %s",
                                                   buffer_text(&absent)),
                           .is_fine = true,
                           .is_remark = true}));
}

static bool knows_every_node(const cluster *c) {
    for (const kube_watcher *w = c->watchers; w < c->watchers + c->kinds; w++)
        if (w->kind->role == KUBE_NODE)
            return w->health == WATCH_CURRENT;
    return false;
}

static void report(evutil_socket_t fd, short what, void *context) {
    cluster *c = context;
    const kube_watcher *pods = &c->watchers[0];
    double began_at = clock_now().steady;
    c->report_due_at = 0;
    clock_arm(c->reporter, fmax(1, c->context->interval_seconds));
    for (size_t i = 0; i < c->kinds; i++)
        if (c->watchers[i].health == WATCH_STARTING)
            return;
    if (pods->health != WATCH_CURRENT) {
        source_fail(c->handle, "cannot read pods (%s), so Kubernetes' data is stale; %s",
                    pods->failure.message,
                    pods->health == WATCH_FORBIDDEN
                        ? "grant list and watch on pods in every namespace"
                        : "check that `kubectl get pods -A` works with the same credentials");
        return;
    }
    AUTO_MAP map shapes = {0};
    reading *r = reading_new();
    kube_objects_forget(&c->objects, clock_now().at - REMEMBER_DELETED_SECONDS);
    kube_report_nodes(&c->objects, r, &shapes);
    source_drop_reading(c->handle);
    kube_report_jobs(&c->objects, r, &shapes);
    if (knows_every_node(c))
        kube_report_unlisted_nodes(r);
    kube_report_quotas(&c->objects, r);
    add_notes(c, r);
    target_list found = {0};
    find_exporters(c, &found);
    find_servers(c, r, &found);
    source_found(c->handle, &found);
    source_deliver(c->handle, r, 1);
    c->report_cost_seconds = clock_now().steady - began_at;
}

static void on_change(void *context) {
    cluster *c = context;
    if (c->watchers[0].health == WATCH_UNAUTHORIZED)
        c->renew_at = 0;
    if (c->report_due_at > 0)
        return;
    double delay = fmin(fmax(1, c->context->interval_seconds), SETTLE_SECONDS + 20 * c->report_cost_seconds);
    c->report_due_at = clock_now().steady + delay;
    clock_arm(c->reporter, delay);
}

static void on_groups(void *context, const http_answer *answer) {
    cluster *c = context;
    AUTO_JSON json_t *groups =
        answer->failure ? NULL : json_loadb(answer->body.at, answer->body.size, 0, NULL);
    c->renew_at = answer->result.status == 401 ? 0 : c->renew_at;
    clock_arm(c->discoverer, groups ? fmin(DISCOVERY_SECONDS, fmax(1, c->renew_at - clock_now().at)) : 2);
    if (!groups && c->watchers[0].health == WATCH_STARTING)
        source_fail(c->handle,
                    "cannot read the API server (%s); check that `kubectl get pods -A` works with the same "
                    "credentials",
                    text_or(answer->failure, "its answer is not JSON"));
    for (kube_watcher *w = c->watchers; groups && w < c->watchers + c->kinds; w++) {
        AUTO_BUFFER buffer versions = {0};
        buffer_add_text(&versions, *w->kind->group ? "" : "v1 ");
        EACH_JSON(group, json_object_get(groups, "groups"))
            EACH_JSON(version, text_equal(json_get_text(group, "name"), w->kind->group)
                                   ? json_object_get(group, "versions")
                                   : NULL)
                buffer_format(&versions, "%s ", text_or(json_get_text(version, "version"), "v1"));
        kube_watcher_start(w, buffer_text(&versions));
    }
}

static void on_printed(void *context, span bytes) {
    buffer_add(&((cluster *)context)->printed, bytes);
}

static void on_plugin_exit(void *context, int status, const char *complaints) {
    cluster *c = context;
    bool taken = !status && kube_config_take_credential(&c->config, &c->credential, buffer_span(&c->printed),
                                                        &c->renew_at);
    c->renew_at = taken ? fmax(c->renew_at - RENEW_EARLY_SECONDS, clock_now().at + 2) : 0;
    c->plugin = NULL;
    buffer_free(&c->printed);
    if (!taken)
        source_fail(c->handle,
                    "the kubeconfig's exec plugin gave no credential (%.*s); check that `kubectl get pods` "
                    "works with no prompt",
                    SPAN_SHOWN(span_trim(span_of(complaints))));
    clock_arm(c->discoverer, taken ? 0 : DISCOVERY_SECONDS);
}

static void discover(evutil_socket_t fd, short what, void *context) {
    static const child_handlers handlers = {on_printed, on_plugin_exit};
    cluster *c = context;
    AUTO_ARENA arena a = {0};
    error err;
    if (c->plugin) {
        child_stop(c->plugin);
        on_plugin_exit(c, 1, "it did not finish");
    } else if (c->config.plugin.count && clock_now().at >= c->renew_at) {
        clock_arm(c->discoverer, PLUGIN_PATIENCE_SECONDS);
        if (!(c->plugin = child_start(c->context->loop, c->config.plugin.items, &handlers, c, &err)))
            on_plugin_exit(c, 1, err.message);
    } else {
        http_question question = {.endpoint = c->config.server, .timeout_seconds = 10};
        question.endpoint.url = arena_format(&a, "%s/apis", c->config.server.url);
        http_call_start(c->context->http, &question, &c->discovery, on_groups, c);
    }
}

static void *start(source *handle, const source_context *context, const target *t) {
    cluster *c = memory_new(sizeof *c);
    error err;
    *c = (cluster){.handle = handle,
                   .context = context,
                   .scope = t->scope,
                   .objects = {.group_label = settings_text(context->settings, "group-label"),
                               .user_label = settings_text(context->settings, "user-label")},
                   .discoverer = memory_checked(evtimer_new(context->loop, discover, c)),
                   .reporter = memory_checked(evtimer_new(context->loop, report, c))};
    for (const setting *name = NULL; (name = settings_next(context->settings, "ignore-resource", name));)
        ARRAY_ADD(&c->memory, c->objects.ignored, arena_string(&c->memory, name->text));
    for (; kube_kinds[c->kinds].name; c->kinds++)
        c->watchers[c->kinds] = (kube_watcher){.kind = &kube_kinds[c->kinds],
                                               .objects = &c->objects,
                                               .http = context->http,
                                               .server = &c->config.server,
                                               .changed = on_change,
                                               .context = c};
    if (!kube_config_load(&c->config, t->config_file, t->details, &err)) {
        source_fail(handle, "%s", err.message);
        return c;
    }
    c->renew_at = c->config.plugin.count ? 0 : INFINITY;
    clock_arm(c->discoverer, 0);
    return c;
}

static void stop(void *state) {
    cluster *c = state;
    for (size_t i = 0; i < c->kinds; i++)
        kube_watcher_stop(&c->watchers[i]);
    http_call_cancel(&c->discovery);
    child_stop(c->plugin);
    event_free(c->discoverer);
    event_free(c->reporter);
    kube_objects_free(&c->objects);
    arena_free(&c->memory);
    buffer_free(&c->printed);
    arena_free(&c->credential);
    arena_free(&c->config.memory);
    free(c);
}

const source_type kube_source = {.kind = "kube",
                                 .options = options,
                                 .spacing_seconds = 0,
                                 .sole = true,
                                 .list_targets = list_targets,
                                 .start = start,
                                 .stop = stop,
                                 .offers = OFFERS_JOBS};
