#include "api/services.h"

#include <event2/http.h>

#include "base/text.h"
#include "cli/period.h"
#include "hub/options.h"
#include "term/service_card.h"
#include "term/services.h"

static const option options[] = {{.name = "model",
                                  .kind = OPTION_TEXT,
                                  .placeholder = "NAME",
                                  .help = "Show only this model, given by its full name"},
                                 {.name = "by-gpu",
                                  .kind = OPTION_SWITCH,
                                  .help = "With --json or --csv, print one row for each model and GPU type"},
                                 CLUSTER_FILTER,
                                 {0}};

static int ask(client *c, const char *path, asked_period asked, json_t **answer, error *err) {
    AUTO_BUFFER buffer route = {0};
    buffer_add_text(&route, path);
    period_add_parameters(asked, &route);
    if (settings_text(c->settings, "model"))
        client_add_parameter(&route, "model", settings_text(c->settings, "model"));
    client_add_clusters(c->settings, &route);
    return client_ask(c, buffer_text(&route), answer, err);
}

static void add_findings(client *c, const json_t *service, const screen *terminal, buffer *out) {
    AUTO_ARENA arena a = {0};
    AUTO_BUFFER buffer route = {0};
    AUTO_JSON json_t *list = NULL;
    buffer_add_text(&route, "findings");
    client_add_parameter(&route, "workloads", json_get_text(service, "workload"));
    if (client_ask(c, buffer_text(&route), &list, &(error){0}))
        return;
    EACH_JSON(found, json_object_get(list, "items")) {
        buffer_add_char(out, '\n');
        screen_add_paragraph(terminal, YELLOW,
                             arena_format(&a, "%s: %s. %s", text_or(json_get_text(found, "kind"), ""),
                                          text_or(json_get_text(found, "summary"), ""),
                                          text_or(json_get_text(found, "action"), "")),
                             out);
    }
}

static void print(client *c, const json_t *answer, const json_t *prices) {
    AUTO_BUFFER buffer out = {0};
    screen terminal = screen_of(stdout);
    const char *model = json_get_text(answer, "model");
    bool is_list = json_object_get(answer, "items");
    const setting *cluster = settings_next(c->settings, "cluster", NULL);
    bool is_narrowed = settings_text(c->settings, "model") || (cluster && cluster->origin == FROM_FLAG);
    if (is_list && is_narrowed && json_get_number(answer, "total").value == 0) {
        buffer_add_text(&out,
                        "No service matches in this period. Leave out --model and --cluster to see all.\n");
    } else if (is_list) {
        services_write(answer, &terminal, &out);
    } else {
        service_card_write(answer, &terminal, &out);
        add_findings(c, answer, &terminal, &out);
    }
    if (is_list || model)
        services_write_prices(prices, model, &terminal, &out);
    fputs(buffer_text(&out), stdout);
}

static const char *path_of(settings *s) {
    if (!settings_text(s, OPERAND))
        return "services?limit=1000000000";
    AUTO_FREE char *name = memory_checked(evhttp_uriencode(settings_text(s, OPERAND), -1, 0));
    return ARENA_JOIN(&s->memory, "services/", name);
}

static int run(const command *self, settings *s, error *err) {
    AUTO_CLIENT client c = {0};
    AUTO_JSON json_t *answer = NULL;
    AUTO_JSON json_t *prices = NULL;
    asked_period asked = {0};
    bool is_by_gpu = settings_on(s, "by-gpu"), is_data = settings_on(s, "json") || settings_on(s, "csv");
    if (!period_read(s, &asked, err))
        return EXIT_USAGE;
    if (is_by_gpu && settings_text(s, OPERAND)) {
        error_write(err, "--by-gpu covers all services; leave out the name, and filter with --model instead");
        return EXIT_USAGE;
    }
    int status = client_open_ledger(&c, s, asked.when, err);
    if (!status && c.hub.collector && !hub_try_each_source(&c.hub, err)) /* for what there is now */
        return EXIT_FAILED;
    status = status ? status : ask(&c, path_of(s), asked, &answer, err);
    if (!status && (is_by_gpu || !is_data))
        status = ask(&c, "services?by=gpu_model&limit=1000000000", asked, &prices, err);
    if (status)
        return status;
    if (!is_data)
        print(&c, answer, prices);
    else if (is_by_gpu)
        client_print_data(s, service_price_columns(&s->memory), prices);
    else
        client_print_data(s, service_columns(&s->memory), answer);
    return c.hub.collector ? client_report_failures(&c) : EXIT_OK;
}

const command services_command = {
    .name = "services",
    .summary = "Show what each inference service's tokens cost, and how many replicas it needs",
    .options = {period_options, options, output_options, client_options, billing_options},
    .reads_sources = true,
    .run = run,
    .operand = "[NAME]",
    .may_lack_operand = true};
