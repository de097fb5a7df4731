#include "source/demo.h"

#include <event2/event.h>
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "source/source.h"

#define GIB (1024 * MIB)
#define HOUR 3600.0

extern const source_type demo_source;

typedef struct {
    const char *name;
    double memory_mib, idle_watts, limit_watts, clock_mhz;
} card;

static const card h100 = {"NVIDIA H100 80GB HBM3", 81559, 70, 700, 1980},
                  a100 = {"NVIDIA A100-SXM4-80GB", 81920, 62, 400, 1410},
                  l40s = {"NVIDIA L40S", 46068, 33, 350, 2520},
                  rtx = {"NVIDIA GeForce RTX 4090", 24564, 18, 450, 2610};

typedef struct {
    char letter;
    owner owner;
    const char *program;
    double utilization, memory_part;
    double run_hours; /* then the next run starts */
} act;

static const act jobs[] = {
    {'a', {SCHEDULER_SLURM, "41", "llm-pretrain", "nlp1", "language"}, "python", 0.97, 0.92, 46},
    {'b', {SCHEDULER_SLURM, "42", "diffusion-sweep", "vision2", "vision"}, "python", 0.81, 0.64, 11},
    {'c', {SCHEDULER_SLURM, "43", "fold-batch", "bio1", "biology"}, "colabfold", 0.38, 0.35, 5},
    {'d', {SCHEDULER_SLURM, "44", "interactive", "nlp3", "language"}, "ipython", 0, 0.48, 19},
    {'e', {SCHEDULER_KUBERNETES, "chat-serve-0", .group = "inference"}, "vllm", 0.56, 0.9, 400},
    {'f', {SCHEDULER_KUBERNETES, "embed-serve-0", .group = "inference"}, "tritonserver", 0.27, 0.42, 400},
    {'g', {SCHEDULER_KUBERNETES, "notebook-7", .group = "research"}, "python", 0, 0.55, 120},
    {'h', {SCHEDULER_KUBERNETES, "rerank-0", .group = "inference"}, "python", 0.66, 0.7, 400},
    {'i', {SCHEDULER_CONTAINER, "render-farm", .user = "root"}, "blender", 0.9, 0.4, 8},
    {'j', {SCHEDULER_GENV, "2201", "thesis", "student4"}, "python", 0.72, 0.58, 30},
    {'k', {SCHEDULER_PROCESS, "5150", "jupyter", "student9"}, "python", 0, 0.83, 70},
};

/* A letter is a job's GPU, '.' is free, 'm' is split by MIG, '!' is off the bus, '?' has a failed row remap.
 */
static const struct {
    const char *name;
    const card *card;
    const char *layout;
} nodes[] = {
    {"demo-h100-01", &h100, "aaaaaaaa"}, {"demo-h100-02", &h100, "aaaaaaaa"},
    {"demo-h100-03", &h100, "bbbbdd.."}, {"demo-h100-04", &h100, "bb.!...."},
    {"demo-a100-01", &a100, "ccccg..?"}, {"demo-a100-02", &a100, "eeeem..."},
    {"demo-l40s-01", &l40s, "ffi."},     {"demo-lab-01", &rtx, "jk"},
    {"demo-lab-02", &rtx, ".."},
};

typedef struct {
    reading *reading;
    node_report *node;
    const card *card;
    double now;
    unsigned seed;
} scene;

static const act *job_of(char letter) {
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        if (jobs[i].letter == letter)
            return &jobs[i];
    return NULL;
}

/* From -1 to 1, smooth, and different for each seed. */
static double wobble(const scene *s, double period_seconds) {
    return (sin(s->now / period_seconds + s->seed * 1.7) + sin(s->now / period_seconds * 2.63 + s->seed)) / 2;
}

static void add_holder(scene *s, gpu *g, const act *j, double memory_bytes) {
    arena *a = &s->reading->memory;
    owner o = j->owner;
    double shift = j->letter * 1777.0, run = floor((s->now + shift) / (j->run_hours * HOUR));
    o.started_at = known(run * j->run_hours * HOUR - shift);
    if (o.scheduler == SCHEDULER_SLURM)
        o.key = arena_format(a, "%s%03.0f", o.key, fmod(run, 1000));
    if (o.scheduler <= SCHEDULER_GENV)
        ARRAY_ADD(a, s->node->claims, ((claim){g, o}));
    const char *genv_id = o.scheduler == SCHEDULER_GENV ? o.key : NULL;
    if (genv_id)
        ARRAY_ADD(a, s->node->environments, o);
    ARRAY_ADD(a, s->node->processes,
              ((process){g, 20000 + s->seed * 37L, j->program, text_or(o.user, "root"), genv_id,
                         known(memory_bytes), .owner = o}));
}

/* Gives its utilization. */
static double run_job(scene *s, gpu *g, char letter, double total_bytes) {
    const act *j = job_of(letter);
    double used_bytes = j ? round(total_bytes * j->memory_part / MIB) * MIB : 0;
    double utilization =
        j ? round(100 * fmin(1, j->utilization *
                                    (1 + (1.05 - j->utilization) *
                                             (0.3 * wobble(s, 170) + 0.5 * sin(s->now / 2500 + letter))))) /
                100
          : 0;
    gpu_set(&g->values, GPU_UTILIZATION, utilization);
    gpu_set(&g->values, GPU_ENGINE_ACTIVITY, utilization);
    gpu_set(&g->values, GPU_MEMORY_UTILIZATION, round(45 * utilization) / 100);
    gpu_set(&g->values, GPU_TENSOR_ACTIVITY, utilization * utilization / 2);
    gpu_set(&g->values, GPU_MEMORY_USED, used_bytes);
    gpu_set(&g->values, GPU_MEMORY_FREE, total_bytes - used_bytes);
    if (j)
        add_holder(s, g, j, used_bytes);
    return utilization;
}

static double run_slices(scene *s, gpu *device) {
    static const struct {
        const char *profile;
        double memory_mib;
        char letter;
    } slices[] = {
        {"3g.40gb", 40192, 'h'}, {"2g.20gb", 19968, 'g'}, {"1g.10gb", 9728, '.'}, {"1g.10gb", 9728, '.'}};
    double load = 0;
    for (size_t i = 0; i < COUNT_OF(slices); i++) {
        gpu *slice = reading_slice(s->reading, s->node, device, (double)i + 1);
        slice->mig_profile = slices[i].profile;
        s->seed += 1000;
        load += run_job(s, slice, slices[i].letter, slices[i].memory_mib * MIB) * gpu_share(slice);
    }
    return load;
}

static void add_gpu(scene *s, unsigned index, char letter) {
    arena *a = &s->reading->memory;
    const card *c = s->card;
    gpu *g = reading_device(s->reading, s->node,
                            span_of(arena_format(a, "GPU-de300000-0000-4000-8000-%012x", s->seed)));
    g->vendor = "nvidia";
    g->model = c->name;
    g->index = known(index);
    g->pci_bus_id = arena_format(a, "00000000:%02X:00.0", 0x18 + 0x10 * index);
    g->driver_version = "580.105.08";
    gpu_set(&g->values, GPU_MEMORY_TOTAL, c->memory_mib * MIB);
    g->lost = letter == '!';
    s->node->gpus_lost += g->lost;
    gpu_set(&g->values, GPU_XID, g->lost ? 79 : 0);
    if (g->lost)
        return;
    double load = letter == 'm' ? run_slices(s, g) : run_job(s, g, letter, c->memory_mib * MIB);
    gpu_set(&g->values, GPU_POWER,
            round(10 * (c->idle_watts + 0.9 * load * (c->limit_watts - c->idle_watts) + 2 * wobble(s, 3))) /
                10);
    gpu_set(&g->values, GPU_POWER_LIMIT, c->limit_watts);
    gpu_set(&g->values, GPU_TEMPERATURE, round(32 + 38 * load + 3 * wobble(s, 200)));
    gpu_set(&g->values, GPU_SM_CLOCK, letter == '.' ? 345e6 : c->clock_mhz * 1e6);
    gpu_set(&g->values, GPU_REMAP_FAILED, letter == '?');
}

reading *demo_reading(double now) {
    scene s = {reading_new(), .now = now};
    for (unsigned n = 0; n < COUNT_OF(nodes); n++) {
        s.node = reading_add_node(s.reading, nodes[n].name, NAME_OF_HOST);
        s.node->lists_processes = true;
        s.card = nodes[n].card;
        if (s.card == &rtx)
            s.node->genv_installed = known(1);
        for (unsigned index = 0; nodes[n].layout[index]; index++) {
            s.seed = n * 8 + index;
            add_gpu(&s, index, nodes[n].layout[index]);
        }
        double gpus = (double)s.node->devices.count,
               load = (double)s.node->processes.count / gpus * (0.4 + 0.1 * wobble(&s, 40));
        s.node->host = (host_values){{[HOST_CPUS] = known(12 * gpus),
                                      [HOST_CPU_UTILIZATION] = known(load),
                                      [HOST_LOAD] = known(round(1200 * gpus * load) / 100),
                                      [HOST_MEMORY_TOTAL] = known(128 * gpus * GIB),
                                      [HOST_MEMORY_USED] = known(round(128 * gpus * (0.03 + load)) * GIB)}};
    }
    reading_settle(s.reading);
    return s.reading;
}

typedef struct {
    source *handle;
    double interval_seconds;
    struct event *timer;
} demo;

static void on_timer(evutil_socket_t fd, short what, void *context) {
    demo *d = context;
    source_deliver(d->handle, demo_reading(clock_now().at), 0);
    clock_arm(d->timer, d->interval_seconds);
}

static const option options[] = {
    {"demo", OPTION_SWITCH, NULL, "Show a simulated fleet, labelled so everywhere", .names_source = true},
    {0}};

static bool list_targets(const settings *s, target_list *list, error *err) {
    if (!settings_on(s, "demo"))
        return true;
    if (list->targets.count)
        return error_set(
            err,
            "--demo cannot be mixed with real sources, or made-up figures would count as real; drop one");
    return target_list_add(list, &(target){&demo_source, "simulated fleet"}, err);
}

static void *start(source *handle, const source_context *context, const target *t) {
    demo *d = memory_new(sizeof *d);
    *d = (demo){handle, context->interval_seconds, memory_checked(evtimer_new(context->loop, on_timer, d))};
    clock_arm(d->timer, 0);
    return d;
}

static void stop(void *state) {
    event_free(((demo *)state)->timer);
    free(state);
}

const source_type demo_source = {"demo", options, 0, false, list_targets, start, stop};
