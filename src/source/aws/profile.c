#include "source/aws/profile.h"

#include <ini.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/textfile.h"

/* inih keeps this much of a section's name. */
#define LONGEST_SECTION 49

typedef struct {
    arena *memory;
    const char *profile, *key, *value;
} search;

static int on_entry(void *context, const char *section, const char *key, const char *value) {
    search *s = context;
    span name = span_of(section), wanted = span_of(s->profile);
    span_drop_prefix(&name, "profile ");
    name = span_trim(name);
    wanted.size = strlen(section) == LONGEST_SECTION && wanted.size > name.size ? name.size : wanted.size;
    if (!s->value && span_equal(name, wanted) && (!s->key || span_is_caseless(span_of(key), s->key)))
        s->value = s->key ? arena_text(s->memory, span_of(value)) : s->profile;
    return 1;
}

/* A NULL key asks whether the section has any. */
static const char *look_up(arena *a, span files, const char *profile, const char *key) {
    search s = {.memory = a, .profile = profile, .key = key};
    /* A session token is over a thousand bytes, and an indented line is a key like any other. */
    ini_max_line = 16384;
    ini_allow_multiline = ini_allow_inline_comments = false;
    ini_parse_string(files.at, on_entry, &s);
    return s.value;
}

bool aws_profile_read(arena *a, const char *name, aws_profile *out, error *err) {
    static const char *const places[][2] = {{"AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"},
                                            {"AWS_CONFIG_FILE", "~/.aws/config"}};
    AUTO_BUFFER buffer both = {0};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        AUTO_BUFFER buffer text = {0};
        const char *path = textfile_resolve(a, NULL, text_or(getenv(places[i][0]), places[i][1]));
        if (path && textfile_read(path, &text, err))
            buffer_format(&both, "%s\n[]\n", buffer_text(&text));
    }
    span files = buffer_span(&both);
    const char *profile = text_or(name, "default"),
               *keyed = text_or(look_up(a, files, profile, "source_profile"), profile);
    *out = (aws_profile){.id = look_up(a, files, keyed, "aws_access_key_id"),
                         .secret = look_up(a, files, keyed, "aws_secret_access_key"),
                         .token = look_up(a, files, keyed, "aws_session_token"),
                         .role_arn = look_up(a, files, profile, "role_arn"),
                         .helper = look_up(a, files, keyed, "credential_process")};
    bool has_heading = name && (span_has(files, arena_format(a, "[%s]", name)) ||
                                span_has(files, arena_format(a, "[profile %s]", name)));
    if (name && !has_heading && !look_up(a, files, name, NULL))
        return error_set(
            err, "there is no profile '%s' in ~/.aws/credentials or ~/.aws/config; check AWS_PROFILE", name);
    bool is_of_sso = look_up(a, files, keyed, "sso_session") || look_up(a, files, keyed, "sso_start_url");
    return out->id || out->helper || !is_of_sso ||
           error_set(err,
                     "profile '%s' uses SSO, which gpusight cannot read directly; create another profile "
                     "with `credential_process = aws configure export-credentials --profile %s`",
                     keyed, keyed);
}
