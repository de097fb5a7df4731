/* Replies on their way out. Clients that ask for the same large thing at once share one copy. While many wait
 * to be taken, they are kept compressed and unpacked as they go. */
#pragma once

#include "base/buffer.h"
#include <sys/queue.h>

typedef struct cached_reply {
    TAILQ_ENTRY(cached_reply) link;
    buffer body;
    size_t size; /* unpacked */
    bool is_packed;
    const char *type; /* a literal */
    double made_at;
    LIST_HEAD(, reply_reader) readers;
    char key[];
} cached_reply;

/* A client that has yet to take all of a reply. */
typedef struct reply_reader {
    LIST_ENTRY(reply_reader) link;
    cached_reply *reply;
} reply_reader;

/* The oldest come first. */
typedef TAILQ_HEAD(reply_cache, cached_reply) reply_cache;

/* One that was made just now for the same key, or NULL. */
cached_reply *reply_cache_find(const reply_cache *cache, const char *key);
/* Takes `body`. With an empty key it is never found. Give it a reader at once. */
cached_reply *reply_cache_add(reply_cache *cache, const char *key, const char *type, buffer body);
void reply_cache_hold(cached_reply *reply, reply_reader *reader);
/* False while so much waits that no large reply should be added. */
bool reply_cache_has_room(const reply_cache *cache);
/* A reply is freed with its last reader. Accepts a zeroed reader. */
void reply_cache_release(reply_cache *cache, reply_reader *reader);
