#include "term/statement.h"
#include "base/text.h"
#include "cli/client.h"
#include "hub/options.h"
#include "term/reconciliation.h"

#define USUAL_JOBS_OF_A_USER 3

static const option options[] = {
    {.name = "month",
     .kind = OPTION_TEXT,
     .placeholder = "MONTH",
     .help = "The month: 2026-03, March or this; by default last month"},
    {.name = "group", .kind = OPTION_TEXT, .placeholder = "NAME", .help = "Include only this group"},
    CLUSTER_FILTER,
    {.name = "by",
     .kind = OPTION_TEXT,
     .placeholder = "WHAT",
     .help = "The level of detail: group, user or job; with --csv the default is group"},
    {.name = "csv", .kind = OPTION_SWITCH, .help = "Print hours and money as CSV"},
    {.name = "html", .kind = OPTION_SWITCH, .help = "Write it as one HTML page, to mail or print"},
    {.name = "focus", .kind = OPTION_SWITCH, .help = "Print CSV in FinOps FOCUS 1.2, for cloud cost tools"},
    {0}};

/* It is not part of the statement, since a closed one never changes. */
static int add_reconciliation(client *c, settings *s, const char *month, const screen *terminal, buffer *out,
                              error *err) {
    AUTO_JSON json_t *report = NULL;
    AUTO_BUFFER buffer route = {0};
    buffer_format(&route, "report?by=group&amounts=true&limit=0&month=%s", month);
    if (settings_text(s, "group"))
        client_add_parameter(&route, "group", settings_text(s, "group"));
    client_add_clusters(s, &route);
    int status = client_ask(c, buffer_text(&route), &report, err);
    reconciliation_write(json_object_get(report, "reconciliation"), terminal, out);
    return status;
}

static int run(const command *self, settings *s, error *err) {
    AUTO_CLIENT client c = {0};
    AUTO_JSON json_t *answer = NULL;
    AUTO_BUFFER buffer route = {0};
    AUTO_BUFFER buffer out = {0};
    period when = {0};
    const char *month = client_read_month(
                   &s->memory, text_or(settings_text(s, "month"), settings_on(s, "demo") ? "this" : "last"),
                   &when, err),
               *format = settings_on(s, "csv")     ? "csv"
                         : settings_on(s, "html")  ? "html"
                         : settings_on(s, "focus") ? "focus"
                                                   : NULL;
    if (!month) {
        error_write_prefix(err, "--month");
        return EXIT_USAGE;
    }
    buffer_format(&route, "statements/%s", month);
    const char *const parameters[][2] = {
        {"format", format}, {"by", settings_text(s, "by")}, {"group", settings_text(s, "group")}};
    for (size_t i = 0; i < COUNT_OF(parameters); i++)
        if (parameters[i][1])
            client_add_parameter(&route, parameters[i][0], parameters[i][1]);
    client_add_clusters(s, &route);
    when.start = calendar_month(calendar_month_of(when.start) - 1).start; /* which it is compared with */
    int status = client_open_ledger(&c, s, when, err);
    if (status || format)
        return status ? status : client_print_file(&c, buffer_text(&route), err);
    status = client_ask(&c, buffer_text(&route), &answer, err);
    if (!status && !client_print_data(s, (column_list){0}, answer)) {
        screen terminal = screen_of(stdout);
        statement_write(answer,
                        settings_text(s, "by") || settings_text(s, "group") ? SIZE_MAX : USUAL_JOBS_OF_A_USER,
                        &terminal, &out);
        status = add_reconciliation(&c, s, month, &terminal, &out, err);
        fputs(buffer_text(&out), stdout);
    }
    return status;
}

const command statement_command = {.name = "statement",
                                   .summary = "Show a month's bill for each group, with its users and jobs",
                                   .options = {options, output_options, client_options, billing_options},
                                   .reads_sources = true,
                                   .run = run};
