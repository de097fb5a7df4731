#include "fuzz.h"

#include "source/scrape/reply.h"

static reading *read_in_pieces(span text, size_t most) {
    reply *r = reply_new(&(reply_state){0});
    for (bool going = true; going && text.size;) {
        span piece = {text.at, text.size < most ? text.size : most};
        going = reply_feed(r, piece);
        text = span_from(text, piece.size);
    }
    reading *read = reply_finish(r, true, &(error){0});
    reply_free(r);
    return read;
}

/* Small pieces never take the parser's quick path, so the two check each other. */
FUZZ(input) {
    reading *whole = read_in_pieces(input, SIZE_MAX), *pieced = read_in_pieces(input, 7);
    require(!whole == !pieced && (!whole || whole->nodes.count == pieced->nodes.count));
    for (size_t n = 0; whole && n < whole->nodes.count; n++) {
        const node_report *first = whole->nodes.items[n], *second = pieced->nodes.items[n];
        require(first->devices.count == second->devices.count);
        for (size_t i = 0; i < first->devices.count; i++)
            for (gpu_field field = 0; field < GPU_FIELD_COUNT; field++)
                require(maybe_equal(gpu_get(&first->devices.items[i]->values, field),
                                    gpu_get(&second->devices.items[i]->values, field)));
    }
    reading_free(pieced);
    digest(whole);
}
