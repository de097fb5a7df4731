#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>

#define LARGEST_PREFETCH 16384

void *memory_checked(void *block) {
    if (!block) {
        fputs("gpusight: out of memory\n", stderr);
        abort();
    }
    return block;
}

void *memory_new(size_t size) {
    return memory_checked(calloc(1, size ? size : 1));
}

void *memory_resize(void *block, size_t size) {
    return memory_checked(realloc(block, size ? size : 1));
}

void memory_release(void *variable) {
    free(*(void **)variable);
}

void memory_prefetch(const char *at, size_t size) {
    for (size_t i = 0; i < size && i < LARGEST_PREFETCH; i += CACHE_LINE)
        __builtin_prefetch(at + i);
}
