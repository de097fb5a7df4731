/* The commands that print one of the API's lists. */
#include "base/log.h"
#include "base/text.h"
#include "cli/job_name.h"
#include "cli/trouble.h"
#include "hub/hub.h"
#include "hub/options.h"
#include <math.h>

#define FILTER(flag, text)                                                                                   \
    { .name = (flag), .kind = OPTION_TEXT, .placeholder = "NAME", .help = (text), .repeats = true }
#define BY_NODE FILTER("node", "Show only what is on this node")
#define BY_REMEDY FILTER("remedy", "Show only those with this remedy, such as reboot")
#define NO_LIMIT "1000000000"
#define BY_USER FILTER("user", "Show only entries of this user")

static const option node_filters[] = {
    CLUSTER_FILTER, FILTER("status", "Show only nodes with this status: up or down"), {0}};
static const option gpu_filters[] = {
    CLUSTER_FILTER,
    BY_NODE,
    FILTER("state", "Show only GPUs in this state: busy, idle, free, unavailable or unknown"),
    {0}};
static const option process_filters[] = {CLUSTER_FILTER, BY_NODE, BY_USER, {0}};
static const option job_filters[] = {
    CLUSTER_FILTER,
    BY_NODE,
    BY_USER,
    FILTER("name", "Show only jobs with exactly this name"),
    FILTER("sweep", "Show each task of this sweep, by its id, number or name"),
    FILTER("group", "Show only entries of this group (a namespace or an account)"),
    FILTER("state", "Show only jobs in this state, such as running"),
    FILTER("account", "The same as --group"),
    FILTER("namespace", "Show only jobs in this namespace"),
    FILTER("partition", "Show only jobs in this Slurm partition"),
    FILTER("type", "Show only jobs of this type, such as PyTorchJob"),
    FILTER("cause", "Show only jobs that ended for this cause, such as hardware"),
    {.name = "since",
     .kind = OPTION_TEXT,
     .placeholder = "WHEN",
     .help = "Show the jobs that ran since this date, or in this recent period, such as 7d"},
    {0}};
static const option quota_filters[] = {
    CLUSTER_FILTER,
    FILTER("group", "Show only entries of this group (a namespace or an account)"),
    FILTER("resource", "Show only this resource, such as nvidia.com/gpu"),
    {0}};
static const option finding_filters[] = {
    CLUSTER_FILTER,
    BY_NODE,
    BY_USER,
    FILTER("kind", "Show only this kind, such as xid"),
    FILTER("severity", "Show only this severity: critical, warning or info"),
    BY_REMEDY,
    FILTER("incident", "Show only the findings of the incident with this id"),
    FILTER("group", "Show only entries of this group"),
    FILTER("state", "Write closed to show the closed ones, or all to show both open and closed"),
    {.name = "since",
     .kind = OPTION_TEXT,
     .placeholder = "WHEN",
     .help = "Show those that were open at any time since this date, or in this recent period, such as 7d"},
    {0}};
static const option incident_filters[] = {
    CLUSTER_FILTER,
    BY_NODE,
    FILTER("severity", "Show only this severity: critical, warning or info"),
    BY_REMEDY,
    FILTER("place", "Show only those with a node in this place, such as a switch"),
    FILTER("state", "Write closed to show the closed ones, or all to show both open and closed"),
    {.name = "since",
     .kind = OPTION_TEXT,
     .placeholder = "WHEN",
     .help = "Show those that were open at any time since this date, or in this recent period, such as 7d"},
    {0}};
static const option event_filters[] = {
    CLUSTER_FILTER,
    BY_NODE,
    FILTER("gpu", "Show only the events of the GPU with this UUID"),
    FILTER("workload", "Show only the events of this job, and of its nodes while it ran"),
    FILTER("kind", "Show only this kind, such as rebooted"),
    {.name = "since",
     .kind = OPTION_TEXT,
     .placeholder = "WHEN",
     .help = "Start at this date, or this long ago; by default the last 7d"},
    {0}};
static const option reliability_filters[] = {
    CLUSTER_FILTER,
    {.name = "by",
     .kind = OPTION_TEXT,
     .placeholder = "WHAT",
     .help = "Sum by node, gpu, model, cluster or place; by default by node"},
    {.name = "since",
     .kind = OPTION_TEXT,
     .placeholder = "WHEN",
     .help = "Start at this date, or this long ago; by default the last 30d"},
    {0}};
static const option audit_filters[] = {BY_USER,
                                       FILTER("action", "Show only this action, such as create_token"),
                                       {.name = "since",
                                        .kind = OPTION_TEXT,
                                        .placeholder = "WHEN",
                                        .help = "Start at this date, or this long ago, such as 7d"},
                                       {0}};
static const option source_filters[] = {
    CLUSTER_FILTER, FILTER("kind", "Show only sources of this kind, such as ssh"), {0}};

static const option folding[] = {{.name = "unfold",
                                  .kind = OPTION_SWITCH,
                                  .help = "Give each task of a sweep its own row, as --json and --csv do"},
                                 {0}};
static const option paging[] = {
    {.name = "sort",
     .kind = OPTION_TEXT,
     .placeholder = "FIELD",
     .help = "Sort by this field of --json; -FIELD puts the largest first"},
    {.name = "limit", .kind = OPTION_COUNT, .placeholder = "N", .help = "Show at most this many rows"},
    {0}};

static const char *field_of(const command *self, const char *flag) {
    if (text_equal(flag, "node") && text_equal(self->subject, "incidents"))
        return "nodes";
    if (text_equal(flag, "place"))
        return "places";
    return text_equal(flag, "account") ? "group" : flag;
}

static bool folds_sweeps(const command *self, const settings *s) {
    return text_equal(self->subject, "workloads") && !settings_on(s, "unfold") && !settings_on(s, "json") &&
           !settings_on(s, "csv") && !settings_text(s, "sweep");
}

static void write_route(const command *self, const settings *s, const char *limit, buffer *route) {
    buffer_add_text(route, self->subject);
    client_add_parameter(route, "limit", text_or(limit, NO_LIMIT));
    if (settings_text(s, "sort"))
        client_add_parameter(route, "sort", settings_text(s, "sort"));
    else if (text_equal(self->subject, "workloads") && settings_text(s, "sweep"))
        client_add_parameter(route, "sort", "alias");
    if (text_equal(self->subject, "workloads") && settings_text(s, "sweep") && !settings_text(s, "since"))
        client_add_parameter(route, "from", "0");
    if (folds_sweeps(self, s))
        client_add_parameter(route, "fold", "true");
    client_add_clusters(s, route);
    for (const option *filter = self->options[0]; filter->name; filter++)
        for (const setting *value = NULL; !text_equal(filter->name, "cluster") &&
                                          !text_equal(filter->name, "sweep") &&
                                          (value = settings_next(s, filter->name, value));)
            client_add_parameter(route, field_of(self, filter->name), value->text);
}

/* The past is played from a Prometheus where no hub has it. */
static int open_for(const command *self, client *c, settings *s, error *err) {
    const char *usual = text_equal(self->subject, "events")        ? "7d"
                        : text_equal(self->subject, "reliability") ? "30d"
                                                                   : NULL,
               *since = text_or(settings_text(s, "since"), usual);
    period when;
    if (!since || !(settings_text(s, "prometheus") || settings_on(s, "demo")))
        return client_open(c, s, err);
    if (!dates_parse(since, clock_now().at, &when, err)) {
        error_prefix(err, "--since");
        return EXIT_USAGE;
    }
    return client_open_ledger(c, s, (period){when.start, INFINITY}, err);
}

static int add_sweep(client *c, const char *typed, buffer *route, error *err) {
    AUTO_JSON json_t *card = NULL;
    AUTO_JSON json_t *array = NULL;
    int status = job_name_ask(c, typed, &card, &array, err);
    if (status)
        return status;
    const char *id = array ? json_get_text(array, "id") : json_get_text(card, "sweep");
    if (!id) {
        error_write(err, "%s is not a sweep; `gpusight job %s` shows it", typed, typed);
        return EXIT_USAGE;
    }
    client_add_parameter(route, "sweep", id);
    return EXIT_OK;
}

static int ask_for_list(const command *self, client *c, const char *limit, json_t **list, error *err) {
    AUTO_BUFFER buffer route = {0};
    write_route(self, c->settings, limit, &route);
    int status = EXIT_OK;
    if (text_equal(self->subject, "workloads"))
        for (const setting *typed = NULL; !status && (typed = settings_next(c->settings, "sweep", typed));)
            status = add_sweep(c, typed->text, &route, err);
    return status ? status : client_ask(c, buffer_text(&route), list, err);
}

static void explain_no_name(const settings *s) {
    fputs("--name matches a whole name exactly.", stdout);
    puts(settings_text(s, "since") || settings_text(s, "sweep")
             ? ""
             : " For jobs that ended over an hour ago, add --since 7d.");
}

/* "No incidents." is for one who can tell. */
static int print_list(const command *self, client *c, bool can_tell, json_t **list, error *err) {
    bool is_data = settings_on(c->settings, "json") || settings_on(c->settings, "csv");
    int status = ask_for_list(self, c, settings_text(c->settings, "limit"), list, err);
    if (!status && c->hub.collector && !text_equal(self->subject, "sources"))
        status = client_report_failures(c);
    if (*list && (can_tell || is_data || json_get_number(*list, "total").value > 0))
        client_print_list(c->settings, self->subject, *list);
    if (*list && !is_data && text_equal(self->subject, "workloads") && settings_text(c->settings, "name") &&
        json_get_number(*list, "total").value == 0)
        explain_no_name(c->settings);
    return status;
}

static int run(const command *self, settings *s, error *err) {
    AUTO_CLIENT client c = {.settings = s};
    AUTO_JSON json_t *list = NULL;
    int status = self->reads_sources           ? open_for(self, &c, s, err)
                 : client_check_output(s, err) ? EXIT_OK
                                               : EXIT_USAGE;
    return status ? status : print_list(self, &c, true, &list, err);
}

static int run_and_judge(const command *self, settings *s, error *err) {
    if (!settings_on(s, "exit-code"))
        return run(self, s, err);
    AUTO_CLIENT client c = {.settings = s};
    AUTO_JSON json_t *shown = NULL;
    AUTO_JSON json_t *whole = NULL;
    int status = open_for(self, &c, s, err);
    /* Asked before the list, or a first reading could come between the two. */
    bool can_tell = !status && trouble_can_be_seen(&c, err);
    status = status ? status : print_list(self, &c, can_tell, &shown, err);
    if (!status && settings_text(s, "limit"))
        status = ask_for_list(self, &c, NULL, &whole, err);
    if (status == EXIT_USAGE)
        return status;
    if (status || !can_tell)
        return EXIT_CANNOT_TELL;
    return trouble_is_in(whole ? whole : shown) ? EXIT_FAILED : EXIT_OK;
}

#define LISTING(word, text, filters, resource)                                                               \
    {                                                                                                        \
        .name = (word), .summary = (text), .options = {filters, paging, output_options, client_options},     \
        .reads_sources = true, .run = run, .subject = (resource)                                             \
    }

const command nodes_command = LISTING("nodes", "List the nodes", node_filters, "nodes");
const command gpus_command = LISTING("gpus", "List every GPU and who holds it", gpu_filters, "gpus");
const command processes_command =
    LISTING("processes", "List the processes on GPUs", process_filters, "processes");
const command jobs_command = {
    .name = "jobs",
    .summary = "List the jobs, pods, containers and programs that hold GPUs",
    .options = {job_filters, folding, paging, output_options, client_options},
    .reads_sources = true,
    .run = run,
    .subject = "workloads",
    .if_extra =
        "to see one job, write `gpusight job ID`; to filter the list, use a flag such as --user or --node"};
const command sources_command =
    LISTING("sources", "List the data sources, with the cause of each failure", source_filters, "sources");
const command quotas_command =
    LISTING("quotas", "List the quotas, and how much of each is used", quota_filters, "quotas");
const command events_command =
    LISTING("events", "List events on nodes and GPUs, newest first", event_filters, "events");
const command reliability_command =
    LISTING("reliability", "List the nodes or GPUs that fail, and what that has cost", reliability_filters,
            "reliability");
const command findings_command = {
    .name = "findings",
    .summary = "List hardware problems and wasted GPUs, and what to do about each",
    .options = {finding_filters, trouble_options, paging, output_options, client_options, finding_options},
    .reads_sources = true,
    .run = run_and_judge,
    .subject = "findings"};
const command incidents_command = {
    .name = "incidents",
    .summary = "List incidents: related findings grouped by cause, with where it is and how to fix it",
    .options = {incident_filters, trouble_options, paging, output_options, client_options, finding_options},
    .reads_sources = true,
    .run = run_and_judge,
    .subject = "incidents"};
const command audit_command = {.name = "audit",
                               .summary = "List who changed what, the newest first",
                               .options = {audit_filters, paging, output_options, client_options},
                               .run = run,
                               .subject = "audit"};
