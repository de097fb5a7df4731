#include "source/remote.h"

#include "base/text.h"
#include "net/url.h"

bool remote_open(remote *r, http_client *http, const settings *s, const char *name, const char *path,
                 const char *const headers[], error *err) {
    arena *a = &r->memory;
    const char *region = settings_text(s, "sigv4-region"),
               *header_option = arena_format(a, "%s-header", name);
    size_t count = 0;
    r->http = http;
    const setting *url = settings_next(s, name, NULL);
    if (!url_tidy(a, url->text, &r->url, err)) {
        if (!settings_note(s, url, err))
            return false;
        r->url = "";
    }
    r->usual = (http_question){
        .endpoint = {.url = span_ends(span_of(r->url), path) ? r->url : arena_format(a, "%s%s", r->url, path),
                     .token_file = settings_text(s, arena_format(a, "%s-token-file", name)),
                     .ca_file = settings_text(s, arena_format(a, "%s-ca-file", name)),
                     .on_the_internet = true},
        .timeout_seconds = 120};
    if (!settings_check_secret(s, arena_format(a, "%s-token-file", name), err))
        return false;
    for (; headers[count]; count++)
        r->usual.headers[count] = headers[count];
    for (const setting *header = NULL; (header = settings_next(s, header_option, header));) {
        const char *text = header->text;
        size_t name_size = strspn(text, LETTERS DIGITS "-_");
        if (!name_size || !strchr(":=", text[name_size]) || !text[name_size] || strpbrk(text, "\r\n") ||
            count + 1 == COUNT_OF(r->usual.headers)) {
            error_write(err, "write a header as 'X-Scope-OrgID: team', and give at most four");
            if (!settings_note(s, header, err))
                return false;
            continue;
        }
        r->usual.headers[count++] = arena_format(a, "%.*s:%s", (int)name_size, text, text + name_size + 1);
    }
    if (region && !span_only(span_of(region), LETTERS DIGITS "-")) {
        error_write(err, "--sigv4-region: '%s' is not an AWS region; write one such as us-east-1", region);
        return settings_note_key(s, "sigv4-region", err);
    }
    r->aws = region ? aws_credentials_new(http, (aws_wishes){.region = region}) : NULL;
    return true;
}

static void on_credentials(void *context, const char *failure) {
    remote *r = context;
    AUTO_ARENA arena a = {0};
    http_question question = r->usual;
    question.body = r->next_url ? (span){0} : (span){buffer_text(&r->body), r->body.size};
    question.endpoint.url = text_or(r->next_url, question.endpoint.url);
    if (r->aws && !failure)
        aws_credentials_sign(r->aws, &a, "aps", &question);
    if (failure)
        r->done(r->context,
                &(http_answer){.result = {.outcome = HTTP_BROKEN}, .body = span_of(""), .failure = failure});
    else
        http_call_start(r->http, &question, &r->call, r->done, r->context);
}

static void begin(remote *r, void (*done)(void *context, const http_answer *answer), void *context) {
    r->done = done;
    r->context = context;
    if (r->aws)
        aws_credentials_get(r->aws, on_credentials, r);
    else
        on_credentials(r, NULL);
}

void remote_post(remote *r, span body, void (*done)(void *context, const http_answer *answer),
                 void *context) {
    buffer_truncate(&r->body, 0);
    buffer_add(&r->body, body);
    r->next_url = NULL;
    begin(r, done, context);
}

void remote_get(remote *r, const char *url, void (*done)(void *context, const http_answer *answer),
                void *context) {
    r->next_url = url;
    begin(r, done, context);
}

void remote_close(remote *r) {
    http_call_cancel(&r->call);
    aws_credentials_free(r->aws);
    buffer_free(&r->body);
    arena_free(&r->memory);
}
