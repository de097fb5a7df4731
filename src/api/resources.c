#include "api/resources.h"
#include "api/listing.h"
#include "api/route_table.h"
#include "base/text.h"

#define ITEM fleet_node
static column_list node_columns(arena *a) {
    static const column table[] = {
        TEXT("name", name),
        TEXT("address", address),
        TEXT("role", listing.role),
        TEXT("model", model),
        NUMBER("gpu_memory_bytes", gpu_memory_bytes),
        CHOICE("status", status, node_status_names),
        FLAG("healthy", healthy),
        CHOICE("gpu_mode", mode, gpu_mode_names),
        COUNT("gpus", totals.gpus),
        COUNT("gpus_allocated", totals.gpus_allocated),
        COUNT("gpus_free", totals.by_state[GPU_FREE]),
        NUMBER("memory_total_bytes", totals.memory_total_bytes),
        NUMBER("memory_allocated_bytes", totals.memory_allocated_bytes),
        NUMBER("memory_used_bytes", totals.memory_used_bytes),
        NUMBER("utilization", totals.utilization),
        NUMBER("power_watts", totals.power_watts),
        TEXT("scheduler_state", listing.state),
        TEXT("reason", listing.reason),
        TEXTS("partitions", listing.partitions),
        NUMBER("cpus_total", listing.cpus),
        NUMBER("cpus_allocated", listing.cpus_allocated),
        NUMBER("host_memory_allocated_bytes", listing.memory_allocated_bytes),
        TEXT("instance_id", cloud.id),
        TEXT("instance_type", cloud.type),
        TEXT("zone", cloud.zone),
        TEXT("instance_name", cloud.name),
        TEXTS("unchecked", unchecked),
        TEXT("error", error),
        TEXT("id", id),
        TEXT("cluster", cluster),
        TEXT("maintenance", maintenance),
    };
    column_list columns = COLUMNS(a, table);
    for (host_field field = 0; field < HOST_FIELD_COUNT; field++)
        ARRAY_ADD(
            a, columns,
            ((column){host_fields[field].name, COLUMN_NUMBER, offsetof(ITEM, host) + field * sizeof(maybe)}));
    return columns;
}
#undef ITEM

#define ITEM fleet_gpu
#define OF_GPU(name, kind, member)                                                                           \
    { name, kind, offsetof(gpu, member), .is_indirect = true }
static column_list gpu_columns(arena *a) {
    static const char *const vendors[] = {"nvidia", "amd"};
    static const column table[] = {
        OF_GPU("uuid", COLUMN_TEXT, uuid),
        TEXT("node", node_name),
        OF_GPU("index", COLUMN_NUMBER, index),
        {"vendor", COLUMN_TEXT, offsetof(gpu, vendor), vendors, COUNT_OF(vendors), true},
        OF_GPU("model", COLUMN_TEXT, model),
        OF_GPU("pci_bus_id", COLUMN_TEXT, pci_bus_id),
        OF_GPU("serial", COLUMN_TEXT, serial),
        OF_GPU("driver_version", COLUMN_TEXT, driver_version),
        OF_GPU("mig_profile", COLUMN_TEXT, mig_profile),
        OF_GPU("gpu_instance_id", COLUMN_NUMBER, instance_id),
        OF_GPU("mig_uuid", COLUMN_TEXT, mig_uuid),
        CHOICE("state", state, gpu_state_names),
        TEXT("fault", fault),
        TEXTS("workloads", workload_ids),
        TEXTS("holders", holders),
    };
    column_list columns = COLUMNS(a, table);
    for (gpu_field field = 0; field < GPU_FIELD_COUNT; field++)
        ARRAY_ADD(a, columns,
                  ((column){gpu_fields[field].name, COLUMN_GPU_FIELD, offsetof(gpu, values), .index = field,
                            .is_indirect = true}));
    return columns;
}
#undef ITEM

#define ITEM fleet_process
static column_list process_columns(arena *a) {
    static const column table[] = {
        TEXT("node", node_name),
        {"pid", COLUMN_LONG, offsetof(ITEM, process.pid)},
        TEXT("name", process.name),
        TEXT("user", process.user),
        TEXT("gpu", gpu_uuid),
        NUMBER("gpu_index", gpu_index),
        NUMBER("gpu_instance_id", gpu_instance_id),
        NUMBER("memory_used_bytes", process.memory_used_bytes),
        NUMBER("utilization", process.utilization),
        TEXT("workload", workload_id),
        TEXT("genv_environment", process.genv_id),
    };
    return COLUMNS(a, table);
}
#undef ITEM

#define ITEM fleet_workload
column_list workload_columns(arena *a) {
    static const column table[] = {
        TEXT("id", id),
        CHOICE("scheduler", scheduler, scheduler_names),
        TEXT("name", name),
        TEXT("type", type),
        TEXT("user", user),
        TEXT("group", group),
        CHOICE("state", shown_state, workload_state_names),
        FLAG("stale", stale),
        NUMBER("gpus_requested", gpus_requested),
        NUMBER("gpus_allocated", gpus_allocated),
        NUMBER("gpu_share", gpu_share),
        NUMBER("memory_requested_bytes", memory_requested_bytes),
        NUMBER("memory_used_bytes", memory_used_bytes),
        NUMBER("utilization", utilization),
        NUMBER("cpu_cores", cpu_cores),
        NUMBER("host_memory_bytes", host_memory_bytes),
        TEXTS("nodes", nodes),
        NUMBER("started_at", started_at),
        NUMBER("ended_at", ended_at),
        NUMBER("submitted_at", submitted_at),
        NUMBER("wait_seconds", wait_seconds),
        NUMBER("time_limit_seconds", time_limit_seconds),
        TEXT("namespace", namespace),
        TEXT("partition", partition),
        TEXT("alias", alias),
        TEXT("scheduler_state", detail),
        TEXT("reason", reason),
        NUMBER("peak_memory_bytes", stats.peak_memory_bytes),
        NUMBER("gpu_memory_bytes", stats.gpu_memory_bytes),
        NUMBER("most_gpus", stats.most_gpus),
        NUMBER("mean_utilization", stats.mean_utilization),
    };
    column_list columns = COLUMNS(a, table);
    columns_add_tally(a, &columns, offsetof(ITEM, stats.tally), TIME_FREE);
    return columns;
}
#undef ITEM

#define ITEM source_state
static column_list source_columns(arena *a) {
    static const char *const kinds[] = {"local",   "ssh",    "scrape",     "slurm",    "kube", "ec2",
                                        "http_sd", "dns_sd", "prometheus", "backfill", "demo", "file"};
    static const column table[] = {
        ONE_OF("kind", kind, kinds),
        TEXT("name", name),
        FLAG("up", up),
        TEXT("error", error),
        {"last_seen_at", COLUMN_LAST_SEEN},
        NUMBER("progress", progress),
    };
    return COLUMNS(a, table);
}
#undef ITEM

#define ITEM owner_totals
static column_list owner_columns(arena *a) {
    static const column table[] = {TEXT("name", name),
                                   NUMBER("gpus", gpus),
                                   NUMBER("idle_gpus", idle_gpus),
                                   NUMBER("utilization", utilization),
                                   NUMBER("memory_used_bytes", memory_used_bytes),
                                   COUNT("running", running),
                                   COUNT("pending", pending),
                                   COUNT("environments", environments),
                                   COUNT("processes", processes)};
    return COLUMNS(a, table);
}
#undef ITEM

#define ITEM quota
static column_list quota_columns(arena *a) {
    static const char *const kinds[] = {"ResourceQuota", "ElasticQuota", "ElasticQuotaTree", "ClusterQueue",
                                        "Account",       "QOS",          "QOS, per user"};
    static const column table[] = {
        TEXT("name", name), TEXT("group", group), ONE_OF("kind", kind, kinds), TEXT("resource", resource),
        NUMBER("min", min), NUMBER("max", max),   NUMBER("used", used)};
    return COLUMNS(a, table);
}
#undef ITEM

#define LIST_OF(name, member, columns)                                                                       \
    int list_##name(request *r) {                                                                            \
        const fleet *f = request_picture(r);                                                                 \
        return listing_answer(r, columns(&r->memory), ITEMS(f->member), NULL);                               \
    }
LIST_OF(nodes, nodes, node_columns)
LIST_OF(gpus, gpus, gpu_columns)
LIST_OF(processes, processes, process_columns)
LIST_OF(users, users, owner_columns)
LIST_OF(groups, groups, owner_columns)
LIST_OF(quotas, quotas, quota_columns)
LIST_OF(sources, source_lines, source_columns)

column_list resource_columns(arena *a, const char *name) {
    static const struct {
        const char *name;
        column_list (*columns)(arena *a);
    } lists[] = {{"nodes", node_columns},           {"gpus", gpu_columns},
                 {"processes", process_columns},    {"workloads", workload_columns},
                 {"quotas", quota_columns},         {"sources", source_columns},
                 {"findings", columns_of_findings}, {"maintenance", maintenance_columns}};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (text_equal(name, lists[i].name))
            return lists[i].columns(a);
    return (column_list){0};
}
