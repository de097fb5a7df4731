#include "cli/init_names.h"

#include <unistd.h>

#include "base/child.h"
#include "base/loop.h"
#include "base/text.h"
#include "base/text_list.h"
#include "model/cluster_name.h"
#include "source/slurm/shell.h"

#define PATIENCE_SECONDS 15
/* Under the limit of a cluster's name, with room for a number. */
#define LONGEST_NAME_BYTES 56

typedef struct {
    arena *memory;
    const char *name;
    bool is_done;
} slurm_name;

static void on_slurm_config(void *context, command_result result) {
    slurm_name *asked = context;
    asked->is_done = true;
    if (result.status != 0)
        return;
    for (span rest = buffer_span(result.output), line, key; span_next(&rest, '\n', &line);)
        if (span_next(&line, '=', &key) && span_is(span_trim(key), "ClusterName"))
            asked->name = arena_text(asked->memory, span_trim(line));
}

/* `*name` is NULL if Slurm does not answer. */
static bool ask_slurm_name(arena *a, const char **name, error *err) {
    AUTO(loop_close) loop waiting = {0};
    const target here = {.name = "slurm"};
    slurm_name asked = {.memory = a};
    loop_open(&waiting);
    slurm_shell *shell = shell_new(waiting.events, &here);
    shell_run(shell, "scontrol show config", PATIENCE_SECONDS, on_slurm_config, &asked);
    while (!asked.is_done && !waiting.interrupted)
        event_base_loop(waiting.events, EVLOOP_ONCE);
    shell_free(shell);
    child_finish_all();
    *name = asked.name;
    return !waiting.interrupted || error_set(err, "interrupted before Slurm had answered");
}

/* As near to `wanted` as a name may be, and unlike those that are taken. */
static const char *take_name(arena *a, string_array *taken, span wanted) {
    span plain = span_of(text_or(cluster_name_from(a, wanted), "cluster"));
    plain.size = plain.size < LONGEST_NAME_BYTES ? plain.size : LONGEST_NAME_BYTES;
    const char *stem = arena_copy(a, plain), *name = stem;
    for (size_t number = 2; text_is_among(*taken, name); number++)
        name = arena_format(a, "%s-%zu", stem, number);
    ARRAY_ADD(a, *taken, name);
    return name;
}

bool init_name_clusters(arena *a, init_plan *plan, error *err) {
    string_array taken = {0};
    const char *of_slurm = NULL;
    char machine[256] = "";
    gethostname(machine, sizeof machine - 1);
    if (plan->reads_slurm && !ask_slurm_name(a, &of_slurm, err))
        return false;
    if (plan->reads_slurm)
        plan->own_cluster = take_name(a, &taken, span_of(text_or(of_slurm, "slurm")));
    else if (plan->reads_local && plan->contexts.count)
        plan->own_cluster = take_name(a, &taken, span_before_first(span_of(machine), "."));
    /* A context is often an ARN, or USER@CLUSTER. */
    EACH(each, plan->contexts)
        each->cluster = take_name(a, &taken, span_after_last(span_of(each->context), "/@"));
    if (!plan->own_cluster && plan->contexts.count)
        plan->own_cluster = plan->contexts.items[0].cluster;
    if (plan->own_cluster)
        plan->hosts_cluster = take_name(a, &taken, span_of("ssh"));
    return true;
}
