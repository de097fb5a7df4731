#include "base/log.h"
#include "cli/client.h"
#include "model/statement_words.h"
#include "term/table.h"

static const option options[] = {{"json", OPTION_SWITCH, NULL, "Print the statement's JSON"}, {0}};

static int run(const command *self, settings *s, error *err) {
    AUTO_JSON json_t *statement = NULL;
    arena *a = &s->memory;
    const char *month = client_read_month(a, settings_text(s, OPERAND), &(period){0}, err);
    int status =
        month ? client_ask(&(client){s, "{}"}, arena_format(a, "statements/%s/close", month), &statement, err)
              : EXIT_USAGE;
    if (status || client_print_data(s, (column_list){0}, statement))
        return status;
    maybe unpriced = statement_sum(statement, "unpriced_gpu_hours");
    AUTO_BUFFER buffer out = {0};
    screen_add_line(
        &(screen){0}, PLAIN,
        arena_format(
            a,
            "%s is closed, at %s. What is learnt of it from now on is an adjustment in the next open month.",
            json_get_text(statement, "month"),
            statement_money(a, statement, json_get_number(statement, "total"))),
        &out);
    fputs(buffer_text(&out), stdout);
    if (unpriced.value > 0)
        log_line("warning: %s of its GPU-hours have no price; once they have one, they are an adjustment too",
                 statement_hours(a, unpriced));
    return EXIT_OK;
}

const command close_command = {"close",
                               "Freeze a month that has ended, so that its statement never changes",
                               {options, client_options},
                               false,
                               run,
                               .operand = "MONTH"};
