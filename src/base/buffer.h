/* Growing text. A zeroed buffer is empty and ready. */
#pragma once

#include <stdarg.h>

#include "base/memory.h"
#include "base/span.h"

typedef struct {
    char *data;
    size_t size, capacity;
} buffer;

#define AUTO_BUFFER AUTO(buffer_free)

void buffer_free(buffer *b);
void buffer_truncate(buffer *b, size_t size);
/* Makes room for `more` bytes and a terminator, and gives where they would go. */
char *buffer_reserve(buffer *b, size_t more);
void buffer_add(buffer *b, span piece);
void buffer_add_text(buffer *b, const char *text);
void buffer_add_char(buffer *b, char c);
/* To 15 digits, as JSON and Prometheus both read it. */
void buffer_add_number(buffer *out, double value);
void buffer_format(buffer *b, const char *format, ...) PRINTF(2, 3);
void buffer_vformat(buffer *b, const char *format, va_list arguments) PRINTF(2, 0);
/* Terminated, never NULL; borrowed until the buffer changes. */
const char *buffer_text(const buffer *b);
span buffer_span(const buffer *b);

/* Splits a stream into lines. Takes the next whole line from `*chunk`; what is left of an unfinished one
 * waits in `partial`. The caller empties `partial` once it has used a line. */
bool buffer_next_line(buffer *partial, span *chunk, span *line);
