#include "cli/init_survey.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/address.h"
#include "base/text.h"
#include "base/text_list.h"
#include "cli/init_config.h"
#include "cli/init_names.h"
#include "cli/program.h"
#include "cli/unpriced.h"
#include "fleet/picture/sight.h"
#include "hub/hub.h"
#include "words/count_words.h"

#define MOST_NAMED 8

extern const command check_command;

static option_list list_check_options(arena *a) {
    return command_options(a, &check_command);
}

static invocation call_of_check(arena *a, char *const words[]) {
    return (invocation){.command = &check_command,
                        .called = "gpusight check",
                        .options = list_check_options(a),
                        .list_all_options = list_check_options,
                        .words = words};
}

int init_check(const char *path) {
    AUTO_ARENA arena a = {0};
    char *const words[] = {arena_format(&a, "--config=%s", path), NULL};
    invocation call = call_of_check(&a, words);
    return program_run_command(&call);
}

static bool read_once(hub *h, settings *s, error *err) {
    return hub_open(h, s, HUB_ONCE, err) && hub_try_each_source(h, err);
}

local_gpus init_find_local_gpus(arena *a) {
    static const option no_servers = {.name = "no-find-servers", .kind = OPTION_SWITCH};
    /* With no source in them it reads this machine, whatever GPUSIGHT_* variables there are. */
    AUTO(settings_free) settings s = {0};
    AUTO(hub_close) hub h = {0};
    local_gpus found = {0};
    error err;
    if (!settings_add(&s, &no_servers, "true", FROM_FLAG, "init", &err) || !read_once(&h, &s, &err))
        return (local_gpus){.failure = arena_string(a, err.message)};
    const fleet *f = hub_picture(&h);
    found.count = f->totals.gpus;
    EACH(g, f->gpus)
        text_add_once(a, &found.models, arena_string(a, (*g)->gpu->model));
    EACH(each, f->sources)
        found.failure = arena_string(a, (*each)->error);
    return found;
}

/* NULL unless the host has answered. */
static const fleet_node *node_of_host(arena *a, const fleet *f, const char *entry) {
    address where;
    if (!address_parse(a, span_of(entry), &where, &(error){0}))
        return NULL;
    const char *name = address_format(a, where.host, where.port);
    EACH(node, f->nodes)
        EACH(said, (*node)->sources)
            if (said->source->up && text_equal(said->source->kind, "ssh") &&
                text_equal(said->source->name, name))
                return *node;
    return NULL;
}

/* A scheduler's node that was given another cluster would be counted twice, so a host is set apart only when
 * every scheduler has said which nodes it has. */
static void place_hosts(arena *a, const fleet *f, init_plan *plan) {
    bool knows_all_nodes = true;
    EACH(each, f->sources)
        knows_all_nodes &= !((*each)->offers & OFFERS_JOBS) || (*each)->up;
    EACH(host, plan->hosts) {
        const fleet_node *node = node_of_host(a, f, host->entry);
        if (node && node->listing.scheduler)
            host->standing = HOST_OF_SCHEDULER;
        else if (node && knows_all_nodes)
            host->standing = HOST_APART;
    }
}

static bool has_ssh_source(const fleet_node *node) {
    EACH(said, node->sources)
        if (text_equal(said->source->kind, "ssh"))
            return true;
    return false;
}

static void advise_exporters(const fleet *f, scheduler of, const char *port, buffer *out) {
    AUTO_ARENA arena a = {0};
    string_array nodes = {0};
    EACH(node, f->nodes)
        if ((*node)->listing.scheduler == of && !(*node)->listing.is_count_unsure &&
            !(*node)->has_gpu_source && !has_ssh_source(*node) && sight_of_node(*node).missed)
            ARRAY_ADD(&a, nodes, (*node)->name);
    if (!nodes.count)
        return;
    const char *kind = of == SCHEDULER_SLURM ? "Slurm node" : "Kubernetes node";
    buffer_format(out, "\nNo exporter answers on %s: %s.\n", count_with(&a, (double)nodes.count, kind),
                  text_list(&a, nodes, MOST_NAMED));
    buffer_add_text(out, "The hub will see who holds the GPUs there, but not how well they are used.\n");
    if (of == SCHEDULER_SLURM)
        buffer_format(out,
                      "Copy gpusight-agent to each of these nodes and run it as root, or run dcgm-exporter:\n"
                      "  gpusight-agent%s%s\n"
                      "Where the gpusight package is installed: systemctl enable --now gpusight-agent\n",
                      port ? " --listen :" : "", text_or(port, ""));
    else
        buffer_add_text(
            out, "Turn on dcgm-exporter in NVIDIA's GPU operator, or install gpusight's chart with its "
                 "agent:\n"
                 "  helm install gpusight deploy/helm/gpusight "
                 "--set image.repository=REGISTRY/gpusight,agent.enabled=true\n");
}

/* The draft is read as the hub will read the file, but is never on the disk. */
static bool read_draft(arena *a, const init_plan *plan, settings *s, error *err) {
    AUTO_BUFFER buffer text = {0};
    init_config_write(plan, &text);
    int file = memfd_create("draft", MFD_CLOEXEC);
    char *const words[] = {arena_format(a, "--config=/proc/self/fd/%d", file), NULL};
    invocation call = call_of_check(a, words);
    bool is_written = file >= 0 && write(file, text.data, text.size) == (ssize_t)text.size;
    if (!is_written)
        error_write(err, "cannot keep a draft of the config in memory: %s", strerror(errno));
    bool is_read = is_written && arguments_read(&call, s, err);
    if (file >= 0)
        close(file);
    return is_read;
}

bool init_survey(arena *a, init_plan *plan, buffer *advice, error *err) {
    AUTO(settings_free) settings s = {0};
    AUTO(hub_close) hub h = {0};
    if (!init_name_clusters(a, plan, err) || !read_draft(a, plan, &s, err) || !read_once(&h, &s, err))
        return false;
    const fleet *f = hub_picture(&h);
    place_hosts(a, f, plan);
    plan->unpriced_models = unpriced_models(a, f, h.engine.prices);
    advise_exporters(f, SCHEDULER_SLURM, plan->scrape_port, advice);
    advise_exporters(f, SCHEDULER_KUBERNETES, plan->scrape_port, advice);
    return true;
}
