#include "source/aws/profile.h"

#include <stdlib.h>

#include "base/text.h"
#include "base/textfile.h"

/* A NULL key asks whether the section is there. */
static const char *look_up(arena *a, span files, const char *profile, const char *key) {
    bool inside = false;
    for (span line, name; span_next(&files, '\n', &line);) {
        line = span_trim(line);
        if (span_drop_prefix(&line, "[")) {
            span_next(&line, ']', &name);
            span_drop_prefix(&name, "profile ");
            inside = span_is(span_trim(name), profile);
            if (inside && !key)
                return profile;
        } else if (inside && span_next(&line, '=', &name) && span_is_caseless(span_trim(name), key)) {
            return arena_text(a, span_trim(line));
        }
    }
    return NULL;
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
    *out = (aws_profile){
        look_up(a, files, keyed, "aws_access_key_id"), look_up(a, files, keyed, "aws_secret_access_key"),
        look_up(a, files, keyed, "aws_session_token"), look_up(a, files, profile, "role_arn")};
    if (name && !look_up(a, files, name, NULL))
        return error_set(
            err, "there is no profile '%s' in ~/.aws/credentials or ~/.aws/config; check AWS_PROFILE", name);
    bool needs_a_helper = look_up(a, files, keyed, "sso_session") ||
                          look_up(a, files, keyed, "sso_start_url") ||
                          look_up(a, files, keyed, "credential_process");
    return out->id || !needs_a_helper ||
           error_set(err,
                     "profile '%s' needs a helper program; run `eval $(aws configure export-credentials "
                     "--format env)` first",
                     profile);
}
