#include "source/demo/schedulers.h"

#include <math.h>

#include "base/text.h"

#define TOO_FEW_GPUS "Unschedulable: 0/4 nodes are available: 4 Insufficient nvidia.com/gpu."

static const struct {
    owner owner;
    const char *type, *reason;
    double gpus, hours_waited;
} waiting[] = {
    {.owner = {.scheduler = SCHEDULER_SLURM,
               .key = "47001",
               .name = "llm-ablation",
               .user = "nlp1",
               .group = "language"},
     .type = "job",
     .reason = "AssocGrpGRES",
     .gpus = 8,
     .hours_waited = 5.2},
    {.owner = {.scheduler = SCHEDULER_SLURM,
               .key = "47002",
               .name = "video-pretrain",
               .user = "vision2",
               .group = "vision"},
     .type = "job",
     .reason = "Resources",
     .gpus = 16,
     .hours_waited = 2.4},
    {.owner = {.scheduler = SCHEDULER_SLURM,
               .key = "47003",
               .name = "fold-large",
               .user = "bio1",
               .group = "biology"},
     .type = "job",
     .reason = "Priority",
     .gpus = 8,
     .hours_waited = 1.1},
    {.owner = {.scheduler = SCHEDULER_SLURM,
               .key = "47004",
               .name = "fold-large",
               .user = "bio1",
               .group = "biology"},
     .type = "job",
     .reason = "Priority",
     .gpus = 8,
     .hours_waited = 1},
    {.owner = {.scheduler = SCHEDULER_SLURM,
               .key = "47005",
               .name = "fold-summary",
               .user = "bio1",
               .group = "biology"},
     .type = "job",
     .reason = "Dependency",
     .gpus = 1,
     .hours_waited = 0.9},
    {.owner = {.scheduler = SCHEDULER_KUBERNETES, .key = "distill", .group = "research"},
     .type = "PyTorchJob",
     .reason = TOO_FEW_GPUS,
     .gpus = 8,
     .hours_waited = 0.7},
};

static const quota quotas[] = {
    {.name = "biology", .group = "biology", .kind = "Account", .resource = "gres/gpu", .max = {16, true}},
    {.name = "language", .group = "language", .kind = "Account", .resource = "gres/gpu", .max = {24, true}},
    {.name = "vision", .group = "vision", .kind = "Account", .resource = "gres/gpu", .max = {24, true}},
    {.name = "gpus",
     .group = "inference",
     .kind = "ResourceQuota",
     .resource = "nvidia.com/gpu",
     .max = {8, true}},
    {.name = "gpus",
     .group = "research",
     .kind = "ElasticQuota",
     .resource = "nvidia.com/gpu",
     .min = {4, true}},
    {.name = "platform",
     .group = "inference,research",
     .kind = "ElasticQuotaTree",
     .resource = "nvidia.com/gpu",
     .min = {12, true},
     .max = {20, true}},
};

static double count_given(const reading *r, const demo_node *node) {
    double given = node->gpus_given_to_nobody;
    EACH(job, r->jobs)
        EACH(p, (*job)->placements)
            given += p->holds && text_equal(p->node, node->name) ? p->units * p->unit_share : 0;
    return given;
}

void demo_list_node(reading *r, const demo_node *node, node_report *machine) {
    if (node->scheduler == SCHEDULER_NONE)
        return;
    node_listing *l = ARENA_NEW(&r->memory, node_listing);
    double gpus = (double)machine->devices.count, held = (double)machine->claims.count;
    bool is_slurm = node->scheduler == SCHEDULER_SLURM, is_down = machine->is_stale && node->dark_hours > 0;
    *l = (node_listing){
        .address = arena_format(&r->memory, "192.0.2.%td", node - demo_nodes + 11),
        .role = is_slurm ? "compute" : "worker",
        .state = !is_slurm      ? "Ready"
                 : is_down      ? "down"
                 : held == gpus ? "allocated"
                 : held > 0     ? "mixed"
                                : "idle",
        .reason = is_down ? "Not responding" : NULL,
        .model = node->card->name,
        .gpus = gpus,
        .gpus_offered = gpus,
        .gpus_given = known(count_given(r, node)),
        .cpus = known(DEMO_CPUS_A_GPU * gpus),
        .cpus_allocated = known(DEMO_CPUS_A_GPU * held),
        .down = is_down,
        .scheduler = node->scheduler,
        .selector = is_slurm ? NULL : arena_format(&r->memory, "kubernetes.io/hostname=%s", node->name)};
    if (node->partition)
        ARRAY_ADD(&r->memory, l->partitions, node->partition);
    l->knows_places = true;
    place_labels_add(&r->memory, &l->places, (place_label){.name = node->rack, .kind = PLACE_RACK});
    place_labels_add(&r->memory, &l->places,
                     (place_label){.name = is_slurm ? "spine-1" : "spine-2", .kind = PLACE_SWITCH});
    /* Its scheduler still speaks of a node that has gone dark. */
    (machine->is_stale ? reading_add_node(r, node->name, NAME_BY_SCHEDULER) : machine)->listing = l;
}

static listed_job *add_job(reading *r, owner o, const char *type, workload_state state) {
    bool is_slurm = o.scheduler == SCHEDULER_SLURM;
    listed_job *job = ARENA_NEW(&r->memory, listed_job);
    *job = (listed_job){.id = is_slurm ? workload_id(&r->memory, &o, NULL)
                                       : arena_format(&r->memory, "k8s:%s:%s:%s", o.group, type, o.key),
                        .scheduler = o.scheduler,
                        .state = state,
                        .name = text_or(o.name, o.key),
                        .type = type,
                        .user = o.user,
                        .group = o.group,
                        .namespace = is_slurm ? NULL : o.group,
                        .cluster = demo_cluster(o.scheduler)};
    ARRAY_ADD(&r->memory, r->jobs, job);
    return job;
}

/* On the node's GPUs from `first` up to `end`. */
static void place(arena *a, listed_job *job, const demo_job *j, const demo_node *node, int first, int end) {
    char letter = j->letter;
    bool is_pod = job->scheduler == SCHEDULER_KUBERNETES, runs = job->state == WORKLOAD_RUNNING;
    placement p = {.node = node->name,
                   .name = is_pod ? demo_pod_name(a, j, job->name, node, first) : NULL,
                   .state = !is_pod ? NULL
                            : runs  ? "Running"
                                    : "Succeeded",
                   .unit_share = 1,
                   .holds = runs};
    for (int index = first; index < end; index++)
        if (node->layout[index] == letter)
            ARRAY_ADD(a, p.indexes, index);
    p.units = (double)p.indexes.count;
    for (const demo_slice *slice = demo_slices; strchr(node->layout, 'm') && slice->profile; slice++)
        if (slice->letter == letter) {
            p.units = 1;
            p.unit_share = slice->share;
            p.mig_profile = slice->profile;
            job->memory_requested_bytes = known(slice->memory_mib * MIB);
        }
    if (p.units == 0)
        return;
    job->partition = node->partition;
    maybe_add(&job->gpus_requested, known(p.units));
    ARRAY_ADD(a, job->placements, p);
}

/* A search's short runs end in every way. */
static workload_state ending_of(const demo_job *j, demo_run run) {
    static const workload_state endings[] = {WORKLOAD_SUCCEEDED, WORKLOAD_FAILED, WORKLOAD_CANCELLED};
    return j->hours_dead > 0 || j->habit == RUNS_LEAKING ? WORKLOAD_FAILED
           : j->run_hours < 1 ? endings[(size_t)fabs(run.number) % COUNT_OF(endings)]
                              : WORKLOAD_SUCCEEDED;
}

/* The array that is under way when the demo begins has come two thirds of its way. */
static const char *task_alias(arena *a, const demo_job *j, demo_run run) {
    double place = run.number + round(2.0 * j->array_size / 3);
    double index = place - floor(place / j->array_size) * j->array_size;
    return arena_format(a, "%s_%.0f", demo_owner(a, j, (demo_run){.number = run.number - index}).key, index);
}

/* The run that is next when the demo begins does not wait, so that every demo begins with the same queue. */
static double submission_of(const demo_job *j, demo_run run) {
    double at = run.started_at - 60 * (j->letter % 13);
    return at <= demo_began_at() && run.started_at > demo_began_at() ? run.started_at : at;
}

static demo_run run_after(const demo_job *j, double at) {
    demo_run run = demo_run_at(j, at);
    return run.started_at > at ? run : demo_run_at(j, run.ended_at);
}

static listed_job *add_run(reading *r, const demo_job *j, demo_run run, double now) {
    static const char *const failures[] = {"OUT_OF_MEMORY", "FAILED", "TIMEOUT"};
    bool has_ended = run.ended_at <= now;
    listed_job *job =
        add_job(r, demo_owner(&r->memory, j, run), j->type, has_ended ? ending_of(j, run) : WORKLOAD_RUNNING);
    job->submitted_at = known(submission_of(j, run));
    job->started_at = known(run.started_at);
    job->alias = j->array_size ? task_alias(&r->memory, j, run) : NULL;
    job->ended_at = has_ended ? known(run.ended_at) : UNKNOWN;
    for (const demo_node *node = demo_nodes; node->name; node++) {
        int gpus = (int)strlen(node->layout), step = j->has_replicas ? 1 : gpus;
        for (int first = 0; first < gpus; first += step)
            place(&r->memory, job, j, node, first, first + step);
    }
    if (j->is_lingering && !has_ended) {
        job->is_lingering = true;
        job->detail = "Succeeded";
    }
    job->cpu_limit = known(DEMO_CPUS_A_GPU * job->gpus_requested.value);
    if (job->state == WORKLOAD_FAILED)
        job->ending = (job_ending){.reason = j->run_hours < 1
                                                 ? failures[(size_t)fabs(run.number) / 3 % COUNT_OF(failures)]
                                                 : "FAILED",
                                   .exit_code = 1};
    return job;
}

/* A service keeps its id from run to run, so only its present run can be listed. */
static bool has_queue(const demo_job *j) {
    return j->owner.scheduler == SCHEDULER_SLURM || span_ends(span_of(j->type), "Job");
}

/* Capacity learns of a wait only by seeing the job in the queue. */
static void add_waiting_run(reading *r, const demo_job *j, double now) {
    demo_run run = run_after(j, now);
    if (!has_queue(j) || now < submission_of(j, run) || now >= run.started_at)
        return;
    listed_job *job = add_run(r, j, run, now);
    job->state = WORKLOAD_PENDING;
    job->reason = job->scheduler == SCHEDULER_SLURM ? "Resources" : TOO_FEW_GPUS;
    job->is_lingering = false;
    job->detail = NULL;
    job->started_at = UNKNOWN;
    job->wish.gpus_a_node = job->placements.count ? job->placements.items[0].units : 0;
    for (const demo_node *node = demo_nodes; node->name; node++)
        if (strchr(node->layout, j->letter))
            job->wish.model = node->card->name;
    job->placements.count = 0;
}

static void add_runs(reading *r, const demo_job *j, double now) {
    demo_run run = demo_run_at(j, now);
    while (run.started_at <= now && run.ended_at > now - HOUR) {
        add_run(r, j, run, now);
        if (j->hours_dead > 0)
            break;
        run = demo_run_at(j, run.started_at - 1);
    }
}

static void add_quota(reading *r, quota q) {
    q.used = known(0);
    q.cluster = demo_cluster(text_equal(q.kind, "Account") ? SCHEDULER_SLURM : SCHEDULER_KUBERNETES);
    EACH(job, r->jobs)
        EACH(p, (*job)->placements)
            q.used.value += p->holds && !p->mig_profile && strstr(q.group, (*job)->group) ? p->units : 0;
    ARRAY_ADD(&r->memory, r->quotas, q);
}

void demo_list_jobs(reading *r, double now) {
    for (const demo_job *j = demo_jobs; j->letter; j++)
        if (j->type)
            add_runs(r, j, now);
    for (size_t i = 0; i < COUNT_OF(waiting); i++) {
        double submitted_at = demo_began_at() - round(waiting[i].hours_waited * HOUR);
        if (now < submitted_at)
            continue;
        listed_job *job = add_job(r, waiting[i].owner, waiting[i].type, WORKLOAD_PENDING);
        job->partition = job->scheduler == SCHEDULER_SLURM ? "h100" : NULL;
        job->reason = waiting[i].reason;
        job->submitted_at = known(submitted_at);
        job->gpus_requested = known(waiting[i].gpus);
        job->wish.gpus_a_node = fmin(8, waiting[i].gpus);
    }
    for (const demo_job *j = demo_jobs; j->letter; j++)
        add_waiting_run(r, j, now);
    for (size_t i = 0; i < COUNT_OF(quotas); i++)
        add_quota(r, quotas[i]);
}
