#include <math.h>

#include "api/report.h"
#include "api/request.h"
#include "base/dates.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/period.h"
#include "hub/options.h"
#include "term/report.h"

static const option options[] = {
    {.name = "by",
     .kind = OPTION_TEXT,
     .placeholder = "WHAT",
     .help = "Sum by user, group, workload, node, model, partition, cluster or day; by default by user, or "
             "by group if no user is known"},
    {.name = "user", .kind = OPTION_TEXT, .placeholder = "NAME", .help = "Count only this user's GPU time"},
    {.name = "group", .kind = OPTION_TEXT, .placeholder = "NAME", .help = "Count only this group's GPU time"},
    CLUSTER_FILTER,
    {.name = "html", .kind = OPTION_SWITCH, .help = "Write it as one HTML page, to mail or print"},
    {0}};

static const char *route_of(arena *a, const settings *s, const char *by, asked_period asked) {
    AUTO_BUFFER buffer route = {0};
    buffer_add_text(&route, settings_on(s, "html") ? "report?format=html" : "report?limit=1000000000");
    if (!settings_on(s, "html") && !settings_on(s, "json"))
        buffer_add_text(&route, "&amounts=true");
    period_add_parameters(asked, &route);
    const char *const parameters[][2] = {
        {"by", by}, {"user", settings_text(s, "user")}, {"group", settings_text(s, "group")}};
    for (size_t i = 0; i < COUNT_OF(parameters); i++)
        if (parameters[i][1])
            client_add_parameter(&route, parameters[i][0], parameters[i][1]);
    client_add_clusters(s, &route);
    return arena_copy(a, buffer_span(&route));
}

static int ask(client *c, settings *s, const char *by, asked_period asked, json_t **answer, error *err) {
    json_decref(*answer);
    *answer = NULL;
    return client_ask(c, route_of(&s->memory, s, by, asked), answer, err);
}

/* A report that was played from a Prometheus is all that its reader gets, so it has the period's faults too.
 */
static int add_faults(client *c, period when, json_t *report, error *err) {
    static const char *const routes[][2] = {{"reliability", ""}, {"findings", "&state=all"}};
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        AUTO_BUFFER buffer route = {0};
        AUTO_JSON json_t *list = NULL;
        buffer_format(&route, "%s?limit=1000000000&from=%.3f%s", routes[i][0], fmax(0, when.start),
                      routes[i][1]);
        if (isfinite(when.end))
            buffer_format(&route, "&to=%.3f", when.end);
        client_add_clusters(c->settings, &route);
        int status = client_ask(c, buffer_text(&route), &list, err);
        if (status)
            return status;
        json_object_set(report, routes[i][0], json_object_get(list, "items"));
        if (text_equal(routes[i][0], "reliability"))
            json_object_set(report, "fault_totals", json_object_get(list, "totals"));
    }
    return EXIT_OK;
}

static int run(const command *self, settings *s, error *err) {
    AUTO_CLIENT client c = {0};
    AUTO_JSON json_t *answer = NULL;
    AUTO_BUFFER buffer out = {0};
    asked_period asked = {0};
    if (!period_read(s, &asked, err))
        return EXIT_USAGE;
    period when = asked.when;
    /* The page compares with the period before. */
    if (settings_on(s, "html"))
        when.start =
            calendar_period_before((period){.start = when.start, .end = fmin(when.end, clock_now().at)})
                .start;
    int status = client_open_ledger(&c, s, when, err);
    if (!status && settings_on(s, "html"))
        return client_print_file(&c, route_of(&s->memory, s, NULL, asked), err);
    status = status ? status : ask(&c, s, settings_text(s, "by"), asked, &answer, err);
    const json_t *items = json_object_get(answer, "items");
    if (!status && !settings_text(s, "by") && json_array_size(items) == 1 &&
        text_equal(json_get_text(json_array_get(items, 0), "key"), "(no user)"))
        status = ask(&c, s, "group", asked, &answer, err);
    if (!status && c.hub.view.store && settings_text(s, "prometheus"))
        status = add_faults(&c, when, answer, err);
    if (status)
        return status;
    if (json_get_text(answer, "warning"))
        log_line("warning: %s", json_get_text(answer, "warning"));
    if (!client_print_data(s, report_columns_with_amount(&s->memory), answer)) {
        screen terminal = screen_of(stdout);
        report_write(answer, &terminal, &out);
        report_write_faults(answer, &terminal, &out);
        fputs(buffer_text(&out), stdout);
    }
    return EXIT_OK;
}

const command report_command = {
    .name = "report",
    .summary = "Show how much GPU time each user or group used and wasted, and what it cost",
    .options = {options, period_options, output_options, client_options, billing_options},
    .reads_sources = true,
    .run = run};
