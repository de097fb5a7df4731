#include "net/reply_cache.h"

#include <sys/socket.h>

#include "base/clock.h"
#include <stdlib.h>

#define SHARED_SECONDS 1
#define GRACE_SECONDS 1
/* Beside twice the largest, since two Prometheus replicas may each be reading a large fleet's /metrics. */
#define MOST_WAITING_BYTES (32 << 20)

cached_reply *reply_cache_find(const reply_cache *cache, const char *key) {
    cached_reply *reply = NULL;
    double now = clock_now().steady;
    TAILQ_FOREACH(reply, cache, link)
        if (now - reply->made_at < SHARED_SECONDS && strcmp(reply->key, key) == 0)
            return reply;
    return NULL;
}

static void make_room(const reply_cache *cache, double now) {
    size_t waiting = 0, largest = 0;
    const cached_reply *reply = NULL;
    const reply_reader *reader = NULL;
    TAILQ_FOREACH(reply, cache, link) {
        waiting += reply->body.size;
        largest = reply->body.size > largest ? reply->body.size : largest;
    }
    TAILQ_FOREACH(reply, cache, link) {
        if (waiting <= MOST_WAITING_BYTES + 2 * largest || now - reply->made_at < GRACE_SECONDS)
            return;
        waiting -= reply->body.size;
        LIST_FOREACH(reader, &reply->readers, link)
            shutdown(reader->fd, SHUT_RDWR);
    }
}

cached_reply *reply_cache_add(reply_cache *cache, const char *key, const char *type, buffer body) {
    cached_reply *reply = memory_new(sizeof *reply + strlen(key) + 1);
    *reply = (cached_reply){.body = body, .type = type, .made_at = clock_now().steady};
    memcpy(reply->key, key, strlen(key) + 1);
    TAILQ_INSERT_TAIL(cache, reply, link);
    make_room(cache, reply->made_at);
    return reply;
}

void reply_cache_hold(cached_reply *reply, reply_reader *reader, int fd) {
    *reader = (reply_reader){.reply = reply, .fd = fd};
    LIST_INSERT_HEAD(&reply->readers, reader, link);
}

void reply_cache_release(reply_cache *cache, reply_reader *reader) {
    cached_reply *reply = reader->reply;
    if (!reply)
        return;
    LIST_REMOVE(reader, link);
    if (!LIST_EMPTY(&reply->readers))
        return;
    TAILQ_REMOVE(cache, reply, link);
    buffer_free(&reply->body);
    free(reply);
}
