/* TLS handshakes by libcurl wait their turn. Each costs as much as forty scrapes, so a fleet's all at once
 * would time out, and be tried again all at once. */
#pragma once

#include <sys/queue.h>

struct event_base;
typedef struct handshake_queue handshake_queue;

/* A place in the queue, which its owner keeps. */
typedef struct handshake {
    void (*start)(void *context);
    void *context;
    handshake_queue *queue; /* NULL unless it waits */
    TAILQ_ENTRY(handshake) link;
} handshake;

handshake_queue *handshake_queue_new(struct event_base *loop);
void handshake_queue_free(handshake_queue *queue);
/* Its `start` runs later, never within this call. */
void handshake_queue_join(handshake_queue *queue, handshake *h);
/* Does nothing unless it waits. */
void handshake_queue_leave(handshake *h);
