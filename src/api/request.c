#include "api/request.h"

#include "base/text.h"
#include <math.h>

const fleet *request_picture(const request *r) {
    return r->hub->picture(r->hub->context);
}

int request_hand_over(request *r, route_handler *on_worker) {
    if (!r->hub->store)
        return exchange_fail(r->exchange, 400,
                             "only a running hub or a Prometheus knows the past; give --hub or --prometheus");
    r->on_worker = on_worker;
    return 200;
}

bool request_has_period(const request *r) {
    return query_get(r->parameters, "since") || query_get(r->parameters, "from");
}

bool request_period(request *r, double usual_seconds, period *out, error *err) {
    const char *from = query_take(&r->parameters, "from"), *to = query_take(&r->parameters, "to"),
               *since = query_take(&r->parameters, "since");
    period start = {0}, end = {INFINITY, INFINITY};
    from = text_or(from, since);
    const char *const texts[] = {from, to};
    for (size_t i = 0; i < 2; i++) {
        period *read = i ? &end : &start;
        if (texts[i] && span_number(span_of(texts[i]), &read->start) && read->start >= 0 &&
            read->start < 1e11)
            read->end = read->start;
        else if (texts[i] && !dates_parse(texts[i], r->now, read, err))
            return error_prefix(err, "%s (in Unix seconds, or as a date)", i ? "to" : "from");
    }
    *out = (period){from ? start.start : fmax(0, (to ? end.end : r->now) - usual_seconds), end.end};
    return out->start <= out->end || error_set(err, "the period ends before it starts; swap from and to");
}

int request_reply(const request *r, json_t *body) {
    json_write(r->out, body, JSON_COMPACT);
    json_decref(body);
    return 200;
}

int request_end_reply(const request *r) {
    buffer_add_text(r->out, r->hub->demo ? ",\"demo\":true}" : "}");
    return 200;
}

int request_refuse(const request *r, const error *err) {
    return exchange_fail(r->exchange, 400, "%s", err->message);
}
