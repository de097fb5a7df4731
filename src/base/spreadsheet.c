#include "base/spreadsheet.h"

#include <csv.h>

#include "base/text.h"

static void add_text(span text, buffer *out) {
    AUTO_BUFFER buffer cell = {0};
    /* A spreadsheet would run this as a formula. */
    span start = span_trim(text);
    if (span_only((span){start.at, start.size > 0}, "=+-@"))
        buffer_add_char(&cell, '\'');
    text_add_printable(&cell, text);
    if (!strpbrk(buffer_text(&cell), ",;\"")) {
        buffer_add(out, buffer_span(&cell));
        return;
    }
    size_t room = 2 * cell.size + 2;
    char *quoted = buffer_reserve(out, room);
    out->size += csv_write(quoted, room, buffer_text(&cell), cell.size);
}

static void add_value(const json_t *value, buffer *out) {
    AUTO_BUFFER buffer joined = {0};
    EACH_JSON(item, value) {
        buffer_add_text(&joined, item_at ? " " : "");
        json_is_string(item) ? buffer_add_text(&joined, json_string_value(item))
                             : json_write(&joined, item, JSON_COMPACT);
    }
    const char *name;
    json_t *figure;
    json_object_foreach((json_t *)value, name, figure) {
        buffer_format(&joined, "%s%s=", joined.size ? " " : "", name);
        json_write(&joined, figure, 0);
    }
    if (json_is_string(value) || json_is_array(value) || json_is_object(value))
        add_text(json_is_string(value) ? span_of(json_string_value(value)) : buffer_span(&joined), out);
    else if (json_is_number(value) || json_is_boolean(value))
        json_write(out, value, 0);
}

void spreadsheet_add_header(string_array fields, buffer *out) {
    for (size_t i = 0; i < fields.count; i++) {
        add_text(span_of(fields.items[i]), out);
        buffer_add_char(out, i + 1 < fields.count ? ',' : '\n');
    }
}

void spreadsheet_add_row(string_array fields, const json_t *item, buffer *out) {
    for (size_t i = 0; i < fields.count; i++) {
        add_value(json_object_get(item, fields.items[i]), out);
        buffer_add_char(out, i + 1 < fields.count ? ',' : '\n');
    }
}
