#include "export/remote_write/page_reader.h"

#define LINES_A_STEP 500

static void read_lines(page_reader *r) {
    span unread = span_from(buffer_span(&r->piece), r->read_bytes), text;
    for (size_t done = 0; done < LINES_A_STEP && span_next(&unread, '\n', &text); done++) {
        sample_line line;
        if (!exposition_split(text, &line) || !line.name.size)
            continue;
        span identity = {line.name.at, (size_t)(line.value.at - line.name.at)};
        if (map_get(&r->seen, identity))
            continue;
        map_put(&r->seen, identity, r);
        gone_note(r->gone, &line);
        encoder_add(&r->encoder, &line, false);
    }
    r->read_bytes = r->piece.size - unread.size;
}

static bool mark_gone(page_reader *r) {
    AUTO_BUFFER buffer lines = {0};
    bool has_more = gone_take(r->gone, &lines);
    sample_line line;
    for (span rest = buffer_span(&lines), text; span_next(&rest, '\n', &text);)
        if (exposition_split(text, &line))
            encoder_add(&r->encoder, &line, true);
    return has_more;
}

static void end_source(page_reader *r) {
    if (r->rest.end)
        r->rest.end(r->rest.context);
    r->rest = (body_source){0};
}

bool page_reader_step(page_reader *r) {
    if (mark_gone(r))
        return true;
    if (r->has_ended) {
        encoder_flush(&r->encoder);
        return r->has_ended = false;
    }
    if (r->read_bytes < r->piece.size) {
        read_lines(r);
        return true;
    }
    map_free(&r->seen);
    buffer_free(&r->piece);
    r->read_bytes = 0;
    r->has_ended = !r->rest.add_piece;
    if (r->has_ended)
        gone_end_page(r->gone);
    else if (!r->rest.add_piece(r->rest.context, &r->piece))
        end_source(r);
    return true;
}

void page_reader_free(page_reader *r) {
    end_source(r);
    gone_free(r->gone);
    encoder_free(&r->encoder);
    buffer_free(&r->piece);
    map_free(&r->seen);
}
