#include "base/buffer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

void buffer_free(buffer *b) {
    free(b->data);
    *b = (buffer){0};
}

void buffer_truncate(buffer *b, size_t size) {
    if (size < b->size)
        b->data[b->size = size] = '\0';
}

char *buffer_reserve(buffer *b, size_t more) {
    size_t needed = b->size + more + 1;
    if (!b->data || needed > b->capacity) {
        b->capacity = needed + needed / 2 + 64;
        b->data = memory_resize(b->data, b->capacity);
    }
    return b->data + b->size;
}

void buffer_add(buffer *b, span piece) {
    char *end = buffer_reserve(b, piece.size);
    if (piece.size)
        memcpy(end, piece.at, piece.size);
    end[piece.size] = '\0';
    b->size += piece.size;
}

void buffer_add_text(buffer *b, const char *text) {
    buffer_add(b, span_of(text));
}

void buffer_add_char(buffer *b, char c) {
    buffer_add(b, (span){&c, 1});
}

void buffer_vformat(buffer *b, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    char *end = buffer_reserve(b, 0);
    int written = vsnprintf(end, b->capacity - b->size, format, arguments);
    size_t size = written > 0 ? (size_t)written : 0;
    if (size >= b->capacity - b->size)
        vsnprintf(buffer_reserve(b, size), size + 1, format, again);
    va_end(again);
    b->size += size;
}

void buffer_format(buffer *b, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(b, format, arguments);
    va_end(arguments);
}

const char *buffer_text(const buffer *b) {
    return b->data ? b->data : "";
}

span buffer_span(const buffer *b) {
    return (span){buffer_text(b), b->size};
}

bool buffer_next_line(buffer *partial, span *chunk, span *line) {
    size_t size = chunk->size;
    if (!span_next(chunk, '\n', line))
        return false;
    bool finished = line->size < size;
    if (finished && !partial->size)
        return true;
    buffer_add(partial, *line);
    *line = buffer_span(partial);
    return finished;
}

void buffer_add_number(buffer *out, double value) {
    /* Values have few places, and printf is many times slower. */
    int places = value == trunc(value) ? 0 : 6;
    double scaled = places ? round(value * 1e6) : value;
    if (!(value >= 0 && scaled < (places ? 1e15 : 1e18)) ||
        fabs(scaled - value * (places ? 1e6 : 1)) > scaled * 4e-16) {
        buffer_format(out, "%.15g", value);
        return;
    }
    char digits[24], *end = digits + sizeof digits, *start = end;
    unsigned long long rest = (unsigned long long)scaled;
    for (; places && rest % 10 == 0; places--)
        rest /= 10;
    do {
        *--start = (char)('0' + rest % 10);
        rest /= 10;
        if (--places == 0)
            *--start = '.';
    } while (rest || places >= 0);
    buffer_add(out, (span){start, (size_t)(end - start)});
}
