#include "cli/init_config.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"

/* Ends the line. JSON's quoting is YAML's too. */
static void add_value(buffer *out, const char *text) {
    span value = span_of(text);
    bool is_plain =
        span_only(value, LETTERS DIGITS "._-/=") && !span_is_caseless(value, "null") && text[0] != '-';
    AUTO_JSON json_t *quoted = json_from_text(text);
    if (is_plain)
        buffer_add(out, value);
    else
        json_write(out, quoted, JSON_ENCODE_ANY);
    buffer_add_char(out, '\n');
}

/* Nothing for NULL. */
static void add_key(buffer *out, const char *key, const char *text) {
    if (!text)
        return;
    buffer_format(out, "%s: ", key);
    add_value(out, text);
}

/* `cluster` may be NULL. */
static void add_item(buffer *out, const char *cluster, const char *text) {
    AUTO_ARENA arena a = {0};
    buffer_add_text(out, "  - ");
    add_value(out, cluster ? ARENA_JOIN(&a, cluster, "=", text) : text);
}

static void add_variable_note(buffer *out, const char *name, const char *value) {
    if (!value)
        return;
    buffer_format(out, "# The hub needs this in its environment: %s=", name);
    text_add_printable(out, span_of(value));
    buffer_add_char(out, '\n');
}

static void add_schedulers(const init_plan *plan, buffer *out) {
    if (plan->reads_slurm) {
        buffer_add_text(
            out, "\n# Slurm, through its commands on this machine. The hub scrapes the exporter on each "
                 "GPU node.\n");
        add_variable_note(out, "SLURM_CONF", getenv("SLURM_CONF"));
        buffer_add_text(out, "slurm: true\n");
        add_key(out, "scrape-port", plan->scrape_port);
    }
    if (!plan->contexts.count)
        return;
    buffer_add_text(
        out, "\n# Kubernetes clusters, each as NAME=CONTEXT. The hub finds the exporters' pods by itself.\n");
    add_variable_note(out, "KUBECONFIG", plan->kubeconfig_list);
    buffer_add_text(out, "kube: true\n");
    add_key(out, "kubeconfig", plan->kubeconfig);
    buffer_add_text(out, "kube-context:\n");
    EACH(each, plan->contexts)
        add_item(out, each->cluster, each->context);
}

static void add_hosts_that_are(const init_plan *plan, host_standing standing, const char *comment,
                               buffer *out) {
    EACH(host, plan->hosts) {
        if (host->standing != standing)
            continue;
        if (comment && plan->hosts_cluster)
            buffer_format(out, "  # %s\n", comment);
        comment = NULL;
        add_item(out, standing == HOST_APART ? plan->hosts_cluster : NULL, host->entry);
    }
}

static void add_hosts(const init_plan *plan, buffer *out) {
    AUTO_ARENA arena a = {0};
    if (!plan->hosts.count)
        return;
    buffer_add_text(out, "\n# Machines that the hub reads over SSH. They need only their GPU driver.\n");
    add_key(out, "ssh-config", plan->ssh_config);
    add_key(out, "username", plan->username);
    buffer_add_text(out, "hosts:\n");
    add_hosts_that_are(plan, HOST_APART, "No scheduler has these. The name before = is their cluster.", out);
    add_hosts_that_are(plan, HOST_OF_SCHEDULER, "These are a scheduler's nodes, and are in its cluster.",
                       out);
    add_hosts_that_are(
        plan, HOST_UNSURE,
        arena_format(&a, "It is not known whether a scheduler has these. If none has, write %s=HOST.",
                     text_or(plan->hosts_cluster, "")),
        out);
}

/* A comma or an equals sign would end the model's name, and a price matches words in any case. */
static const char *words_of_model(arena *a, const char *model) {
    AUTO_BUFFER buffer words = {0};
    text_add_printable(&words, span_of(model));
    for (size_t i = 0; i < words.size; i++)
        if (strchr(",=", words.data[i]))
            words.data[i] = ' ';
    return arena_copy(a, buffer_span(&words));
}

static void add_prices(const init_plan *plan, buffer *out) {
    AUTO_ARENA arena a = {0};
    buffer_add_text(
        out, "\n# What one GPU costs for one hour, as MODEL=PRICE. Without a price, a cost is shown as "
             "unknown.\n");
    if (plan->unpriced_models.count)
        buffer_add_text(out,
                        "# To set one, remove the # and put a number, such as 2.50, in place of PRICE.\n");
    buffer_add_text(out, "price:\n");
    EACH(given, plan->prices)
        add_item(out, NULL, *given);
    EACH(model, plan->unpriced_models) {
        buffer_add_text(out, "  #- ");
        add_value(out, ARENA_JOIN(&a, words_of_model(&a, *model), "=PRICE"));
    }
}

void init_config_write(const init_plan *plan, buffer *out) {
    buffer_add_text(
        out, "# The config of a gpusight hub. Each long flag of `gpusight hub --help` is also a key here.\n"
             "# After a change, try it with `gpusight check --config FILE`.\n");
    if (plan->own_cluster) {
        buffer_add_text(
            out, "\n# The name of the main cluster. A machine that is given no other cluster below is in "
                 "this one.\n");
        add_key(out, "cluster", plan->own_cluster);
    }
    if (plan->reads_local)
        buffer_add_text(out, "\n# The GPUs of this machine.\nlocal: true\n");
    add_schedulers(plan, out);
    add_hosts(plan, out);
    add_prices(plan, out);
    buffer_add_text(
        out, "# currency: USD\n"
             "\n# Where the hub keeps its history and its bills.\n"
             "# data: ~/.local/state/gpusight\n"
             "\n# Only this machine can open the dashboard. To let others in, listen on every address and\n"
             "# require a token, which `openssl rand -hex 32 > token` makes.\n"
             "# listen: \":9480\"\n"
             "# token-file: token\n"
             "\n# Where the hub sends alerts. Without one, findings are only shown.\n"
             "# webhook: URL\n"
             "# alertmanager: URL\n");
}
