#include "api/capacity.h"
#include "cli/client.h"
#include "term/capacity.h"
#include <math.h>

static const option options[] = {
    {.name = "since",
     .kind = OPTION_TEXT,
     .placeholder = "WHEN",
     .help = "Start at this date, or this long ago, such as 7d",
     .fallback = "30d"},
    {.name = "model",
     .kind = OPTION_TEXT,
     .placeholder = "WORDS",
     .help = "Show only this GPU model, such as H100"},
    {.name = "wait-limit",
     .kind = OPTION_TEXT,
     .placeholder = "DURATION",
     .help = "Find how many GPUs would have let 95% of jobs start within this time",
     .fallback = USUAL_WAIT_LIMIT},
    CLUSTER_FILTER,
    {0}};

static int run(const command *self, settings *s, error *err) {
    AUTO_CLIENT client c = {0};
    AUTO_JSON json_t *answer = NULL;
    AUTO_BUFFER buffer route = {0};
    AUTO_BUFFER buffer out = {0};
    period since;
    if (!dates_parse(settings_text(s, "since"), clock_now().at, &since, err)) {
        error_write_prefix(err, "--since");
        return EXIT_USAGE;
    }
    double limit_seconds;
    if (!clock_parse_duration(span_of(settings_text(s, "wait-limit")), &limit_seconds, err)) {
        error_write_prefix(err, "--wait-limit");
        return EXIT_USAGE;
    }
    buffer_format(&route, "capacity?from=%.3f", fmax(0, since.start));
    client_add_parameter(&route, "wait_limit", settings_text(s, "wait-limit"));
    if (settings_text(s, "model"))
        client_add_parameter(&route, "model", settings_text(s, "model"));
    client_add_clusters(s, &route);
    int status = client_open_ledger(&c, s, (period){since.start, INFINITY}, err);
    if (!status && c.hub.view.store && !hub_try_each_source(&c.hub, err)) /* for what there is now */
        return EXIT_FAILED;
    status = status ? status : client_ask(&c, buffer_text(&route), &answer, err);
    if (!status && !client_print_data(s, capacity_columns(&s->memory), answer)) {
        screen terminal = screen_of(stdout);
        capacity_write(answer, &terminal, &out);
        fputs(buffer_text(&out), stdout);
    }
    return status;
}

const command capacity_command = {.name = "capacity",
                                  .summary = "Show for each GPU model the demand, the stranded GPUs, and how "
                                             "many GPUs would have kept waits short",
                                  .options = {options, output_options, client_options},
                                  .reads_sources = true,
                                  .run = run};
