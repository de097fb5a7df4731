#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_write(error *err, const char *format, ...) {
    error written; /* an argument may be the old message */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(written.message, sizeof written.message, format, arguments);
    va_end(arguments);
    *err = written;
}

void error_write_prefix(error *err, const char *format, ...) {
    char prefix[sizeof err->message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    error_write(err, "%s: %s", prefix, err->message);
}
