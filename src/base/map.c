#include "base/map.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

struct map_entry {
    const char *key;
    uint32_t key_size;
    uint32_t hash; /* 0 marks a free entry */
    const void *value;
};

static span key_of(const struct map_entry *entry) {
    return (span){entry->key, entry->key_size};
}

uint64_t map_hash(span bytes, uint64_t seed) {
#ifdef FUZZING
    /* A fuzzer counts the collisions as coverage, and must find the same ones in each run. */
    const uintptr_t secret = 1;
#else
    /* The address differs in each run, so nobody can prepare keys that collide. */
    static const char anchor;
    const uintptr_t secret = (uintptr_t)&anchor;
#endif
    /* Seeds that are close could else cancel the difference between two short keys. */
    uint64_t spread_seed = (seed ^ secret) * 0x9E3779B97F4A7C15ULL;
    return XXH3_64bits_withSeed(bytes.at, bytes.size, spread_seed) | 1ULL << 63;
}

uint64_t map_hash_number(double number, uint64_t seed) {
    return map_hash((span){(const char *)&number, sizeof number}, seed);
}

uint64_t map_stable_hash(span bytes, uint64_t seed) {
    return XXH3_64bits_withSeed(bytes.at, bytes.size, seed);
}

void map_free(map *m) {
    free(m->entries);
    free(m->followed_by);
    *m = (map){0};
}

static uint32_t short_hash(span key) {
    return (uint32_t)map_hash(key, 0) | 1U << 31;
}

static struct map_entry *place_of(const map *m, span key, uint32_t hash) {
    for (size_t i = hash;; i++) {
        struct map_entry *entry = &m->entries[i & (m->capacity - 1)];
        if (!entry->hash || (entry->hash == hash && span_equal(key_of(entry), key)))
            return entry;
    }
}

void *map_get(const map *m, span key) {
    return m->count ? (void *)place_of(m, key, short_hash(key))->value : NULL;
}

void *map_get_in_sequence(map *m, span key, size_t value_bytes) {
    if (!m->count)
        return NULL;
    if (!m->followed_by)
        m->followed_by = memory_new(m->capacity * sizeof *m->followed_by);
    size_t found = (size_t)(place_of(m, key, short_hash(key)) - m->entries), next = m->followed_by[found];
    /* The last call fetched the next entry, so its value and the entry after it can be fetched now. */
    __builtin_prefetch(&m->entries[m->followed_by[next]]);
    __builtin_prefetch(&m->followed_by[m->followed_by[next]]);
    memory_prefetch(m->entries[next].value, m->entries[next].value ? value_bytes + CACHE_LINE : 0);
    m->followed_by[m->last_found] = (uint32_t)found;
    m->last_found = found;
    return (void *)m->entries[found].value;
}

void map_reserve(map *m, size_t count) {
    if (count * 4 < m->capacity * 3)
        return;
    map grown = {.count = m->count, .capacity = 16};
    while (count * 4 >= grown.capacity * 3)
        grown.capacity *= 2;
    grown.entries = memory_new(grown.capacity * sizeof *grown.entries);
    for (size_t i = 0; i < m->capacity; i++)
        if (m->entries[i].hash)
            *place_of(&grown, key_of(&m->entries[i]), m->entries[i].hash) = m->entries[i];
    map_free(m);
    *m = grown;
}

void map_put(map *m, span key, const void *value) {
    map_reserve(m, m->count);
    uint32_t hash = short_hash(key);
    struct map_entry *entry = place_of(m, key, hash);
    m->count += !entry->hash;
    *entry = (struct map_entry){.key = key.at, .key_size = (uint32_t)key.size, .hash = hash, .value = value};
}

void map_remove(map *m, span key) {
    struct map_entry *removed = m->count ? place_of(m, key, short_hash(key)) : NULL;
    if (!removed || !removed->hash)
        return;
    m->count--;
    removed->hash = 0;
    removed->value = NULL;
    /* Those after it may have been pushed past it. */
    for (size_t i = (size_t)(removed - m->entries) + 1; m->entries[i & (m->capacity - 1)].hash; i++) {
        struct map_entry moved = m->entries[i & (m->capacity - 1)];
        m->entries[i & (m->capacity - 1)] = (struct map_entry){0};
        *place_of(m, key_of(&moved), moved.hash) = moved;
    }
}

void *map_next(const map *m, size_t *place) {
    while (*place < m->capacity)
        if (m->entries[(*place)++].hash)
            return (void *)m->entries[*place - 1].value;
    return NULL;
}
