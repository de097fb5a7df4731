/* One line on stderr, safe for a terminal whatever the arguments hold. */
#pragma once

#include <stdatomic.h>

#include "base/memory.h"

void log_line(const char *format, ...) PRINTF(1, 2);
/* For a limit that is met again at every reading. Safe on any thread. */
#define LOG_ONCE(...)                                                                                        \
    do {                                                                                                     \
        static atomic_flag said_ = ATOMIC_FLAG_INIT;                                                         \
        if (!atomic_flag_test_and_set(&said_))                                                               \
            log_line(__VA_ARGS__);                                                                           \
    } while (0)
