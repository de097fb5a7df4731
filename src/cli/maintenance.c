#include "base/exit_status.h"
#include "base/log.h"
#include "cli/client.h"
#include "cli/command.h"

static const option options[] = {
    {.name = "for",
     .kind = OPTION_DURATION,
     .placeholder = "TIME",
     .help = "How long the maintenance lasts; 0s ends it"},
    {.name = "from",
     .kind = OPTION_TEXT,
     .placeholder = "WHEN",
     .help = "When it starts, by default now: 22:00, 'tomorrow 9:00', '2026-03-01 14:30' or 'in 2h'"},
    {.name = "note", .kind = OPTION_TEXT, .placeholder = "TEXT", .help = "Say what is being done"},
    {0}};

static void print_warnings(const json_t *answer) {
    const json_t *unknown = json_object_get(answer, "unknown_nodes");
    EACH_JSON(name, unknown)
        log_line("warning: the hub has no node named '%s'", json_string_value(name));
    if (json_get_text(answer, "warning"))
        log_line("warning: %s", json_get_text(answer, "warning"));
}

static int run(const command *self, settings *s, error *err) {
    AUTO_BUFFER buffer body = {0};
    AUTO_JSON json_t *answer = NULL;
    const char *nodes = settings_text(s, OPERAND);
    const setting *length = settings_next(s, "for", NULL);
    const char *from = settings_text(s, "from");
    double from_at = 0;
    if (nodes ? !length : length && length->origin == FROM_FLAG) {
        error_write(err,
                    "give both the nodes and a length, as in `gpusight maintenance 'gpu[03-06]' --for 2h`");
        return EXIT_USAGE;
    }
    if (!client_check_output(s, err) || (from && !dates_parse_coming(from, clock_now().at, &from_at, err)))
        return EXIT_USAGE;
    AUTO_JSON json_t *asked = JSON_OBJECT({"nodes", json_from_text(nodes)},
                                          {"from", from ? json_from_maybe(known(from_at)) : json_null()},
                                          {"seconds", json_real(settings_number(s, "for"))},
                                          {"note", json_from_text(settings_text(s, "note"))});
    json_write(&body, asked, JSON_COMPACT);
    int status = client_ask(&(client){.settings = s, .posted = nodes ? buffer_text(&body) : NULL},
                            nodes ? "maintenance" : "maintenance?limit=1000000000", &answer, err);
    if (status)
        return status;
    print_warnings(answer);
    AUTO_JSON json_t *alone = json_pack("{s[O] si}", "items", answer, "total", 1);
    size_t ended = json_array_size(json_object_get(answer, "ended"));
    if (nodes && settings_on(s, "json"))
        client_print_data(s, (column_list){0}, answer);
    else if (ended)
        printf("Ended maintenance on %zu node%s.\n", ended, ended > 1 ? "s" : "");
    else
        client_print_list(s, "maintenance", nodes ? alone : answer);
    return EXIT_OK;
}

const command maintenance_command = {
    .name = "maintenance",
    .summary = "Schedule maintenance on nodes so that they page nobody; without NODES, list the schedule",
    .options = {options, output_options, client_options},
    .run = run,
    .operand = "NODES",
    .may_lack_operand = true,
    .if_extra = "join the nodes with commas, and give the length with --for, as in `gpusight maintenance "
                "gpu1,gpu2 --for 2h`"};
