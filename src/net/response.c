#include "net/response.h"

#include <microhttpd.h>
#include <zlib.h>

#include "base/text.h"
#include <stdlib.h>

#define WORTH_COMPRESSING_BYTES 2048
#define PIECE_BYTES 32768

bool response_may_compress(struct MHD_Connection *link, const cached_reply *reply) {
    span rest = span_of(MHD_lookup_connection_value(link, MHD_HEADER_KIND, "Accept-Encoding")), item, coding;
    while (reply->body.size >= WORTH_COMPRESSING_BYTES && span_next(&rest, ',', &item)) {
        double quality = 1;
        span_next(&item, ';', &coding);
        if (span_skip_past(&item, "q="))
            span_number(span_trim(item), &quality);
        if (span_is_caseless(span_trim(coding), "gzip"))
            return quality > 0;
    }
    return false;
}

/* A piece at a time, as the client takes them, so that a large reply does not hold up the loop. */
static ssize_t compress_piece(void *context, uint64_t position, char *piece, size_t room) {
    z_stream *stream = context;
    stream->next_out = (Bytef *)piece;
    stream->avail_out = (uInt)room;
    deflate(stream, Z_FINISH);
    return room > stream->avail_out ? (ssize_t)(room - stream->avail_out) : MHD_CONTENT_READER_END_OF_STREAM;
}

static void end_compressing(void *stream) {
    deflateEnd(stream);
    free(stream);
}

static struct MHD_Response *compressed(const buffer *body) {
    z_stream *stream = memory_new(sizeof *stream);
    *stream = (z_stream){.next_in = (Bytef *)body->data, .avail_in = (uInt)body->size};
    if (deflateInit2(stream, Z_BEST_SPEED, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        memory_checked(NULL);
    return MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, PIECE_BYTES, compress_piece, stream,
                                             end_compressing);
}

bool response_send(struct MHD_Connection *link, int status, const cached_reply *reply,
                   const char *allowed_methods, bool compresses) {
    const char *const headers[][2] = {
        {"Content-Type", text_or(reply->type, "application/json")},
        {"Content-Encoding", compresses ? "gzip" : NULL},
        {"Cache-Control", "no-cache"},
        {"Vary", "Accept-Encoding"},
        {"X-Content-Type-Options", "nosniff"},
        {"Referrer-Policy", "no-referrer"},
        {"Content-Security-Policy",
         "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
         "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
        {"WWW-Authenticate", status == 401 ? "Bearer" : NULL},
        {"Allow", status == 405 ? text_or(allowed_methods, "GET, HEAD") : NULL}};
    struct MHD_Response *response =
        memory_checked(compresses ? compressed(&reply->body)
                                  : MHD_create_response_from_buffer(reply->body.size, reply->body.data,
                                                                    MHD_RESPMEM_PERSISTENT));
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        if (headers[i][1])
            MHD_add_response_header(response, headers[i][0], headers[i][1]);
    bool queued = MHD_queue_response(link, (unsigned)status, response) == MHD_YES;
    MHD_destroy_response(response);
    return queued;
}
