#include "base/log.h"
#include "base/text.h"
#include "cli/client.h"
#include "hub/options.h"

static const option options[] = {{.name = "month",
                                  .kind = OPTION_TEXT,
                                  .placeholder = "MONTH",
                                  .help = "The month: 2026-03, March or last; by default this month"},
                                 CLUSTER_FILTER,
                                 {0}};

static int run(const command *self, settings *s, error *err) {
    AUTO_CLIENT client c = {0};
    AUTO_JSON json_t *answer = NULL;
    AUTO_BUFFER buffer route = {0};
    period when = {0};
    const char *month = client_read_month(&s->memory, text_or(settings_text(s, "month"), "this"), &when, err);
    if (!month) {
        error_write_prefix(err, "--month");
        return EXIT_USAGE;
    }
    buffer_format(&route, "budgets?limit=1000000000&month=%s", month);
    client_add_clusters(s, &route);
    when.start -= WEEK_SECONDS; /* for the forecast's rate */
    int status = client_open_ledger(&c, s, when, err);
    status = status ? status : client_ask(&c, buffer_text(&route), &answer, err);
    if (!status)
        client_print_list(s, "budgets", answer);
    if (json_get_text(answer, "warning"))
        log_line("warning: %s", json_get_text(answer, "warning"));
    return status;
}

const command budgets_command = {
    .name = "budgets",
    .summary = "Show how much of its monthly budget each group has spent, with a forecast",
    .options = {options, output_options, client_options, billing_options},
    .reads_sources = true,
    .run = run};
