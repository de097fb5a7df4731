/* Allocation that never returns NULL, and variables that free themselves. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define CACHE_LINE 64
#define AUTO(fn) __attribute__((cleanup(fn)))
#define AUTO_FREE AUTO(memory_release)
#define PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Zeroed. Running out of memory aborts, here and in every module. */
void *memory_new(size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *block, size_t size) __attribute__((returns_nonnull));
/* Returns `block`, which a library allocated; aborts if it is NULL. */
void *memory_checked(void *block) __attribute__((returns_nonnull));
/* Frees the pointer that `variable` points at. */
void memory_release(void *variable);
/* Starts to bring it, or its first 16 KiB, into the processor's cache. */
void memory_prefetch(const char *at, size_t size);
