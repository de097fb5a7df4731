#include "base/log.h"

#include <stdio.h>

#include "base/text.h"

void log_line(const char *format, ...) {
    AUTO_BUFFER buffer raw = {0};
    AUTO_BUFFER buffer printable = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&raw, format, arguments);
    va_end(arguments);
    text_add_printable(&printable, buffer_span(&raw));
    fprintf(stderr, "gpusight: %s\n", buffer_text(&printable));
}
