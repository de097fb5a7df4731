#include "serve/routes.h"

#include "base/embedded.h"
#include "serve/api.h"
#include "serve/metrics.h"

extern const embedded_file web_files[];

static bool answer_file(exchange *e) {
    static const char *const types[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".js", "text/javascript; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"},
                                           {".svg", "image/svg+xml"}};
    span name = span_is(e->path, "/") ? span_of("/index.html") : e->path;
    if (!span_drop_prefix(&name, "/"))
        return false;
    for (const embedded_file *file = web_files; file->name; file++)
        for (size_t i = 0; i < COUNT_OF(types); i++)
            if (span_is(name, file->name) && span_ends(name, types[i][0])) {
                e->type = types[i][1];
                buffer_add(&e->body, file->content);
                return true;
            }
    return false;
}

int routes_answer(void *context, exchange *e) {
    const hub_view *hub = context;
    /* These two need no token: probes have none, and the page holds no data and asks for it. */
    if (span_is(e->path, "/health")) {
        buffer_add_text(&e->body, "{\"status\":\"ok\"}");
        return 200;
    }
    if (answer_file(e))
        return 200;
    if (!e->authorized)
        return api_error(
            &e->body, 401,
            "this hub needs its token; send it as `Authorization: Bearer TOKEN`, or give --token-file");
    if (span_is(e->path, "/metrics")) {
        e->type = METRICS_TYPE;
        metrics_write(hub, &e->body);
        return 200;
    }
    span route = e->target;
    if (span_drop_prefix(&route, API_ROOT))
        return api_answer(hub, route, e);
    return api_error(&e->body, 404, "nothing is here; try /, /metrics or " API_ROOT "cluster");
}
