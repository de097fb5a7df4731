#include "serve/resources.h"

#include <math.h>

#define ITEMS(array) ((item_list){(const void *const *)(array).items, (array).count})
/* Each table below says what ITEM is. */
#define TEXT(name, member)                                                                                   \
    { name, COLUMN_TEXT, offsetof(ITEM, member) }
#define TEXTS(name, member)                                                                                  \
    { name, COLUMN_TEXTS, offsetof(ITEM, member) }
#define NUMBER(name, member)                                                                                 \
    { name, COLUMN_NUMBER, offsetof(ITEM, member) }
#define COUNT(name, member)                                                                                  \
    { name, COLUMN_COUNT, offsetof(ITEM, member) }
#define FLAG(name, member)                                                                                   \
    { name, COLUMN_FLAG, offsetof(ITEM, member) }
#define CHOICE(name, member, names)                                                                          \
    { name, COLUMN_CHOICE, offsetof(ITEM, member), names, COUNT_OF(names) }
#define COLUMNS(a, table) copy_columns(a, table, COUNT_OF(table))

static column_list copy_columns(arena *a, const column table[], size_t count) {
    column_list columns = {0};
    for (size_t i = 0; i < count; i++)
        ARRAY_ADD(a, columns, table[i]);
    return columns;
}

#define ITEM fleet_node
static column_list node_columns(arena *a) {
    static const column table[] = {
        TEXT("name", name),
        TEXT("address", address),
        TEXT("role", role),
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
        TEXT("error", error),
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
static column_list gpu_columns(arena *a) {
    static const column table[] = {
        TEXT("uuid", gpu.uuid),
        TEXT("node", node_name),
        NUMBER("index", gpu.index),
        TEXT("vendor", gpu.vendor),
        TEXT("model", gpu.model),
        TEXT("pci_bus_id", gpu.pci_bus_id),
        TEXT("serial", gpu.serial),
        TEXT("driver_version", gpu.driver_version),
        TEXT("mig_profile", gpu.mig_profile),
        NUMBER("gpu_instance_id", gpu.instance_id),
        TEXT("mig_uuid", gpu.mig_uuid),
        CHOICE("state", state, gpu_state_names),
        TEXT("fault", fault),
        TEXTS("workloads", workload_ids),
        TEXTS("holders", holders),
    };
    column_list columns = COLUMNS(a, table);
    for (gpu_field field = 0; field < GPU_FIELD_COUNT; field++)
        ARRAY_ADD(
            a, columns,
            ((column){gpu_fields[field].name, COLUMN_GPU_FIELD, offsetof(ITEM, gpu.values), .index = field}));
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
static column_list workload_columns(arena *a) {
    static const column table[] = {
        TEXT("id", id),
        CHOICE("scheduler", scheduler, scheduler_names),
        TEXT("name", name),
        TEXT("type", type),
        TEXT("user", user),
        TEXT("group", group),
        CHOICE("state", state, workload_state_names),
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
    };
    return COLUMNS(a, table);
}
#undef ITEM

#define ITEM source_state
static column_list source_columns(arena *a) {
    static const column table[] = {
        TEXT("kind", kind),
        TEXT("name", name),
        FLAG("up", up),
        TEXT("error", error),
        {"last_seen_at", COLUMN_LAST_SEEN},
    };
    return COLUMNS(a, table);
}
#undef ITEM

static item_list nodes(const fleet *f) {
    return ITEMS(f->nodes);
}

static item_list gpus(const fleet *f) {
    return ITEMS(f->gpus);
}

static item_list processes(const fleet *f) {
    return ITEMS(f->processes);
}

static item_list workloads(const fleet *f) {
    return ITEMS(f->workloads);
}

static item_list sources(const fleet *f) {
    return ITEMS(f->sources);
}

const resource resources[] = {
    {"nodes", nodes, node_columns},
    {"gpus", gpus, gpu_columns},
    {"processes", processes, process_columns},
    {"workloads", workloads, workload_columns},
    {"sources", sources, source_columns},
    {0},
};

const resource *resource_find(span name) {
    for (const resource *r = resources; r->name; r++)
        if (span_is(name, r->name))
            return r;
    return NULL;
}

bool column_is_text(const column *c) {
    return c->kind == COLUMN_TEXT || c->kind == COLUMN_CHOICE;
}

cell column_cell(const column *c, const void *item) {
    const void *member = (const char *)item + c->offset;
    const source_state *source = item;
    switch (c->kind) {
    case COLUMN_TEXT:
        return (cell){.text = *(const char *const *)member};
    case COLUMN_CHOICE:
        return (cell){.text = c->choices[*(const unsigned *)member]};
    case COLUMN_TEXTS:
        return (cell){.texts = *(const string_array *)member};
    case COLUMN_NUMBER:
        return (cell){.number = *(const maybe *)member};
    case COLUMN_COUNT:
        return (cell){.number = known((double)*(const size_t *)member)};
    case COLUMN_LONG:
        return (cell){.number = known((double)*(const long *)member)};
    case COLUMN_FLAG:
        return (cell){.number = known(*(const bool *)member)};
    case COLUMN_GPU_FIELD:
        return (cell){.number = gpu_get(member, (gpu_field)c->index)};
    case COLUMN_LAST_SEEN:
        return (cell){.number = source->reading ? known(floor(source->read_at.at * 1000) / 1000) : UNKNOWN};
    }
    return (cell){0};
}

static json_t *cell_to_json(const column *c, cell value) {
    if (column_is_text(c))
        return json_from_text(value.text);
    if (c->kind == COLUMN_FLAG)
        return json_boolean(value.number.value != 0);
    if (c->kind != COLUMN_TEXTS)
        return json_from_maybe(value.number);
    json_t *texts = json_array();
    EACH(text, value.texts)
        json_array_append_new(texts, json_from_text(*text));
    return texts;
}

json_t *columns_to_json(column_list columns, const void *item) {
    json_t *object = json_object();
    EACH(c, columns)
        json_object_set_new_nocheck(object, c->name, cell_to_json(c, column_cell(c, item)));
    return object;
}
