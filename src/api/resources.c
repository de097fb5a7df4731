#include "api/resources.h"
#include "api/audit.h"
#include "api/budgets.h"
#include "api/credits.h"
#include "api/events.h"
#include "api/listing.h"
#include "api/reliability.h"
#include "api/route_table.h"
#include "api/tokens.h"
#include "api/workload_item.h"
#include "base/text.h"
#include "base/text_list.h"
#include "fleet/picture/usable.h"
#include "fleet/picture/view.h"
#include "words/finding_columns.h"
#include <math.h>

/* Scripts may read a CSV's columns by their places, so a new one comes last. */

/* Unknown where no scheduler lists the node. */
static cell gpus_found_on_node(const void *item) {
    const fleet_node *node = item;
    return (cell){.number = node->listing.state ? known(node->balance.explained) : UNKNOWN};
}

/* The gravest first. Maintenance is shown in place of whatever else is wrong, so it sorts so too. */
static cell order_of_status(const void *item) {
    enum { DOWN, UNHEALTHY, UNWATCHED, DRAINED, MAINTENANCE, UP };
    const fleet_node *node = item;
    if (node->maintenance)
        return (cell){.number = known(MAINTENANCE)};
    if (node->status != NODE_UP)
        return (cell){.number = known(node->status == NODE_DOWN ? DOWN : DRAINED)};
    if (!node->healthy)
        return (cell){.number = known(node->is_unwatched ? UNWATCHED : UNHEALTHY)};
    return (cell){.number = known(UP)};
}

static cell order_of_node_model(const void *item) {
    return (cell){.text = gpu_short_model(((const fleet_node *)item)->model)};
}

/* Where none of a node's GPUs is read, a count of 0 is shown as unknown, and so comes last. */
static cell order_of_read_count(const fleet_node *node, size_t count) {
    bool is_unread = node->totals.by_state[GPU_UNKNOWN] == node->totals.gpus;
    return (cell){.number = is_unread && count == 0 ? UNKNOWN : known((double)count)};
}

/* A scheduler tells of these, even where no GPU is read. */
static cell order_of_count(const fleet_node *node, size_t count) {
    bool scheduler_tells = node->status != NODE_DOWN && node->totals.gpus_allocated > 0;
    return scheduler_tells ? (cell){.number = known((double)count)} : order_of_read_count(node, count);
}

#define ORDER_OF(name, order, member)                                                                        \
    static cell order_of_##name(const void *item) {                                                          \
        return order(item, ((const fleet_node *)item)->totals.member);                                       \
    }

ORDER_OF(gpus, order_of_count, gpus)
ORDER_OF(allocated, order_of_count, gpus_allocated)
ORDER_OF(free, order_of_count, by_state[GPU_FREE])
ORDER_OF(busy, order_of_read_count, by_state[GPU_BUSY])
ORDER_OF(idle, order_of_read_count, by_state[GPU_IDLE])

#define ITEM fleet_node
static column_list node_columns(arena *a) {
    static const column table[] = {
        TEXT("name", name, PUBLIC),
        TEXT("address", address, PUBLIC),
        TEXT("role", listing.role, PUBLIC),
        TEXT("model", model, PUBLIC, .order = order_of_node_model),
        NUMBER("gpu_memory_bytes", gpu_memory_bytes, PUBLIC),
        CHOICE("status", status, node_status_names, PUBLIC, .order = order_of_status),
        FLAG("healthy", healthy, PUBLIC),
        FLAG("unwatched", is_unwatched, PUBLIC),
        CHOICE("gpu_mode", mode, gpu_mode_names, PUBLIC),
        COUNT("gpus", totals.gpus, PUBLIC, .order = order_of_gpus),
        COUNT("gpus_allocated", totals.gpus_allocated, PUBLIC, .order = order_of_allocated),
        COUNT("gpus_free", totals.by_state[GPU_FREE], PUBLIC, .order = order_of_free),
        NUMBER("memory_total_bytes", totals.memory_total_bytes, PUBLIC),
        NUMBER("memory_allocated_bytes", totals.memory_allocated_bytes, PUBLIC),
        NUMBER("memory_used_bytes", totals.memory_used_bytes, PUBLIC),
        NUMBER("utilization", totals.utilization, PUBLIC),
        NUMBER("power_watts", totals.power_watts, PUBLIC),
        TEXT("scheduler_state", listing.state, PUBLIC),
        TEXT("reason", listing.reason),
        TEXTS("partitions", listing.partitions, PUBLIC),
        NUMBER("cpus_total", listing.cpus, PUBLIC),
        NUMBER("cpus_allocated", listing.cpus_allocated, PUBLIC),
        NUMBER("host_memory_allocated_bytes", listing.memory_allocated_bytes, PUBLIC),
        TEXT("instance_id", cloud.id, PUBLIC),
        TEXT("instance_type", cloud.type, PUBLIC),
        TEXT("zone", cloud.zone, PUBLIC),
        TEXT("instance_name", cloud.name, PUBLIC),
        TEXTS("unchecked", unchecked, PUBLIC),
        TEXT("error", error, .stand_in = "it cannot be read; " ASK_AN_ADMIN),
    };
    column_list columns = COLUMNS(a, table);
    for (host_field field = 0; field < HOST_FIELD_COUNT; field++)
        ARRAY_ADD(a, columns,
                  ((column){.name = host_fields[field].name,
                            .kind = COLUMN_NUMBER,
                            .offset = offsetof(ITEM, host) + field * sizeof(maybe),
                            PUBLIC}));
    static const column later[] = {
        TEXT("id", id, PUBLIC),
        TEXT("cluster", cluster, PUBLIC),
        TEXT("maintenance", maintenance, PUBLIC),
        COUNT("gpus_busy", totals.by_state[GPU_BUSY], PUBLIC, .order = order_of_busy),
        COUNT("gpus_idle", totals.by_state[GPU_IDLE], PUBLIC, .order = order_of_idle),
        COUNT("gpus_unavailable", totals.by_state[GPU_UNAVAILABLE], PUBLIC),
        COUNT("gpus_unknown", totals.by_state[GPU_UNKNOWN], PUBLIC),
        NUMBER("gpus_given", balance.given, PUBLIC),
        DERIVED("gpus_found", COLUMN_NUMBER, gpus_found_on_node, PUBLIC),
        TEXTS("not_understood", listing.not_understood, PUBLIC),
        FLAG("closed", listing.is_closed, PUBLIC),
        COUNT("gpus_sick", totals.gpus_sick, PUBLIC),
        TEXT("fault", fault, PUBLIC),
        TEXTS("places", place_names, PUBLIC)};
    columns_add(a, &columns, later, COUNT_OF(later));
    return columns;
}
#undef ITEM

static cell cluster_of_gpu(const void *item) {
    return (cell){.text = ((const fleet_gpu *)item)->node->cluster};
}

static cell order_of_gpu_model(const void *item) {
    return (cell){.text = gpu_short_model(((const fleet_gpu *)item)->gpu->model)};
}

static cell health_of_gpu(const void *item) {
    return (cell){.number = usable_health(item)};
}

static cell fault_of_its_node(const void *item) {
    return (cell){.text = ((const fleet_gpu *)item)->node->fault};
}

static cell cluster_of_process(const void *item) {
    return cluster_of_gpu(((const fleet_process *)item)->gpu);
}

/* The first two are in one order. */
typedef struct {
    string_array ids, names;
    bool has_hidden;
} holder_list;

static bool may_see_holder(const person *viewer, const fleet_gpu *g, const char *id) {
    EACH(held, g->holds)
        if (text_equal(held->workload->record.id, id))
            return person_may_see(viewer, workload_audience(&held->workload->record));
    return false;
}

static void add_holders(holder_list *list, const viewed_item *viewed, const fleet_gpu *g) {
    for (size_t i = 0; i < g->workload_ids.count; i++) {
        const char *id = g->workload_ids.items[i];
        if (viewed->viewer && !may_see_holder(viewed->viewer, g, id)) {
            list->has_hidden = true;
            continue;
        }
        text_add_once(viewed->memory, &list->ids, id);
        if (list->names.count < list->ids.count)
            ARRAY_ADD(viewed->memory, list->names, g->holders.items[i]);
    }
}

/* A device is held by whoever holds a slice of it. */
static holder_list holders_of(const viewed_item *viewed) {
    const fleet_gpu *g = viewed->item;
    if (!viewed->viewer && !g->slices.count)
        return (holder_list){.ids = g->workload_ids, .names = g->holders};
    holder_list list = {0};
    add_holders(&list, viewed, g);
    EACH(slice, g->slices)
        add_holders(&list, viewed, *slice);
    return list;
}

static cell visible_workloads(const viewed_item *viewed) {
    return (cell){.texts = holders_of(viewed).ids};
}

static cell visible_holders(const viewed_item *viewed) {
    holder_list list = holders_of(viewed);
    if (list.has_hidden)
        ARRAY_ADD(viewed->memory, list.names, SOMEONE_ELSE);
    return (cell){.texts = list.names};
}

#define ITEM fleet_gpu
#define OF_GPU(title, of_kind, member, ...)                                                                  \
    { .name = (title), .kind = (of_kind), .offset = offsetof(gpu, member), .is_indirect = true, __VA_ARGS__ }
static column_list gpu_columns(arena *a) {
    static const char *const vendors[] = {"nvidia", "amd"};
    static const column table[] = {
        OF_GPU("uuid", COLUMN_TEXT, uuid, PUBLIC),
        TEXT("node", node_name, PUBLIC),
        OF_GPU("index", COLUMN_NUMBER, index, PUBLIC),
        {.name = "vendor",
         .kind = COLUMN_TEXT,
         .offset = offsetof(gpu, vendor),
         .choices = vendors,
         .index = COUNT_OF(vendors),
         .is_indirect = true,
         PUBLIC},
        OF_GPU("model", COLUMN_TEXT, model, PUBLIC, .order = order_of_gpu_model),
        OF_GPU("pci_bus_id", COLUMN_TEXT, pci_bus_id, PUBLIC),
        OF_GPU("serial", COLUMN_TEXT, serial, PUBLIC),
        OF_GPU("driver_version", COLUMN_TEXT, driver_version, PUBLIC),
        OF_GPU("mig_profile", COLUMN_TEXT, mig_profile, PUBLIC),
        OF_GPU("gpu_instance_id", COLUMN_NUMBER, instance_id, PUBLIC),
        OF_GPU("mig_uuid", COLUMN_TEXT, mig_uuid, PUBLIC),
        CHOICE("state", state, gpu_state_names, PUBLIC),
        TEXT("fault", fault, PUBLIC),
        PER_VIEWER("workloads", COLUMN_TEXTS, visible_workloads, PUBLIC),
        PER_VIEWER("holders", COLUMN_TEXTS, visible_holders, PUBLIC),
    };
    column_list columns = COLUMNS(a, table);
    for (gpu_field field = 0; field < GPU_FIELD_COUNT; field++)
        ARRAY_ADD(a, columns,
                  ((column){.name = gpu_fields[field].name,
                            .kind = COLUMN_GPU_FIELD,
                            .offset = offsetof(gpu, values),
                            .index = field,
                            .is_indirect = true,
                            PUBLIC}));
    ARRAY_ADD(a, columns, ((column)OF_GPU("vbios", COLUMN_TEXT, vbios, PUBLIC)));
    ARRAY_ADD(a, columns, ((column)OF_GPU("clique", COLUMN_TEXT, clique, PUBLIC)));
    ARRAY_ADD(a, columns, ((column)DERIVED("cluster", COLUMN_TEXT, cluster_of_gpu, PUBLIC)));
    ARRAY_ADD(a, columns, ((column)DERIVED("healthy", COLUMN_FLAG, health_of_gpu, PUBLIC)));
    ARRAY_ADD(a, columns, ((column)DERIVED("node_fault", COLUMN_TEXT, fault_of_its_node, PUBLIC)));
    return columns;
}
#undef ITEM

#define ITEM fleet_process
static column_list process_columns(arena *a) {
    static const column table[] = {
        TEXT("node", node_name, PUBLIC),
        {COLUMN_AT("pid", COLUMN_LONG, process.pid), PUBLIC},
        TEXT("name", process.name, PUBLIC),
        TEXT("user", process.user, PUBLIC),
        TEXT("gpu", gpu_uuid, PUBLIC),
        NUMBER("gpu_index", gpu_index, PUBLIC),
        NUMBER("gpu_instance_id", gpu_instance_id, PUBLIC),
        NUMBER("memory_used_bytes", process.memory_used_bytes, PUBLIC),
        NUMBER("utilization", process.utilization, PUBLIC),
        TEXT("workload", workload_id, PUBLIC),
        TEXT("genv_environment", process.genv_id, PUBLIC),
        DERIVED("cluster", COLUMN_TEXT, cluster_of_process, PUBLIC),
    };
    return COLUMNS(a, table);
}
#undef ITEM

typedef struct {
    source_state state;
    size_t nodes;
    const char *node; /* where there is just one */
} listed_source;

/* An SSH target may be written with its user, and a server's address is its owner's. */
static cell source_name(const viewed_item *viewed) {
    const source_state *state = &((const listed_source *)viewed->item)->state;
    const char *name = state->name;
    bool is_whole = person_may_see(viewed->viewer, PRIVATE_AUDIENCE);
    if (!is_whole && state->offers & OFFERS_ONLY_SERVERS)
        return (cell){.text = "an inference server"};
    return (cell){.text = is_whole ? name : span_after_last(span_of(name), "@").at};
}

static cell last_seen_at(const void *item) {
    const source_state *source = &((const listed_source *)item)->state;
    return (cell){.number = source->reading ? known(floor(source->read_at.at * 1000) / 1000) : UNKNOWN};
}

#define ITEM listed_source
static column_list source_columns(arena *a) {
    static const char *const kinds[] = {"local", "ssh",     "scrape",   "slurm",      "kube",
                                        "ec2",   "http_sd", "dns_sd",   "prometheus", "backfill",
                                        "demo",  "file",    "inference"};
    static const column table[] = {
        ONE_OF("kind", state.kind, kinds, PUBLIC),
        PER_VIEWER("name", COLUMN_TEXT, source_name, PUBLIC),
        FLAG("up", state.up, PUBLIC),
        TEXT("error", state.error, .stand_in = "it has a fault; " ASK_AN_ADMIN),
        DERIVED("last_seen_at", COLUMN_NUMBER, last_seen_at, PUBLIC),
        NUMBER("progress", state.progress, PUBLIC),
        COUNT("nodes", nodes, PUBLIC),
        TEXT("node", node, PUBLIC),
        TEXT("cluster", state.cluster, PUBLIC),
        FLAG("remark", state.is_remark, PUBLIC),
    };
    return COLUMNS(a, table);
}
#undef ITEM

#define ITEM owner_totals
static column_list owner_columns(arena *a) {
    static const column table[] = {TEXT("name", name, PUBLIC),
                                   NUMBER("gpus", gpus, PUBLIC),
                                   NUMBER("idle_gpus", idle_gpus, PUBLIC),
                                   NUMBER("utilization", utilization, PUBLIC),
                                   NUMBER("memory_used_bytes", memory_used_bytes, PUBLIC),
                                   COUNT("running", running, PUBLIC),
                                   COUNT("pending", pending, PUBLIC),
                                   COUNT("environments", environments, PUBLIC),
                                   NUMBER("processes", processes, PUBLIC)};
    return COLUMNS(a, table);
}
#undef ITEM

#define ITEM quota
static column_list quota_columns(arena *a) {
    static const char *const kinds[] = {"ResourceQuota", "ElasticQuota", "ElasticQuotaTree", "ClusterQueue",
                                        "Account",       "QOS",          "QOS, per user"};
    static const column table[] = {
        TEXT("name", name, PUBLIC),         TEXT("group", group, PUBLIC), ONE_OF("kind", kind, kinds, PUBLIC),
        TEXT("resource", resource, PUBLIC), NUMBER("min", min, PUBLIC),   NUMBER("max", max, PUBLIC),
        NUMBER("used", used, PUBLIC),       FLAG("stale", stale, PUBLIC), TEXT("cluster", cluster, PUBLIC)};
    return COLUMNS(a, table);
}
#undef ITEM

#define LIST_OF(name, member, columns)                                                                       \
    int list_##name(request *r) {                                                                            \
        const fleet *f = request_narrow(r, request_picture(r));                                              \
        return listing_answer(r, columns(&r->memory), ITEMS(f->member), NULL);                               \
    }

LIST_OF(processes, processes, process_columns)
LIST_OF(users, users, owner_columns)
LIST_OF(groups, groups, owner_columns)
LIST_OF(quotas, quotas, quota_columns)

int list_nodes(request *r) {
    const char *source = query_take(&r->parameters, "source");
    const fleet *f = request_picture(r);
    ARRAY(const fleet_node *) nodes = {0};
    if (!source)
        return listing_answer(r, node_columns(&r->memory), ITEMS(f->nodes), NULL);
    EACH(node, f->nodes) {
        bool is_wanted = false;
        EACH(said, (*node)->sources)
            is_wanted = is_wanted || text_equal(said->source->name, source);
        if (is_wanted)
            ARRAY_ADD(&r->memory, nodes, *node);
    }
    return listing_answer(r, node_columns(&r->memory), ITEMS(nodes), NULL);
}

int list_gpus(request *r) {
    const char *by = query_take(&r->parameters, "by");
    const fleet *f = request_picture(r);
    ARRAY(const fleet_gpu *) devices = {0};
    if (!by)
        return listing_answer(r, gpu_columns(&r->memory), ITEMS(f->gpus), NULL);
    if (!span_is_caseless(span_of(by), "device"))
        return exchange_fail(r->exchange, 400, "by is device, not '%.60s'", by);
    EACH(node, f->nodes)
        EACH(device, (*node)->devices)
            ARRAY_ADD(&r->memory, devices, *device);
    return listing_answer(r, gpu_columns(&r->memory), ITEMS(devices), NULL);
}

int list_sources(request *r) {
    const fleet *f = request_picture(r);
    AUTO_MAP map by_address = {0};
    ARRAY(listed_source *) lines = {0};
    EACH(source, f->source_lines) {
        listed_source *line = ARENA_NEW(&r->memory, listed_source);
        line->state = **source;
        line->state.cluster = text_or(line->state.cluster, f->lasting.cluster);
        map_put(&by_address, (span){(const char *)source, sizeof(void *)}, line);
        ARRAY_ADD(&r->memory, lines, line);
    }
    EACH(node, f->nodes)
        EACH(said, (*node)->sources) {
            listed_source *line = map_get(&by_address, (span){(const char *)&said->source, sizeof(void *)});
            /* A source may tell of one node twice, as its scheduler and as its exporter. */
            if (line && line->node != (*node)->name) {
                line->node = (*node)->name;
                line->nodes++;
                line->state.cluster = line->nodes == 1 || text_equal(line->state.cluster, (*node)->cluster)
                                          ? (*node)->cluster
                                          : said->source->cluster;
            }
        }
    EACH(line, lines)
        (*line)->node = (*line)->nodes == 1 ? (*line)->node : NULL;
    return listing_answer(r, source_columns(&r->memory), ITEMS(lines), NULL);
}

column_list resource_columns(arena *a, const char *name) {
    static const struct {
        const char *name;
        column_list (*columns)(arena *a);
    } lists[] = {{"nodes", node_columns},        {"gpus", gpu_columns},
                 {"processes", process_columns}, {"workloads", workload_columns},
                 {"quotas", quota_columns},      {"sources", source_columns},
                 {"findings", finding_columns},  {"maintenance", maintenance_columns},
                 {"events", event_columns},      {"reliability", reliability_columns},
                 {"budgets", budget_columns},    {"tokens", token_columns},
                 {"audit", audit_columns},       {"credits", credit_columns},
                 {"refunds", refund_columns}};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (text_equal(name, lists[i].name))
            return lists[i].columns(a);
    return (column_list){0};
}
