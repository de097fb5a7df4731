#include "source/demo/script.h"

#include <math.h>

#include "base/text.h"

/* How far each job's present run had come when the demo began. */
#define PART_DONE 0.6

static const demo_card h100 = {"NVIDIA H100 80GB HBM3", 81559, 70, 700, 1980},
                       a100 = {"NVIDIA A100-SXM4-80GB", 81920, 62, 400, 1410},
                       l40s = {"NVIDIA L40S", 46068, 33, 350, 2520},
                       rtx = {"NVIDIA GeForce RTX 4090", 24564, 18, 450, 2610},
                       mi210 = {"AMD Instinct MI210", 65520, 41, 300, 1700};

const demo_node demo_nodes[] = {
    {"demo-h100-01", &h100, "aaaaaaaa", SCHEDULER_SLURM, "h100"},
    {"demo-h100-02", &h100, "aaaaaaaa", SCHEDULER_SLURM, "h100", .driver = "570.172.08"},
    {"demo-h100-03", &h100, "bbbbdd..", SCHEDULER_SLURM, "h100"},
    {"demo-h100-04", &h100, "bb.!s...", SCHEDULER_SLURM, "h100"},
    {"demo-h100-05", &h100, "........", SCHEDULER_SLURM, "h100", 3},
    {"demo-a100-01", &a100, "cccct..?", SCHEDULER_SLURM, "a100"},
    {"demo-a100-02", &a100, "eeeempp.", SCHEDULER_KUBERNETES},
    {"demo-a100-03", &a100, "ppgl....", SCHEDULER_KUBERNETES},
    {"demo-l40s-01", &l40s, "ffi.", SCHEDULER_KUBERNETES},
    {"demo-lab-01", &rtx, "jk"},
    {"demo-lab-02", &mi210, "q."},
    {0}};

const demo_slice demo_slices[] = {{"3g.40gb", 40192, 3.0 / 7, 'h'},
                                  {"2g.20gb", 19968, 2.0 / 7, 'n'},
                                  {"1g.10gb", 9728, 1.0 / 7, '.'},
                                  {"1g.10gb", 9728, 1.0 / 7, '.'},
                                  {0}};

const demo_job demo_jobs[] = {
    {'a', {SCHEDULER_SLURM, "41", "llm-pretrain", "nlp1", "language"}, "job", "python", 0.97, 0.92, 46},
    {'b', {SCHEDULER_SLURM, "42", "diffusion-sweep", "vision2", "vision"}, "job", "python", 0.81, 0.64, 11},
    {'c',
     {SCHEDULER_SLURM, "43", "fold-batch", "bio1", "biology"},
     "job",
     "colabfold",
     0.38,
     0.35,
     5,
     .habit = RUNS_STARVED},
    {'t',
     {SCHEDULER_SLURM, "48", "rl-rollout", "bio1", "biology"},
     "job",
     "python",
     0.99,
     0.3,
     14,
     .habit = RUNS_THIN},
    {'l',
     {SCHEDULER_KUBERNETES, "caption", .group = "research"},
     "Job",
     "python",
     0.85,
     0.95,
     9,
     .habit = RUNS_LEAKING},
    {'d', {SCHEDULER_SLURM, "44", "interactive", "nlp3", "language"}, "job", "ipython", 0, 0.48, 19},
    {'s', {SCHEDULER_SLURM, "45", "lr-search", "vision2", "vision"}, "job", "python", 0.74, 0.3, 1.0 / 3},
    {'!', {SCHEDULER_SLURM, "46", "tokenizer-eval", "nlp1", "language"}, "job", "python", 0.88, 0.7, 9, 0.5},
    {'e', {SCHEDULER_KUBERNETES, "chat-serve", .group = "inference"}, "Deployment", "vllm", 0.56, 0.9, 400},
    {'f',
     {SCHEDULER_KUBERNETES, "embed-serve", .group = "inference"},
     "Deployment",
     "tritonserver",
     0.27,
     0.42,
     400},
    {'g', {SCHEDULER_KUBERNETES, "notebook-7", .group = "research"}, "StatefulSet", "python", 0, 0.55, 120},
    {'h', {SCHEDULER_KUBERNETES, "rerank", .group = "inference"}, "Deployment", "python", 0.66, 0.7, 400},
    {'n', {SCHEDULER_KUBERNETES, "notebook-9", .group = "research"}, "StatefulSet", "python", 0.31, 0.4, 400},
    {'p', {SCHEDULER_KUBERNETES, "finetune", .group = "research"}, "PyTorchJob", "python", 0.86, 0.8, 1},
    {'i', {SCHEDULER_CONTAINER, "render-farm", .user = "root"}, NULL, "blender", 0.9, 0.4, 8},
    {'j', {SCHEDULER_GENV, "2201", "thesis", "student4"}, NULL, "python", 0.72, 0.58, 30},
    {'k', {SCHEDULER_PROCESS, "5150", "jupyter", "student9"}, NULL, "python", 0, 0.83, 70},
    {'q', {SCHEDULER_PROCESS, "6020", "segment", "student4"}, NULL, "python", 0.64, 0.5, 1},
    {0}};

double demo_began_at(void) {
    static double began_at;
    began_at = began_at != 0 ? began_at : floor(clock_now().at);
    return began_at;
}

const demo_job *demo_job_of(char letter) {
    for (const demo_job *j = demo_jobs; j->letter; j++)
        if (j->letter == letter)
            return j;
    return NULL;
}

demo_run demo_run_at(const demo_job *j, double at) {
    double seconds = round(j->run_hours * HOUR);
    double first =
        demo_began_at() - round(j->hours_dead > 0 ? j->hours_dead * HOUR + seconds : PART_DONE * seconds);
    double number = j->hours_dead > 0 ? 0 : floor((at - first) / seconds);
    return (demo_run){number, first + number * seconds, first + (number + 1) * seconds};
}

owner demo_owner(arena *a, const demo_job *j, demo_run run) {
    owner o = j->owner;
    o.started_at = known(run.started_at);
    if (o.scheduler == SCHEDULER_SLURM || span_ends(span_of(j->type), "Job"))
        o.key =
            arena_format(a, "%s%s%03.0f", o.key, o.scheduler == SCHEDULER_SLURM ? "" : "-", run.number + 600);
    return o;
}

const char *demo_pod_name(arena *a, const char *job_name, const demo_node *node) {
    return arena_format(a, "%s-%td", job_name, node - demo_nodes);
}

const char *demo_cluster(scheduler s) {
    return s == SCHEDULER_SLURM ? "training" : s == SCHEDULER_KUBERNETES ? "platform" : "lab";
}
