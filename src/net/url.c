#include "net/url.h"

#include <event2/http.h>

void url_add_parameter(buffer *out, const char *name, const char *value) {
    AUTO_FREE char *encoded = memory_checked(evhttp_uriencode(value, -1, 0));
    buffer_format(out, "%s%s=%s", !out->size || span_ends(buffer_span(out), "?") ? "" : "&", name, encoded);
}

bool url_tidy(arena *a, const char *typed, const char **url, error *err) {
    span text = span_trim(span_of(typed));
    span_drop_suffix(&text, "/");
    *url = arena_format(a, "%s%s", span_has(text, "://") ? "" : "http://", arena_copy(a, text));
    struct evhttp_uri *parsed = evhttp_uri_parse_with_flags(*url, EVHTTP_URI_NONCONFORMANT);
    bool has_host = parsed && evhttp_uri_get_host(parsed) && *evhttp_uri_get_host(parsed);
    if (parsed)
        evhttp_uri_free(parsed);
    return (has_host && (span_starts(span_of(*url), "http://") || span_starts(span_of(*url), "https://"))) ||
           error_set(err, "that is not a URL; write it as http://host:port/path or https://...");
}

const char *url_shown(arena *a, const char *url, bool with_path) {
    span rest = span_of(url), scheme = {url, strcspn(url, ":")};
    span_skip_past(&rest, "://");
    span authority = span_before_first(rest, "/?"), host = span_after_last(authority, "@");
    return arena_format(a, "%.*s://%.*s", (int)scheme.size, scheme.at,
                        (int)(with_path ? strcspn(host.at, "?") : host.size), host.at);
}
