#include <math.h>

#include "base/text.h"
#include "cli/period.h"
#include "hub/options.h"
#include "term/review.h"

static const option options[] = {
    {.name = "group", .kind = OPTION_TEXT, .placeholder = "NAME", .help = "Include only this group"},
    CLUSTER_FILTER,
    {.name = "json", .kind = OPTION_SWITCH, .help = "Print the API's JSON"},
    {.name = "html", .kind = OPTION_SWITCH, .help = "Write it as one HTML page, to mail or print"},
    {0}};

/* A ledger that is made for the occasion must have the period before too. */
static period with_period_before(asked_period asked) {
    period when = asked.when;
    if (asked.quarter || asked.month)
        when.start = calendar_month(calendar_month_of(when.start) - (asked.quarter ? 3 : 1)).start;
    else
        when.start = fmax(0, when.start - fmax(0, fmin(when.end, clock_now().at) - when.start));
    return when;
}

static int run(const command *self, settings *s, error *err) {
    AUTO_CLIENT client c = {0};
    AUTO_JSON json_t *answer = NULL;
    AUTO_BUFFER buffer route = {0};
    AUTO_BUFFER buffer out = {0};
    asked_period asked = {0};
    if (!period_read_long(s, &asked, err))
        return EXIT_USAGE;
    buffer_add_text(&route, settings_on(s, "html") ? "review?format=html" : "review");
    period_add_parameters(asked, &route);
    if (settings_text(s, "group"))
        client_add_parameter(&route, "group", settings_text(s, "group"));
    client_add_clusters(s, &route);
    int status = client_open_ledger(&c, s, with_period_before(asked), err);
    if (status)
        return status;
    if (settings_on(s, "html"))
        return client_print_file(&c, buffer_text(&route), err);
    status = client_ask(&c, buffer_text(&route), &answer, err);
    if (!status && !client_print_data(s, (column_list){0}, answer)) {
        screen terminal = screen_of(stdout);
        review_write(answer, &terminal, &out);
        fputs(buffer_text(&out), stdout);
    }
    return status;
}

const command review_command = {
    .name = "review",
    .summary = "Summarize a period on one page: GPU use, losses, actions, and whether to buy more GPUs",
    .options = {long_period_options, options, client_options, billing_options},
    .reads_sources = true,
    .run = run};
