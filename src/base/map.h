/* A hash map from text to a pointer. A zeroed map is empty and ready. Keys are borrowed. */
#pragma once

#include <stdint.h>

#include "base/memory.h"
#include "base/span.h"

typedef struct {
    struct map_entry *entries;
    size_t count, capacity;
} map;

#define AUTO_MAP AUTO(map_free)

void map_free(map *m);
/* NULL if the key is absent. */
void *map_get(const map *m, span key);
/* Replaces an earlier value. */
void map_put(map *m, span key, const void *value);
/* Not stable between runs. */
uint64_t map_hash(span bytes, uint64_t seed);
/* The same in every run and release. */
uint64_t map_stable_hash(span bytes, uint64_t seed);
