#include "api/sign_in/cookies.h"

#include "base/text.h"

string_array cookies_get(arena *a, const exchange *e, const char *name) {
    string_array values = {0};
    EACH(header, e->headers)
        for (span rest = span_of(header->value), value, own;
             span_is_caseless(span_of(header->name), "Cookie") && span_next(&rest, ';', &value);)
            if (span_next(&value, '=', &own) && span_starts(span_trim(own), name))
                ARRAY_ADD(a, values, arena_copy(a, span_trim(value)));
    return values;
}

static bool is_secure(const exchange *e, const sign_in_config *config) {
    span public_url = span_of(config->public_url);
    bool came_that_way = span_drop_prefix(&public_url, "https://") &&
                         span_is(span_before_first(public_url, "/"), exchange_header(e, "Host"));
    return e->is_secure || came_that_way || text_equal(exchange_header(e, "X-Forwarded-Proto"), "https");
}

void cookies_set(exchange *e, const sign_in_config *config, const char *name, const char *value,
                 double seconds) {
    exchange_add_header(e, "Set-Cookie",
                        arena_format(&e->memory, "%s_%d=%s; Path=/; Max-Age=%.0f; HttpOnly; SameSite=Lax%s",
                                     name, network_port_of(&e->local), text_or(value, ""),
                                     value ? seconds : 0, is_secure(e, config) ? "; Secure" : ""));
}

const char *cookies_site_url(arena *a, const exchange *e, const sign_in_config *config) {
    return text_or(config->public_url, arena_format(a, "%s://%s", is_secure(e, config) ? "https" : "http",
                                                    text_or(exchange_header(e, "Host"), config->listen)));
}

static span host_of(const char *url) {
    span rest = span_of(url);
    return span_skip_past(&rest, "://") ? span_before_first(rest, "/") : span_of("");
}

bool cookies_is_from_elsewhere(const exchange *e, const sign_in_config *config) {
    const char *relation = exchange_header(e, "Sec-Fetch-Site"), *origin = exchange_header(e, "Origin");
    span host = host_of(origin);
    if (relation)
        return !text_equal(relation, "same-origin") && !text_equal(relation, "none");
    return origin && !(host.size && (span_is(host, exchange_header(e, "Host")) ||
                                     span_is(host, exchange_header(e, "X-Forwarded-Host")) ||
                                     span_equal(host, host_of(config->public_url))));
}
