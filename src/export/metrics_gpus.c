#include "export/metrics_gpus.h"
#include "base/text.h"

/* dcgm-exporter's `modelName` is kept out of our own series, which promtool would fault for it. */
static void label_identity(metric_writer *w, const fleet_gpu *g, bool is_relayed) {
    metric_number_label(w, "gpu", g->gpu->index);
    metric_label(w, "UUID", g->gpu->uuid);
    metric_label(w, "GPU_I_PROFILE", g->gpu->mig_profile);
    metric_number_label(w, "GPU_I_ID", g->gpu->instance_id);
    metric_label(w, "Hostname", g->node_name);
    metric_label(w, "instance", g->node->instance);
    metric_label(w, RELAYED_LABEL, is_relayed ? "true" : NULL);
}

/* One holder only: repeating a shared GPU's series for each would make sums wrong. */
static void label_holder(metric_writer *w, const fleet_gpu *g) {
    EACH(held, g->holds) {
        const fleet_workload *workload = held->workload;
        if (workload->scheduler == SCHEDULER_SLURM) {
            metric_label(w, "hpc_job", workload_job_number(workload->id));
            return;
        }
        if (workload->scheduler == SCHEDULER_KUBERNETES) {
            metric_label(w, "container", held->claim ? held->claim->owner.container : NULL);
            metric_label(w, "namespace", workload->namespace);
            metric_label(w, "pod", hold_instance(g, held));
            return;
        }
    }
}

typedef struct {
    const fleet_gpu *gpu;
    span own_labels, dcgm_labels;
} labelled_gpu;

static span take_labels(metric_writer *w, arena *a) {
    span all = {arena_copy(a, buffer_span(&w->labels)), w->labels.size};
    buffer_truncate(&w->labels, 0);
    return all;
}

static labelled_gpu label(metric_writer *w, arena *a, const fleet_gpu *g, bool is_relayed) {
    label_identity(w, g, is_relayed);
    metric_label(w, "vendor", g->gpu->vendor);
    span own = take_labels(w, a);
    label_identity(w, g, is_relayed);
    metric_label(w, "pci_bus_id", g->gpu->pci_bus_id);
    metric_label(w, "device", g->gpu->device_file);
    metric_label(w, "modelName", g->gpu->model);
    metric_label(w, "DCGM_FI_DRIVER_VERSION", g->gpu->driver_version);
    label_holder(w, g);
    return (labelled_gpu){g, own, take_labels(w, a)};
}

static void write_as_dcgm(metric_writer *w, gpu_field field, const labelled_gpu gpus[], size_t count) {
    const field_info *info = &gpu_fields[field];
    metric_family(w, info->dcgm.name, info->counter ? "counter" : "gauge", info->help);
    for (size_t i = 0; i < count; i++) {
        const fleet_gpu *g = gpus[i].gpu;
        maybe value = gpu_get(&g->gpu->values, field);
        value.value /= info->dcgm.scale;
        /* A slice's utilization is its engine activity, which has its own series. */
        if (g->fresh && !gpu_is_amd(g->gpu) && !(field == GPU_UTILIZATION && g->gpu->instance_id.known))
            metric_labelled_sample(w, gpus[i].dcgm_labels, value);
    }
}

static void write_neutral(metric_writer *w, arena *a, gpu_field field, const labelled_gpu gpus[],
                          size_t count) {
    const field_info *info = &gpu_fields[field];
    metric_family(w, gpu_field_own_metric(a, field), info->counter ? "counter" : "gauge", info->help);
    for (size_t i = 0; i < count; i++) {
        const fleet_gpu *g = gpus[i].gpu;
        /* A card's power and the like stand on its first slice alone, so that they can be summed. */
        bool is_repeat = info->sums && !info->per_slice && field != GPU_XID_COUNT && i > 0 &&
                         g->gpu->instance_id.known && text_equal(g->gpu->uuid, gpus[i - 1].gpu->gpu->uuid);
        if (g->fresh && !is_repeat)
            metric_labelled_sample(w, gpus[i].own_labels, gpu_get(&g->gpu->values, field));
    }
}

void metrics_write_gpus(metric_writer *w, const fleet *f) {
    AUTO_ARENA arena a = {0};
    ARRAY(labelled_gpu) gpus = {0};
    bool is_relayed = false;
    EACH(source, f->sources)
        is_relayed |= (*source)->offers & OFFERS_PAST;
    EACH(g, f->gpus)
        ARRAY_ADD(&a, gpus, label(w, &a, *g, is_relayed));
    for (gpu_field field = 0; field < GPU_FIELD_COUNT; field++) {
        if (gpu_fields[field].dcgm.name)
            write_as_dcgm(w, field, gpus.items, gpus.count);
        write_neutral(w, &a, field, gpus.items, gpus.count);
    }

    metric_family(w, "gpusight_gpu_info", "gauge", "1, with a GPU's or slice's names");
    EACH(g, gpus) {
        buffer_add(&w->labels, g->own_labels);
        metric_label(w, "model_name", g->gpu->gpu->model);
        metric_label(w, "pci_bus_id", g->gpu->gpu->pci_bus_id);
        metric_label(w, "driver_version", g->gpu->gpu->driver_version);
        metric_sample(w, known(1));
    }

    metric_family(w, "gpusight_gpu_up", "gauge", "1 if the driver answers for it");
    EACH(g, gpus) {
        buffer_add(&w->labels, g->own_labels);
        metric_label(w, "cause", g->gpu->gpu->lost ? "lost" : g->gpu->fresh ? NULL : "unread");
        metric_sample(w, known(g->gpu->fresh && !g->gpu->gpu->lost));
    }
    metric_family(w, "gpusight_gpu_state", "gauge", "1 for the state that a GPU or slice is in");
    EACH(g, gpus) {
        buffer_add(&w->labels, g->own_labels);
        metric_label(w, "state", gpu_state_names[g->gpu->state]);
        metric_sample(w, known(1));
    }
    metric_family(w, "gpusight_gpu_held_ratio", "gauge", "The part of a device that a workload holds");
    EACH(g, gpus)
        EACH(held, g->gpu->holds) {
            buffer_add(&w->labels, g->own_labels);
            metric_label(w, "workload", held->workload->id);
            metric_label(w, "workload_name", held->workload->name);
            metric_label(w, "scheduler", scheduler_names[held->workload->scheduler]);
            metric_label(w, "type", held->workload->type);
            metric_label(w, "user", held->workload->user);
            metric_label(w, "group", held->workload->group);
            metric_sample(w, known(held->share));
        }
}
