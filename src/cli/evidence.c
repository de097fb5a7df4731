#include <event2/http.h>

#include "base/text.h"
#include "cli/client.h"

static int run(const command *self, settings *s, error *err) {
    AUTO_CLIENT client c = {0};
    AUTO_JSON json_t *answer = NULL;
    AUTO_FREE char *node = memory_checked(evhttp_uriencode(settings_text(s, OPERAND), -1, 0));
    int status = client_open(&c, s, err);
    status =
        status ? status : client_ask(&c, arena_format(&s->memory, "nodes/%s/evidence", node), &answer, err);
    span page = span_of(json_get_text(answer, "markdown"));
    for (span line; !status && span_next(&page, '\n', &line);) {
        AUTO_BUFFER buffer printable = {0};
        text_add_printable(&printable, line);
        puts(buffer_text(&printable));
    }
    return status;
}

const command evidence_command = {
    .name = "evidence",
    .summary = "Print the facts about a node that a vendor's support ticket needs, as Markdown",
    .options = {client_options},
    .reads_sources = true,
    .run = run,
    .operand = "NODE",
    .if_missing = "where NODE is a name from `gpusight nodes`"};
