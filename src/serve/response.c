#include "serve/response.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <zlib.h>

#include "base/address.h"
#include "base/text.h"

#define WORTH_COMPRESSING_BYTES 2048
#define WORTH_SHARING_BYTES (256 << 10)

static bool is_near(struct evhttp_request *request) {
    char *peer = NULL;
    ev_uint16_t port = 0;
    evhttp_connection_get_peer(evhttp_request_get_connection(request), &peer, &port);
    return peer && address_is_loopback(peer);
}

static bool wants_gzip(struct evhttp_request *request) {
    span rest = span_of(evhttp_find_header(evhttp_request_get_input_headers(request), "Accept-Encoding")),
         item, coding;
    while (span_next(&rest, ',', &item)) {
        double quality = 1;
        span_next(&item, ';', &coding);
        if (span_skip_past(&item, "q="))
            span_number(span_trim(item), &quality);
        if (span_is_caseless(span_trim(coding), "gzip"))
            return quality > 0;
    }
    return false;
}

static void compress_body(buffer *body) {
    z_stream stream = {.next_in = (Bytef *)body->data, .avail_in = (uInt)body->size};
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        memory_checked(NULL);
    buffer packed = {0};
    do {
        char chunk[16384];
        stream.next_out = (Bytef *)chunk;
        stream.avail_out = sizeof chunk;
        deflate(&stream, Z_FINISH);
        buffer_add(&packed, (span){chunk, sizeof chunk - stream.avail_out});
    } while (stream.avail_out == 0);
    deflateEnd(&stream);
    buffer_free(body);
    *body = packed;
}

/* On loopback, compressing costs more than it saves. */
static bool takes_gzip(struct evhttp_request *request) {
    return wants_gzip(request) && !is_near(request);
}

static const char *key_of(arena *a, struct evhttp_request *request, bool authorized) {
    return authorized && evhttp_request_get_command(request) == EVHTTP_REQ_GET
               ? arena_format(a, "%d%s", takes_gzip(request), evhttp_request_get_uri(request))
               : "";
}

static void add_headers(struct evhttp_request *request, int status, const char *type) {
    const char *const fixed[][2] = {
        {"Content-Type", text_or(type, "application/json")},
        {"Cache-Control", "no-cache"},
        {"Vary", "Accept-Encoding"},
        {"X-Content-Type-Options", "nosniff"},
        {"Referrer-Policy", "no-referrer"},
        {"Content-Security-Policy",
         "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
         "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
        {"WWW-Authenticate", status == 401 ? "Bearer" : NULL},
        {"Allow", status == 405 ? "GET, HEAD" : NULL}};
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        if (fixed[i][1])
            evhttp_add_header(headers, fixed[i][0], fixed[i][1]);
}

static void send_parcel(struct evhttp_request *request, int status, parcel *p) {
    struct bufferevent *link = evhttp_connection_get_bufferevent(evhttp_request_get_connection(request));
    add_headers(request, status, p->type);
    if (p->is_compressed)
        evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Encoding", "gzip");
    outbox_send(p, evhttp_request_get_output_buffer(request), bufferevent_getfd(link));
    /* By default a reply goes out 16 KiB at a time, each with a turn of the loop. */
    bufferevent_set_max_single_write(link, 1 << 20);
    evhttp_send_reply(request, status, NULL, NULL);
}

bool response_repeat(outbox *o, struct evhttp_request *request, bool authorized) {
    AUTO_ARENA arena a = {0};
    parcel *p = TAILQ_EMPTY(&o->parcels) ? NULL : outbox_find(o, key_of(&a, request, authorized));
    if (p)
        send_parcel(request, 200, p);
    return p;
}

void response_send(outbox *o, struct evhttp_request *request, int status, exchange *e) {
    AUTO_ARENA arena a = {0};
    /* If the client has gone, sending frees the request. */
    if (!evhttp_request_get_connection(request) || evhttp_request_get_command(request) == EVHTTP_REQ_HEAD ||
        !e->body.size) {
        buffer_free(&e->body);
        add_headers(request, status, e->type);
        evhttp_send_reply(request, status, NULL, NULL);
        return;
    }
    bool shares = status == 200 && e->body.size >= WORTH_SHARING_BYTES,
         compresses = e->body.size >= WORTH_COMPRESSING_BYTES && takes_gzip(request);
    if (compresses)
        compress_body(&e->body);
    parcel *p = outbox_add(o, shares ? key_of(&a, request, e->authorized) : "", e->body);
    p->type = e->type;
    p->is_compressed = compresses;
    send_parcel(request, status, p);
}
