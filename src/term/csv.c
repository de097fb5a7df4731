#include "term/csv.h"

#include "base/text.h"

static void add_text(span text, buffer *out) {
    AUTO_BUFFER buffer cell = {0};
    /* A spreadsheet would run this as a formula. */
    span start = span_trim(text);
    if (span_only((span){start.at, start.size > 0}, "=+-@"))
        buffer_add_char(&cell, '\'');
    text_add_printable(&cell, text);
    bool quoted = strpbrk(buffer_text(&cell), ",;\"");
    buffer_add_text(out, quoted ? "\"" : "");
    for (const char *c = buffer_text(&cell); *c; c++)
        buffer_add(out, *c == '"' ? span_of("\"\"") : (span){c, 1});
    buffer_add_text(out, quoted ? "\"" : "");
}

static void add_value(const json_t *value, buffer *out) {
    AUTO_BUFFER buffer joined = {0};
    const json_t *item = NULL;
    size_t i = 0;
    json_array_foreach(value, i, item)
        buffer_format(&joined, "%s%s", i ? " " : "", text_or(json_string_value(item), ""));
    if (json_is_string(value) || json_is_array(value))
        add_text(json_is_array(value) ? buffer_span(&joined) : span_of(json_string_value(value)), out);
    else if (json_is_number(value) || json_is_boolean(value))
        json_write(out, value, 0);
}

void csv_write(string_array fields, const json_t *items, buffer *out) {
    for (size_t row = 0; row <= json_array_size(items); row++)
        for (size_t i = 0; i < fields.count; i++) {
            if (row)
                add_value(json_object_get(json_array_get(items, row - 1), fields.items[i]), out);
            else
                add_text(span_of(fields.items[i]), out);
            buffer_add_char(out, i + 1 < fields.count ? ',' : '\n');
        }
}
