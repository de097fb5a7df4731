#include "base/log.h"
#include "cli/client.h"
#include "net/url.h"

static int run(const command *self, settings *s, error *err) {
    AUTO_BUFFER buffer name = {0};
    url_add_parameter(&name, "", settings_text(s, OPERAND));
    const char *route = arena_format(&s->memory, "users/%s/unbind", buffer_text(&name) + strlen("="));
    int status = client_ask(&(client){.settings = s, .posted = "{}"}, route, NULL, err);
    if (!status)
        log_line("%s's sessions and tokens have ended, and the name goes to the next account that signs in "
                 "with it",
                 settings_text(s, OPERAND));
    return status;
}

const command unbind_command = {
    .name = "unbind",
    .summary = "Unlink a user name from the OpenID Connect account that first signed in with it",
    .options = {client_options},
    .run = run,
    .operand = "USER"};
