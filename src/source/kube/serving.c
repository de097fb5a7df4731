#include "source/kube/serving.h"

#include <stdlib.h>

#include "base/address.h"
#include "base/text.h"
#include "source/kube/commands.h"

#define MOST_SERVERS_IN_A_POD 16
#define TGI_IMAGE_PORT 80

typedef struct {
    const json_t *pod, *container;
    kube_serving *found;
    arena scratch;
    bool may_sleep;
    bool is_follower; /* not the first of its group */
} pod_reader;

static const char *mark_of(const json_t *pod, const char *name) {
    return text_or(json_get_text(json_at(pod, "metadata.annotations"), name),
                   json_get_text(json_at(pod, "metadata.labels"), name));
}

static int number_of(const json_t *port) {
    double number = json_get_number(port, "containerPort").value;
    return number > 0 && number <= 65535 ? (int)number : 0;
}

static bool declares(const json_t *container, int number) {
    EACH_JSON(port, json_object_get(container, "ports"))
        if (number && number_of(port) == number)
            return true;
    return false;
}

static bool pod_declares(const json_t *pod, int number) {
    EACH_JSON(container, json_at(pod, "spec.containers"))
        if (declares(container, number))
            return true;
    return false;
}

static int port_named(const json_t *container, const char *name) {
    EACH_JSON(port, json_object_get(container, "ports"))
        if (text_equal(json_get_text(port, "name"), name))
            return number_of(port);
    return 0;
}

static int metrics_port(const json_t *container) {
    int port = port_named(container, "metrics");
    return port ? port : port_named(container, "http-metrics");
}

/* AIBrix's pkg/constants/model.go and KServe's pkg/constants/constants.go. These name the engine's own port.
 */
static int platforms_port(const json_t *pod) {
    static const char *const marks[] = {"model.aibrix.ai/metric-port", "model.aibrix.ai/port",
                                        "prometheus.kserve.io/port"};
    int port = 0;
    for (size_t i = 0; !port && i < COUNT_OF(marks); i++)
        port = server_port_of(mark_of(pod, marks[i]));
    return port;
}

/* Istio points these annotations at its own proxy, under a path that is refused here. */
static bool take_annotated(const pod_reader *r, pod_server *server) {
    int port = server_port_of(mark_of(r->pod, "prometheus.io/port"));
    const char *path = mark_of(r->pod, "prometheus.io/path");
    if (!port || (path && !server_is_metrics_path(path)))
        return false;
    server->port = port;
    server->path = text_or(path, server->path);
    return true;
}

/* For a server whose command does not state it. Only a port that is known to speak HTTP will do. */
static void choose_port(const pod_reader *r, const server_launch *launch, pod_server *server) {
    const json_t *container = r->container, *ports = json_object_get(container, "ports");
    int usual = launch->is_port_hidden ? 0 : launch->engine->port;
    if (usual && text_equal(launch->engine->name, "tgi") &&
        server_engine_of_image(text_or(json_get_text(container, "image"), "")) == launch->engine)
        usual = TGI_IMAGE_PORT;
    bool has_one_port = server_launch_has_one_port(launch);
    server->port = platforms_port(r->pod);
    if (!server->port && declares(container, usual))
        server->port = usual;
    if (server->port || take_annotated(r, server))
        return;
    const int choices[] = {
        metrics_port(container), port_named(container, has_one_port ? "http" : "system"),
        has_one_port && json_array_size(ports) == 1 ? number_of(json_array_get(ports, 0)) : 0, usual};
    for (size_t i = 0; !server->port && i < COUNT_OF(choices); i++)
        server->port = choices[i];
}

static bool has_stopped(const pod_reader *r) {
    EACH_JSON(status, json_at(r->pod, "status.containerStatuses"))
        if (text_equal(json_get_text(status, "name"), json_get_text(r->container, "name")))
            return json_at(status, "state.waiting") || json_at(status, "state.terminated");
    return false;
}

static const char *why_not_asked(const pod_reader *r, const pod_server *server) {
    if (text_equal(mark_of(r->pod, "prometheus.io/scrape"), "false"))
        return "it is not scraped, because its pod has prometheus.io/scrape: \"false\"; remove that "
               "annotation";
    if (!server->port)
        return "its pod does not say which port has its metrics; annotate it with prometheus.io/port";
    if (!r->found->address || has_stopped(r))
        return "its container is not running; see `kubectl describe pod`";
    /* The scheduler keeps a declared port of the host for this pod. Any other may be a neighbour's. */
    if (json_is_true(json_at(r->pod, "spec.hostNetwork")) && !pod_declares(r->pod, server->port))
        return "it is not scraped, because its pod uses the host's network, where the port may belong to "
               "another program; list the port as a containerPort";
    return NULL;
}

/* llm-d and KServe have the first label, and AIBrix the second. */
static server_role marked_role(const json_t *pod, server_role otherwise) {
    const char *role = text_or(mark_of(pod, "llm-d.ai/role"), mark_of(pod, "role-name"));
    return text_equal(role, "prefill")  ? SERVER_PREFILL
           : text_equal(role, "decode") ? SERVER_DECODE
                                        : otherwise;
}

static void add_server(pod_reader *r, pod_server server) {
    kube_serving *found = r->found;
    server.why_not_asked = text_or(server.why_not_asked, why_not_asked(r, &server));
    if (!server.engine && server.why_not_asked)
        return;
    EACH(other, found->servers)
        if (other->port == server.port) {
            /* A script has several ways to start it, and any may be the one that must be left alone. */
            other->why_not_asked = text_or(other->why_not_asked, server.why_not_asked);
            other->model = text_equal(other->model, server.model) ? other->model : NULL;
            return;
        }
    if (found->servers.count > MOST_SERVERS_IN_A_POD)
        return;
    if (found->servers.count == MOST_SERVERS_IN_A_POD)
        server.why_not_asked =
            "its pod has more than the limit of 16 servers; name the rest with --inference";
    server.path = arena_string(&found->memory, server.path);
    server.model = arena_string(&found->memory, server.model);
    server.role = marked_role(r->pod, server.role);
    ARRAY_ADD(&found->memory, found->servers, server);
}

static void add_launch(pod_reader *r, const server_engine *engine, const command_line *command) {
    server_launch launch = server_launch_read(&r->scratch, engine, command);
    if (launch.is_headless || (r->is_follower && !launch.is_serving_rank)) {
        r->found->is_worker = true;
        return;
    }
    pod_server server = {.engine = engine,
                         .port = launch.port,
                         .path = launch.path,
                         .model = launch.model,
                         .role = launch.role,
                         .why_not_asked = launch.why_not_asked};
    if (!server.port)
        choose_port(r, &launch, &server);
    add_server(r, server);
}

/* People train, and sleep, in these images too. Only vLLM's takes a first argument that is no flag. */
static const server_engine *engine_of_entrypoint(const json_t *container) {
    const server_engine *engine = server_engine_of_image(text_or(json_get_text(container, "image"), ""));
    const char *first = json_string_value(json_array_get(json_object_get(container, "args"), 0));
    if (!engine || json_array_size(json_object_get(container, "command")))
        return NULL;
    return !first || *first == '-' || text_equal(engine->name, "vllm") ? engine : NULL;
}

static void read_commands(pod_reader *r) {
    command_list commands = kube_commands_of(&r->scratch, r->container);
    EACH(command, commands) {
        const server_engine *engine = server_launch_engine(command->words);
        engine = engine ? engine : engine_of_entrypoint(r->container);
        r->may_sleep |= server_launch_may_sleep(command);
        if (engine)
            add_launch(r, engine, command);
    }
}

/* Its command is a script of its own, so only a label or a port can tell. */
static void read_marks(pod_reader *r) {
    const server_engine *engine = server_engine_named(text_or(mark_of(r->pod, "model.aibrix.ai/engine"), ""));
    pod_server server = {.engine = engine, .port = platforms_port(r->pod)};
    EACH_JSON(port, json_object_get(r->container, "ports")) {
        const server_engine *named = server_engine_named(text_or(json_get_text(port, "name"), ""));
        if (named && !server.port && server_launch_has_one_port(&(server_launch){.engine = named}))
            server = (pod_server){.engine = named, .port = number_of(port)};
    }
    const server_engine *of_image = server_engine_of_image(text_or(json_get_text(r->container, "image"), ""));
    const server_engine *likely = server.engine ? server.engine : of_image;
    server.path = likely ? likely->path : "/metrics";
    if (!server.port && !take_annotated(r, &server))
        server.port = metrics_port(r->container);
    /* A script may start llama.cpp so that it sleeps, and nothing here has invited a request. */
    if (!server.port && likely && !text_equal(likely->name, "llama.cpp") &&
        declares(r->container, likely->port))
        server.port = likely->port;
    const json_t *ports = json_object_get(r->container, "ports");
    if (!server.port && text_equal(mark_of(r->pod, "prometheus.io/scrape"), "true") &&
        !mark_of(r->pod, "prometheus.io/port") && json_array_size(ports) == 1)
        server.port = number_of(json_array_get(ports, 0));
    if (server.port)
        add_server(r, server);
}

/* A LeaderWorkerSet's group (its api/leaderworkerset/v1), or an AIBrix PodSet. */
static void read_group(pod_reader *r) {
    const char *set = mark_of(r->pod, "leaderworkerset.sigs.k8s.io/name");
    const char *place = mark_of(r->pod, "leaderworkerset.sigs.k8s.io/worker-index");
    if (set) {
        r->found->group = ARENA_JOIN(&r->found->memory, set, "-",
                                     mark_of(r->pod, "leaderworkerset.sigs.k8s.io/group-index"));
    } else {
        set = mark_of(r->pod, "stormservice.orchestration.aibrix.ai/podset-name");
        place = mark_of(r->pod, "stormservice.orchestration.aibrix.ai/pod-group-index");
        r->found->group = arena_string(&r->found->memory, set);
    }
    r->is_follower = r->found->is_worker = set && place && !text_equal(place, "0");
}

kube_serving *kube_serving_of(const json_t *pod) {
    const char *host = json_text_at(pod, "status.podIP");
    bool is_usable = host && address_is_numeric(host) && !address_is_any(host);
    kube_serving found = {.address = is_usable ? host : NULL};
    pod_reader r = {.pod = pod, .found = &found};
    read_group(&r);
    EACH_JSON(container, json_at(pod, "spec.containers")) {
        r.container = container;
        read_commands(&r);
    }
    EACH_JSON(container, json_at(pod, "spec.containers")) {
        r.container = container;
        if (!found.servers.count && !found.is_worker && !r.may_sleep)
            read_marks(&r);
    }
    arena_free(&r.scratch);
    found.is_worker &= !found.servers.count;
    if (!found.servers.count && !found.is_worker) {
        arena_free(&found.memory);
        return NULL;
    }
    found.address = arena_string(&found.memory, found.address);
    return memcpy(memory_new(sizeof found), &found, sizeof found);
}

void kube_serving_free(kube_serving *serving) {
    if (serving)
        arena_free(&serving->memory);
    free(serving);
}
