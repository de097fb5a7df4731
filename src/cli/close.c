#include "cli/client.h"
#include "cli/confirm.h"
#include "term/table.h"
#include "words/statement_words.h"

static const option options[] = {
    {.name = "force", .kind = OPTION_SWITCH, .help = "Close the month even if its data has gaps"},
    {.name = "json", .kind = OPTION_SWITCH, .help = "Print the statement's JSON"},
    {0}};

static const char *total_of(arena *a, const json_t *statement) {
    return statement_money(a, statement, json_get_number(statement, "total"));
}

static string_array consequences(arena *a, const json_t *statement) {
    string_array lines = {0}, shortfalls = statement_shortfalls(a, statement);
    size_t groups = json_array_size(json_object_get(statement, "items"));
    maybe unpriced = statement_sum(statement, "unpriced_gpu_hours");
    ARRAY_ADD(a, lines,
              arena_format(a, "Closing %s freezes its statement at %s, for %s GPU-hours of %zu group%s.",
                           json_get_text(statement, "month"), total_of(a, statement),
                           statement_hours(a, statement_sum(statement, "gpu_hours")), groups,
                           groups == 1 ? "" : "s"));
    if (unpriced.value > 0)
        ARRAY_ADD(a, lines,
                  arena_format(a,
                               "%s of those GPU-hours have no price, and are not in that amount. If they get "
                               "a price later, they are billed as an adjustment.",
                               statement_hours(a, unpriced)));
    if (json_get_text(statement, "warning"))
        ARRAY_ADD(a, lines, json_get_text(statement, "warning"));
    EACH(line, shortfalls)
        ARRAY_ADD(a, lines, *line);
    return lines;
}

/* Where it is not, the hub gives the reason. */
static bool can_be_closed(const settings *s, const json_t *statement) {
    return json_is_true(json_object_get(statement, "ended")) &&
           !json_is_true(json_object_get(statement, "closed")) &&
           (json_is_true(json_object_get(statement, "complete")) || settings_on(s, "force"));
}

static int run(const command *self, settings *s, error *err) {
    AUTO_JSON json_t *open = NULL;
    AUTO_JSON json_t *closed = NULL;
    AUTO_BUFFER buffer out = {0};
    arena *a = &s->memory;
    const char *month = client_read_month(a, settings_text(s, OPERAND), &(period){0}, err);
    if (!month)
        return EXIT_USAGE;
    int status =
        client_ask(&(client){.settings = s}, arena_format(a, "statements/%s?by=group", month), &open, err);
    if (status)
        return status;
    /* A member's statement is only their part of it. */
    if (can_be_closed(s, open) && !json_get_text(open, "only") && !confirm(s, consequences(a, open), err))
        return EXIT_FAILED;
    client poster = {.settings = s, .posted = settings_on(s, "force") ? "{\"force\": true}" : "{}"};
    status = client_ask(&poster, arena_format(a, "statements/%s/close", json_get_text(open, "month")),
                        &closed, err);
    if (status || client_print_data(s, (column_list){0}, closed))
        return status;
    screen_add_line(
        &(screen){0}, PLAIN,
        arena_format(
            a, "%s is closed, at %s. Any later change to it appears as an adjustment in the next open month.",
            json_get_text(closed, "month"), total_of(a, closed)),
        &out);
    fputs(buffer_text(&out), stdout);
    return EXIT_OK;
}

const command close_command = {
    .name = "close",
    .summary = "Freeze a month that has ended, so that its statement never changes",
    .options = {options, confirm_options, client_options},
    .run = run,
    .operand = "MONTH",
    .if_missing = "where MONTH is a month such as 2026-03",
    .if_extra =
        "`gpusight close` takes one month, written as one word such as 2026-03, so run it once for each"};
