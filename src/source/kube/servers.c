#include "source/kube/servers.h"

#include "base/address.h"
#include "base/text.h"
#include "model/cluster_name.h"
#include "source/kube/serving.h"

typedef ARRAY(const kube_object *) pod_list;

typedef struct {
    arena *memory;
    const char *scope;
    found_server_list found;
} finder;

static pod_list serving_pods_of(arena *a, const kube_objects *all, const listed_job *job) {
    pod_list pods = {0};
    EACH(p, job->placements) {
        const kube_object *pod = p->holds ? map_get(&all->by_uid, span_of(p->pod_uid)) : NULL;
        bool is_repeat = pods.count && pods.items[pods.count - 1] == pod;
        if (pod && pod->serving && !is_repeat && (p->units > 0 || pod->serving->group))
            ARRAY_ADD(a, pods, pod);
    }
    return pods;
}

static void add_servers(finder *f, const listed_job *job, const kube_object *pod) {
    arena *a = f->memory;
    const kube_serving *serving = pod->serving;
    const char *place = ARENA_JOIN(a, f->scope, f->scope ? "/" : "", pod->namespace, "/");
    EACH(server, serving->servers) {
        server_report identity = {.name = server->port
                                              ? arena_format(a, "%s%s:%d", place, pod->name, server->port)
                                              : ARENA_JOIN(a, place, pod->name),
                                  .workload = cluster_scope_id(a, job->id, f->scope),
                                  .owner = {.scheduler = SCHEDULER_KUBERNETES,
                                            .key = pod->name,
                                            .group = pod->namespace,
                                            .pod_uid = pod->uid},
                                  .node = pod->node,
                                  .pod = pod->name,
                                  .replica = serving->group ? ARENA_JOIN(a, place, serving->group) : NULL,
                                  .engine = server->engine ? server->engine->name : NULL,
                                  .model = server->model,
                                  .role = server->role};
        ARRAY_ADD(a, f->found,
                  ((found_server){.identity = identity,
                                  .host = serving->address,
                                  .port = server->port,
                                  .path = server->path,
                                  .why_not_asked = server->why_not_asked,
                                  .is_guess = !server->engine}));
    }
}

static void add_job(finder *f, const listed_job *job, pod_list pods) {
    AUTO_MAP map leaders = {0}; /* by group */
    size_t first = f->found.count;
    EACH(pod, pods)
        add_servers(f, job, *pod);
    for (size_t i = f->found.count; i > first; i--) {
        server_report *server = &f->found.items[i - 1].identity;
        if (server->replica)
            map_put(&leaders, span_after_last(span_of(server->replica), "/"), server);
    }
    /* Outside a group, nothing says whose a headless pod is unless there is only one to work for. */
    server_report *sole = f->found.count == first + 1 ? &f->found.items[first].identity : NULL;
    EACH(pod, pods) {
        const kube_serving *serving = (*pod)->serving;
        server_report *leader = serving->group ? map_get(&leaders, span_of(serving->group)) : sole;
        if (serving->is_worker && leader)
            ARRAY_ADD(f->memory, leader->other_pods, (*pod)->name);
    }
}

/* Pods on the host's network can name one port, and an address passes from an old pod to a new one. */
static void refuse_shared_addresses(finder *f) {
    AUTO_MAP map by_address = {0};
    EACH(server, f->found) {
        if (!server->host || !server->port)
            continue;
        span key = span_of(address_format(f->memory, server->host, server->port));
        found_server *other = map_get(&by_address, key);
        if (other)
            other->why_not_asked = server->why_not_asked = "it is not scraped, because another pod has the "
                                                           "same address and port; give each its own port";
        map_put(&by_address, key, server);
    }
}

found_server_list kube_find_servers(arena *a, const kube_objects *all, const reading *r, const char *scope) {
    finder f = {.memory = a, .scope = scope};
    EACH(job, r->jobs)
        add_job(&f, *job, serving_pods_of(a, all, *job));
    refuse_shared_addresses(&f);
    return f.found;
}
