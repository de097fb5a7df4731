/* An error is a sentence that names its cause and its fix. */
#pragma once

#include "base/memory.h"

typedef struct {
    char message[768];
} error;

void error_write(error *err, const char *format, ...) PRINTF(2, 3);
void error_write_prefix(error *err, const char *format, ...) PRINTF(2, 3);

static inline bool error_result(void) {
    return false;
}

/* Both give false, so that a failing function can return them. They are macros so that the static
 * analyser sees that too. */
#define error_set(...) (error_write(__VA_ARGS__), error_result())
#define error_prefix(...) (error_write_prefix(__VA_ARGS__), error_result())
