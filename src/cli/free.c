#include <unistd.h>

#include "api/free.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/client.h"
#include "model/gpu.h"
#include "term/free.h"
#include "term/views.h"

#define PAUSE_SECONDS 2

static const option options[] = {
    {.name = "gpus",
     .kind = OPTION_COUNT,
     .placeholder = "N",
     .help = "Find this many free GPUs on one node",
     .fallback = "1"},
    {.name = "nodes",
     .kind = OPTION_COUNT,
     .placeholder = "N",
     .help = "Find --gpus on each of this many nodes, as close together in the network as possible"},
    {.name = "memory",
     .kind = OPTION_SIZE,
     .placeholder = "SIZE",
     .help = "Find GPUs that each have this much free memory, such as 40G"},
    {.name = "model",
     .kind = OPTION_TEXT,
     .placeholder = "WORDS",
     .help = "Find GPUs of this model, such as H100"},
    CLUSTER_FILTER,
    {.name = "env",
     .kind = OPTION_SWITCH,
     .help = "Print a CUDA_VISIBLE_DEVICES line for this machine's free GPUs, to use with the shell's eval"},
    {.name = "wait", .kind = OPTION_SWITCH, .help = "Wait until matching GPUs are free"},
    {0}};

static const char *route_of(settings *s, bool reads_sources) {
    AUTO_BUFFER buffer route = {0};
    char host[256] = "localhost";
    gethostname(host, sizeof host - 1);
    buffer_format(&route, "free?limit=1000000000&gpus=%.0f&memory_bytes=%.0f", settings_number(s, "gpus"),
                  settings_number(s, "memory"));
    if (settings_text(s, "nodes"))
        buffer_format(&route, "&nodes=%.0f", settings_number(s, "nodes"));
    if (settings_text(s, "model"))
        client_add_parameter(&route, "model", settings_text(s, "model"));
    if (settings_on(s, "env"))
        client_add_parameter(&route, "node", host);
    if (settings_on(s, "env") && reads_sources)
        client_add_parameter(&route, "node", "localhost");
    client_add_clusters(s, &route);
    return arena_copy(&s->memory, buffer_span(&route));
}

/* False if it was interrupted. */
static bool let_time_pass(client *c) {
    if (!c->hub.collector)
        return sleep(PAUSE_SECONDS) == 0;
    event_base_loopexit(c->hub.loop.events, &(struct timeval){.tv_sec = PAUSE_SECONDS});
    event_base_dispatch(c->hub.loop.events);
    hub_tick(&c->hub);
    return !c->hub.loop.interrupted;
}

static int ask_until_it_fits(client *c, settings *s, json_t **answer, error *err) {
    const char *route = route_of(s, c->hub.collector);
    int status = client_ask(c, route, answer, err);
    if (status || !settings_on(s, "wait") || json_get_number(*answer, "total").value > 0)
        return status;
    log_line("nothing fits yet; waiting");
    /* A hub that is restarted meanwhile is waited for too. */
    while (json_get_number(*answer, "total").value == 0) {
        json_decref(*answer);
        *answer = NULL;
        if (!let_time_pass(c) ||
            (client_ask(c, route, answer, err) && text_equal(err->message, "interrupted"))) {
            error_write(err, "interrupted");
            return EXIT_FAILED;
        }
    }
    return EXIT_OK;
}

/* What it prints is run by a shell, and comes from a node. */
static bool print_variable(const json_t *offer, double gpus, error *err) {
    AUTO_BUFFER buffer list = {0};
    const json_t *uuids = json_object_get(offer, "uuids");
    bool is_safe = (double)json_array_size(uuids) == gpus;
    if (json_get_text(offer, "scheduler"))
        return error_set(err, "this machine's GPUs are given out by %s; ask it with %s",
                         json_get_text(offer, "scheduler"),
                         text_or(json_get_text(offer, "ask_for"), "a job"));
    /* ROCm takes no UUID of this form, and numbers partitions in its own way. */
    bool is_amd = text_equal(json_get_text(offer, "vendor"), VENDOR_AMD);
    if (is_amd && json_get_text(offer, "mig_profile"))
        return error_set(err, "the free GPUs are partitions, which --env cannot name; see `gpusight gpus`");
    EACH_JSON(index, is_amd ? json_object_get(offer, "indexes") : NULL)
        buffer_format(&list, "%s%.0f", index_at ? "," : "", json_number_value(index));
    EACH_JSON(uuid, is_amd ? NULL : uuids) {
        is_safe &= span_only(span_of(json_string_value(uuid)), LETTERS DIGITS "-_/.");
        buffer_format(&list, "%s%s", uuid_at ? "," : "", text_or(json_string_value(uuid), ""));
    }
    if (is_safe)
        printf("export %s=%s\n", is_amd ? "ROCR_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES",
               buffer_text(&list));
    return is_safe ||
           error_set(
               err, "the free GPUs have no UUIDs that CUDA accepts; read this machine directly with --local");
}

static int open_client(client *c, settings *s, error *err) {
    bool names_a_hub = settings_next(s, "hub", NULL)->origin > FROM_DEFAULT || settings_text(s, "config");
    if (settings_on(s, "env") && (settings_on(s, "json") || settings_on(s, "csv"))) {
        error_write(err, "--env prints a variable; leave out --json and --csv");
        return EXIT_USAGE;
    }
    if (settings_on(s, "env") && settings_number(s, "nodes") > 1) {
        error_write(err, "--env works only for this machine; leave out --nodes");
        return EXIT_USAGE;
    }
    static const option local = {.name = "local", .kind = OPTION_SWITCH, .names_source = true};
    if (settings_on(s, "env") && !names_a_hub && hub_source_origin(s) < 0 && !client_finds_hub(s))
        settings_add(s, &local, "true", FROM_FLAG, "--env", err);
    c->keeps_reading = settings_on(s, "wait");
    return client_open(c, s, err);
}

static int run(const command *self, settings *s, error *err) {
    AUTO_CLIENT client c = {0};
    AUTO_JSON json_t *answer = NULL;
    AUTO_BUFFER buffer out = {0};
    int status = open_client(&c, s, err);
    if (status || (status = ask_until_it_fits(&c, s, &answer, err)))
        return status;
    const json_t *first = json_array_get(json_object_get(answer, "items"), 0);
    FILE *stream = settings_on(s, "env") ? stderr : stdout;
    screen terminal = screen_of(stream);
    if (c.hub.collector)
        client_report_failures(&c);
    if (first && settings_on(s, "env"))
        return print_variable(first, settings_number(s, "gpus"), err) ? EXIT_OK : EXIT_FAILED;
    if (!client_print_data(s, free_columns(&s->memory), answer)) {
        view_write_demo_notice(answer, &terminal, &out);
        buffer_add_text(&out, settings_on(s, "env") ? "On this machine: " : "");
        free_write(answer, &terminal, &out);
        fputs(buffer_text(&out), stream);
    } else if (!first && json_text_at(answer, "together.summary")) {
        log_line("%s", json_text_at(answer, "together.summary"));
    } else if (json_get_text(answer, "reason")) {
        log_line("%s", json_get_text(answer, "reason"));
    }
    return first ? EXIT_OK : EXIT_FAILED;
}

const command free_command = {.name = "free",
                              .summary = "Find free GPUs that you can use now",
                              .options = {options, output_options, client_options},
                              .reads_sources = true,
                              .run = run};
