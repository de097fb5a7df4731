#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/client.h"

#define USAGE "write `gpusight token create [USER]`, `gpusight token list` or `gpusight token revoke ID`"

static const option options[] = {
    {.name = "note",
     .kind = OPTION_TEXT,
     .placeholder = "TEXT",
     .help = "A note on what the new token is for"},
    {.name = "for",
     .kind = OPTION_DURATION,
     .placeholder = "TIME",
     .help = "The new token expires after this long; by default it is valid until it is revoked"},
    {0}};

static int create(settings *s, error *err) {
    AUTO_BUFFER buffer body = {0};
    AUTO_JSON json_t *made = NULL;
    AUTO_JSON json_t *asked =
        JSON_OBJECT({"user", json_from_text(settings_text(s, OBJECT))},
                    {"note", json_from_text(settings_text(s, "note"))},
                    {"seconds", settings_text(s, "for") ? json_from_maybe(known(settings_number(s, "for")))
                                                        : json_null()});
    json_write(&body, asked, JSON_COMPACT);
    int status = client_ask(&(client){.settings = s, .posted = buffer_text(&body)}, "tokens", &made, err);
    if (status || (settings_on(s, "json") && client_print_data(s, (column_list){0}, made)))
        return status;
    /* Alone on stdout, so that it can go straight into a file. */
    puts(text_or(json_get_text(made, "token"), ""));
    log_line("this is %s's token %s; keep it, as it is not shown again",
             text_or(json_get_text(made, "user"), ""), text_or(json_get_text(made, "id"), ""));
    return EXIT_OK;
}

static int list(settings *s, error *err) {
    AUTO_BUFFER buffer route = {0};
    AUTO_JSON json_t *tokens = NULL;
    buffer_add_text(&route, "tokens?limit=1000000000");
    if (settings_text(s, OBJECT))
        client_add_parameter(&route, "user", settings_text(s, OBJECT));
    int status = client_ask(&(client){.settings = s}, buffer_text(&route), &tokens, err);
    if (!status)
        client_print_list(s, "tokens", tokens);
    return status;
}

static int revoke_one(settings *s, error *err) {
    AUTO_JSON json_t *ended = NULL;
    const char *id = settings_text(s, OBJECT);
    if (!id) {
        error_write(err, "the token's id is missing; write `gpusight token revoke ID`, where ID comes from "
                         "`gpusight token list`");
        return EXIT_USAGE;
    }
    if (!span_only(span_of(id), HEX_DIGITS)) {
        error_write(err, "give the token's id, and not the token itself; `gpusight token list` shows them");
        return EXIT_USAGE;
    }
    int status = client_ask(&(client){.settings = s, .method = "DELETE"},
                            arena_format(&s->memory, "tokens/%s", id), &ended, err);
    if (json_get_text(ended, "warning"))
        log_line("warning: %s", json_get_text(ended, "warning"));
    if (!status && !(settings_on(s, "json") && client_print_data(s, (column_list){0}, ended)))
        log_line("revoked %s's token %s", text_or(json_get_text(ended, "user"), ""), id);
    return status;
}

static int run(const command *self, settings *s, error *err) {
    const char *verb = settings_text(s, OPERAND);
    int (*act)(settings *, error *) = text_equal(verb, "create")   ? create
                                      : text_equal(verb, "list")   ? list
                                      : text_equal(verb, "revoke") ? revoke_one
                                                                   : NULL;
    if (!act)
        error_write(err, USAGE);
    return act && client_check_output(s, err) ? act(s, err) : EXIT_USAGE;
}

const command token_command = {.name = "token",
                               .summary = "Manage personal access tokens: create [USER], list, or revoke ID",
                               .options = {options, output_options, client_options},
                               .run = run,
                               .operand = "VERB",
                               .may_lack_operand = true,
                               .takes_object = true,
                               .if_extra = USAGE ", with one user or id at a time"};
