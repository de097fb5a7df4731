#include "api/routes.h"

#include "api/route_table.h"
#include "base/text.h"
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *method, *path;
    route_access access;
    route_thread thread;
    route_handler *handler;
} route;

#define ROW(method, path, access, thread, handler) {method, path, access, thread, handler},
static const route routes[] = {ROUTES(ROW)};

static bool path_fits(const char *pattern, span path, span *id) {
    const char *mark = strstr(pattern, "{id}");
    if (!mark)
        return span_is(path, pattern);
    size_t before = (size_t)(mark - pattern);
    if (path.size <= before || memcmp(path.at, pattern, before) != 0)
        return false;
    const char *after = mark + strlen("{id}");
    *id = span_from(path, before);
    return !*after || (span_drop_suffix(id, after) && !span_has(*id, "/"));
}

static int refuse_stranger(exchange *e) {
    return exchange_fail(
        e, 401, "this hub needs its token; send it as `Authorization: Bearer TOKEN`, or give --token-file");
}

static int refuse_path(exchange *e, span path) {
    if (!span_drop_prefix(&path, API_ROOT))
        return exchange_fail(e, 404, "nothing is here; try /, /metrics or " API_ROOT "cluster");
    suggestion near = {path};
    for (const route *each = routes; each < routes + COUNT_OF(routes); each++)
        if (span_starts(span_of(each->path), API_ROOT))
            text_suggest(&near, each->path + strlen(API_ROOT));
    return exchange_fail(e, 404, "there is no route " API_ROOT "%.*s; try " API_ROOT "%s", SPAN_SHOWN(path),
                         text_or(near.nearest, "cluster"));
}

static int refuse_method(exchange *e, const route *other) {
    e->allowed_methods = text_equal(other->method, "GET") ? NULL : other->method;
    return exchange_fail(e, 405, "%s is not answered here; use %s", e->method, other->method);
}

static int finish(request *r, int status) {
    price_list_release(r->prices);
    json_decref(r->present);
    arena_free(&r->memory);
    free(r);
    return status;
}

static int run_on_worker(void *context) {
    request *r = context;
    error err;
    if (r->exchange->is_cancelled)
        return finish(r, 503);
    r->db = store_begin_reading(r->hub->store);
    int status = r->on_worker(r);
    if (!store_end_reading(r->hub->store, r->db, &err))
        status = exchange_fail(r->exchange, 500, "%s; if it is damaged, restore a backup", err.message);
    return finish(r, status);
}

static int run(const route *found, const hub_view *hub, span id, exchange *e) {
    request *r = memory_new(sizeof *r);
    *r = (request){hub, e, &e->body, .now = clock_now().at, .prices = price_list_hold(hub->prices)};
    r->parameters = query_parse(&r->memory, e->query);
    r->id = query_decode(&r->memory, id, false);
    int status = found->thread == ON_WORKER ? request_hand_over(r, found->handler) : found->handler(r);
    if (!r->on_worker)
        return finish(r, status);
    if (found->thread == ON_LOOP)
        return finish(
            r, exchange_fail(e, 500, "%s is ON_LOOP in the table of routes, but hands over", found->path));
    e->later = run_on_worker;
    e->later_context = r;
    return status;
}

int routes_answer(void *context, exchange *e) {
    const route *found = NULL;
    span path = e->path, id = span_of("");
    if (path.size > strlen(API_ROOT))
        span_drop_suffix(&path, "/");
    for (const route *each = routes; each < routes + COUNT_OF(routes); each++) {
        span own_id = span_of("");
        if (path_fits(each->path, path, &own_id) && (!found || text_equal(each->method, e->method))) {
            found = each;
            id = own_id;
        }
    }
    if (!e->has_token && (!found || found->access != FOR_ANYONE))
        return refuse_stranger(e);
    if (!found)
        return refuse_path(e, path);
    if (!text_equal(found->method, e->method))
        return refuse_method(e, found);
    /* Another site's form cannot send JSON. */
    if (text_equal(e->method, "POST") && !span_starts(span_of(e->posted_type), "application/json"))
        return exchange_fail(e, 415, "send JSON, with `Content-Type: application/json`");
    if (text_equal(e->method, "GET") && exchange_repeat(e, e->has_token ? "token" : "anyone"))
        return 200;
    return run(found, context, id, e);
}

int routes_get(const hub_view *hub, const char *route_asked, buffer *out) {
    AUTO_ARENA arena a = {0};
    AUTO(exchange_free)
    exchange e = exchange_new("GET", span_of(arena_format(&a, API_ROOT "%s", route_asked)));
    e.has_token = true;
    int status = routes_answer((void *)hub, &e);
    status = e.later ? e.later(e.later_context) : status;
    *out = e.body;
    e.body = (buffer){0};
    return status;
}
