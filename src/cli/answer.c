/* ack, unack, silence and repaired. */
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/client.h"

#define WHERE_IDS_ARE "where ID comes from `gpusight incidents` or `gpusight findings`"

static const option noted[] = {
    {.name = "note",
     .kind = OPTION_TEXT,
     .placeholder = "TEXT",
     .help = "A note on the reason, or on what is being done"},
    {.name = "by",
     .kind = OPTION_TEXT,
     .placeholder = "NAME",
     .help = "The name to record if the hub does not know who you are; by default your login name"},
    {0}};
static const option lasting[] = {
    {.name = "for",
     .kind = OPTION_DURATION,
     .placeholder = "TIME",
     .help = "Silence it for this long; 0s ends a silence",
     .fallback = "1d"},
    {.name = "until",
     .kind = OPTION_TEXT,
     .placeholder = "WHEN",
     .help = "Silence it until this time instead: Friday, 'tomorrow 9:00' or 2026-03-01"},
    {0}};

static const char *say_done(const command *self, settings *s, const json_t *answer, double until) {
    if (text_equal(self->name, "repaired") && text_equal(json_get_text(answer, "state"), "open"))
        return "still open";
    if (!text_equal(self->name, "silence"))
        return self->subject;
    double seconds = settings_number(s, "for");
    if (until == 0 && seconds == 0)
        return "silence ended";
    return ARENA_JOIN(&s->memory, "silenced until ",
                      dates_format(&s->memory, until > 0 ? until : clock_now().at + seconds));
}

static int run(const command *self, settings *s, error *err) {
    AUTO_BUFFER buffer body = {0};
    AUTO_JSON json_t *answer = NULL;
    const struct passwd *login = getpwuid(getuid());
    const char *by = text_or(settings_text(s, "by"), login ? login->pw_name : NULL);
    AUTO_JSON json_t *asked =
        JSON_OBJECT({"by", json_from_text(by)}, {"note", json_from_text(settings_text(s, "note"))},
                    {"seconds", json_real(settings_number(s, "for"))});
    const char *id = settings_text(s, OPERAND);
    span digits = span_of(id);
    const char *list = span_drop_prefix(&digits, "i") ? "incidents" : "findings";
    if (!digits.size || !span_only(digits, HEX_DIGITS)) {
        error_write(err,
                    "'%s' is not a finding's id, or an incident's; `gpusight findings` and `gpusight "
                    "incidents` list them",
                    id);
        return EXIT_USAGE;
    }
    double until = 0;
    if (settings_text(s, "until") &&
        !dates_parse_coming(settings_text(s, "until"), clock_now().at, &until, err)) {
        error_write_prefix(err, "--until");
        return EXIT_USAGE;
    }
    json_set_known(asked, "until", json_from_maybe((maybe){until, until > 0}));
    json_write(&body, asked, JSON_COMPACT);
    int status = client_ask(&(client){.settings = s, .posted = buffer_text(&body)},
                            arena_format(&s->memory, "%s/%s/%s", list, id, self->name), &answer, err);
    if (!status)
        log_line("%s: %s", say_done(self, s, answer, until), text_or(json_get_text(answer, "summary"), ""));
    if (json_get_text(answer, "warning"))
        log_line("warning: %s", json_get_text(answer, "warning"));
    return status;
}

const command ack_command = {
    .name = "ack",
    .summary = "Acknowledge an incident or a finding, to show that someone is working on it",
    .options = {noted, client_options},
    .run = run,
    .subject = "acknowledged",
    .operand = "ID",
    .if_missing = WHERE_IDS_ARE};
const command unack_command = {.name = "unack",
                               .summary = "Take back an acknowledgement",
                               .options = {noted, client_options},
                               .run = run,
                               .subject = "no longer acknowledged",
                               .operand = "ID",
                               .if_missing = WHERE_IDS_ARE};
const command silence_command = {.name = "silence",
                                 .summary = "Stop notifications about an incident or a finding for a while",
                                 .options = {noted, lasting, client_options},
                                 .run = run,
                                 .subject = "silenced",
                                 .operand = "ID",
                                 .if_missing = WHERE_IDS_ARE};

const command repaired_command = {.name = "repaired",
                                  .summary = "Close an incident or a finding after its cause has been fixed",
                                  .options = {noted, client_options},
                                  .run = run,
                                  .subject = "closed",
                                  .operand = "ID",
                                  .if_missing = WHERE_IDS_ARE};
