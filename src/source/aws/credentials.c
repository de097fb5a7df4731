#include "source/aws/credentials.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/dates.h"
#include "base/json.h"
#include "base/text.h"
#include "base/textfile.h"
#include "base/xml.h"
#include "net/url.h"
#include "source/aws/helper.h"
#include "source/aws/profile.h"

#define RENEW_EARLY_SECONDS 900
/* Files and variables are read again this often, since people rotate keys. */
#define REREAD_SECONDS 60
#define METADATA_TIMEOUT_SECONDS 2

typedef struct {
    char id[256], secret[256], token[8192];
    double expires_at;
} keys;

struct aws_credentials {
    http_client *http;
    aws_wishes wishes;
    keys keys;
    double renew_at;
    http_call *call;
    aws_helper *helper;
    arena memory; /* of one search */
    const char *role_arn, *metadata_token, *asked;
    void (*ready)(void *context, const char *failure);
    void *context;
};

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

const char *aws_endpoint(arena *a, const char *service, const char *region) {
    char *name = arena_format(a, "AWS_ENDPOINT_URL_%s", service);
    for (char *c = name; *c; c++)
        *c = (char)toupper(*c);
    return text_or(variable(name), text_or(variable("AWS_ENDPOINT_URL"),
                                           arena_format(a, "https://%s.%s.amazonaws.com%s/", service, region,
                                                        span_starts(span_of(region), "cn-") ? ".cn" : "")));
}

static void sign_with_keys(const keys *k, const char *region, arena *a, const char *service,
                           http_question *question) {
    question->endpoint.username = arena_string(a, k->id);
    question->endpoint.password = arena_string(a, k->secret);
    question->endpoint.signed_for = arena_format(a, "aws:amz:%s:%s", region, service);
    question->headers[COUNT_OF(question->headers) - 1] =
        k->token[0] ? arena_format(a, "X-Amz-Security-Token: %s", k->token) : NULL;
}

void aws_credentials_sign(const aws_credentials *c, arena *a, const char *service, http_question *question) {
    sign_with_keys(&c->keys, c->wishes.region, a, service, question);
}

/* Keys that are due for renewal still work until they expire. */
static void fail(aws_credentials *c, const char *cause) {
    error message;
    error_write(&message, "no AWS credentials: %s", cause);
    c->ready(c->context, c->keys.id[0] && clock_now().at < c->keys.expires_at ? NULL : message.message);
}

static void ask_sts(aws_credentials *c, const char *web_token, const keys *signer);

static void take(aws_credentials *c, const char *id, const char *secret, const char *token,
                 const char *expiry) {
    double now = clock_now().at;
    period expires = {.start = INFINITY};
    error ignored;
    keys found = {0};
    if (!id || !secret || strpbrk(text_or(token, ""), "\r\n") ||
        (expiry && !dates_parse(expiry, now, &expires, &ignored))) {
        fail(c, arena_format(&c->memory, "%s gave an incomplete access key; check its role or its file",
                             c->asked));
        return;
    }
    snprintf(found.id, sizeof found.id, "%s", id);
    snprintf(found.secret, sizeof found.secret, "%s", secret);
    snprintf(found.token, sizeof found.token, "%s", text_or(token, ""));
    found.expires_at = expires.start;
    if (c->role_arn) {
        ask_sts(c, NULL, &found);
        return;
    }
    c->keys = found;
    c->renew_at = expiry ? expires.start - RENEW_EARLY_SECONDS : now + REREAD_SECONDS;
    c->ready(c->context, NULL);
}

static bool was_refused(aws_credentials *c, const http_answer *answer) {
    char code[128];
    if (answer->failure)
        fail(c, arena_format(&c->memory,
                             "%s did not give any (%s); set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, a "
                             "profile or a role",
                             c->asked,
                             xml_find(answer->body, "Code", code, sizeof code) ? code : answer->failure));
    return answer->failure;
}

static void on_sts(void *context, const http_answer *answer) {
    keys k;
    char expiry[64];
    if (!was_refused(context, answer))
        take(context, xml_find(answer->body, "AccessKeyId", k.id, sizeof k.id) ? k.id : NULL,
             xml_find(answer->body, "SecretAccessKey", k.secret, sizeof k.secret) ? k.secret : NULL,
             xml_find(answer->body, "SessionToken", k.token, sizeof k.token) ? k.token : NULL,
             xml_find(answer->body, "Expiration", expiry, sizeof expiry) ? expiry : NULL);
}

static void ask_sts(aws_credentials *c, const char *web_token, const keys *signer) {
    AUTO_BUFFER buffer form = {0};
    url_add_parameter(&form, "Action", web_token ? "AssumeRoleWithWebIdentity" : "AssumeRole");
    url_add_parameter(&form, "Version", "2011-06-15");
    url_add_parameter(&form, "RoleArn", web_token ? text_or(variable("AWS_ROLE_ARN"), "") : c->role_arn);
    url_add_parameter(&form, "RoleSessionName", text_or(variable("AWS_ROLE_SESSION_NAME"), "gpusight"));
    if (web_token)
        url_add_parameter(&form, "WebIdentityToken", web_token);
    http_question question = {
        .endpoint = {.url = aws_endpoint(&c->memory, "sts", c->wishes.region), .on_the_internet = true},
        .body = buffer_span(&form),
        .headers = {FORM_TYPE}};
    if (signer) {
        sign_with_keys(signer, c->wishes.region, &c->memory, "sts", &question);
        c->role_arn = NULL;
    }
    c->asked = "STS";
    http_call_start(c->http, &question, &c->call, on_sts, c);
}

static void on_keys(void *context, const http_answer *answer) {
    AUTO_JSON json_t *k = json_loadb(answer->body.at, answer->body.size, 0, NULL);
    if (!was_refused(context, answer))
        take(context, json_get_text(k, "AccessKeyId"), json_get_text(k, "SecretAccessKey"),
             json_get_text(k, "Token"), json_get_text(k, "Expiration"));
}

static void ask_metadata(aws_credentials *c, const char *path, void (*done)(void *, const http_answer *)) {
    span root = span_of(text_or(variable("AWS_EC2_METADATA_SERVICE_ENDPOINT"), "http://169.254.169.254"));
    span_drop_suffix(&root, "/");
    http_question question = {
        .endpoint = {.url = arena_format(&c->memory, "%s/latest/%s", arena_copy(&c->memory, root), path)},
        .method = c->metadata_token ? NULL : "PUT",
        .headers = {text_or(c->metadata_token, "x-aws-ec2-metadata-token-ttl-seconds: 60")},
        .timeout_seconds = METADATA_TIMEOUT_SECONDS};
    http_call_start(c->http, &question, &c->call, done, c);
}

static void on_role(void *context, const http_answer *answer) {
    aws_credentials *c = context;
    span names = answer->body;
    if (!was_refused(c, answer))
        ask_metadata(c,
                     arena_format(&c->memory, "meta-data/iam/security-credentials/%s",
                                  arena_copy(&c->memory, span_word(&names))),
                     on_keys);
}

static void on_metadata_token(void *context, const http_answer *answer) {
    aws_credentials *c = context;
    span token = answer->body;
    if (was_refused(c, answer))
        return;
    c->metadata_token =
        arena_format(&c->memory, "x-aws-ec2-metadata-token: %s", arena_copy(&c->memory, span_word(&token)));
    ask_metadata(c, "meta-data/iam/security-credentials/", on_role);
}

static void ask_the_machine(aws_credentials *c) {
    const char *relative = variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"),
               *token_file = variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    const char *url = relative ? arena_format(&c->memory, "http://169.254.170.2%s", relative)
                               : variable("AWS_CONTAINER_CREDENTIALS_FULL_URI");
    c->asked = url ? "the container's endpoint" : "the instance's metadata service";
    if (url)
        http_call_start(
            c->http,
            &(http_question){
                .endpoint = {.url = url,
                             .token = token_file ? NULL : variable("AWS_CONTAINER_AUTHORIZATION_TOKEN"),
                             .token_file = token_file,
                             .token_type = ""},
                .timeout_seconds = METADATA_TIMEOUT_SECONDS},
            &c->call, on_keys, c);
    else if (span_is_caseless(span_of(variable("AWS_EC2_METADATA_DISABLED")), "true"))
        fail(c, "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, a profile or a role");
    else
        ask_metadata(c, "api/token", on_metadata_token);
}

static void on_helper(void *context, const json_t *k, const char *failure) {
    if (failure)
        fail(context, failure);
    else
        take(context, json_get_text(k, "AccessKeyId"), json_get_text(k, "SecretAccessKey"),
             json_get_text(k, "SessionToken"), json_get_text(k, "Expiration"));
}

static void use_profile(aws_credentials *c, const aws_profile *profile) {
    c->role_arn = text_or(c->role_arn, profile->role_arn);
    if (profile->id)
        take(c, profile->id, profile->secret, profile->token, NULL);
    else if (profile->helper)
        aws_helper_start(http_client_loop(c->http), profile->helper, &c->helper, on_helper, c);
    else
        ask_the_machine(c);
}

void aws_credentials_get(aws_credentials *c, void (*ready)(void *context, const char *failure),
                         void *context) {
    AUTO_BUFFER buffer web_token = {0};
    const char *token_file = c->wishes.profile ? NULL : variable("AWS_WEB_IDENTITY_TOKEN_FILE");
    aws_profile profile = {0};
    error err;
    arena_free(&c->memory);
    c->ready = ready;
    c->context = context;
    c->role_arn = c->wishes.role_arn;
    c->metadata_token = NULL;
    c->asked = "the environment or profile";
    if (clock_now().at < c->renew_at)
        ready(context, NULL);
    else if (c->wishes.access_key)
        take(c, c->wishes.access_key, c->wishes.secret_key, NULL, NULL);
    else if (!c->wishes.profile && variable("AWS_ACCESS_KEY_ID"))
        take(c, variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"),
             variable("AWS_SESSION_TOKEN"), NULL);
    else if (token_file ? !textfile_read_secret(token_file, &web_token, &err)
                        : !aws_profile_read(&c->memory, text_or(c->wishes.profile, variable("AWS_PROFILE")),
                                            &profile, &err))
        fail(c, err.message);
    else if (token_file)
        ask_sts(c, buffer_text(&web_token), NULL);
    else
        use_profile(c, &profile);
}

void aws_credentials_expire(aws_credentials *c) {
    c->renew_at = 0;
}

aws_credentials *aws_credentials_new(http_client *http, aws_wishes wishes) {
    aws_credentials *c = memory_new(sizeof *c);
    c->http = http;
    c->wishes = wishes;
    return c;
}

void aws_credentials_free(aws_credentials *c) {
    if (!c)
        return;
    http_call_cancel(&c->call);
    aws_helper_cancel(&c->helper);
    arena_free(&c->memory);
    free(c);
}
