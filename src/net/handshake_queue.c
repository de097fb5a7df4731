#include "net/handshake_queue.h"

#include <event2/event.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/clock.h"

/* Counted from the last start, and so longer on a loop that is busy. */
#define SPACING_SECONDS 0.008

struct handshake_queue {
    struct event *timer;
    TAILQ_HEAD(, handshake) waiting;
};

static void start_next(evutil_socket_t fd, short what, void *context) {
    handshake_queue *queue = context;
    handshake *first = TAILQ_FIRST(&queue->waiting);
    if (!first)
        return;
    clock_arm(queue->timer, SPACING_SECONDS);
    handshake_queue_leave(first);
    first->start(first->context);
}

handshake_queue *handshake_queue_new(struct event_base *loop) {
    handshake_queue *queue = memory_new(sizeof *queue);
    queue->timer = memory_checked(evtimer_new(loop, start_next, queue));
    TAILQ_INIT(&queue->waiting);
    return queue;
}

void handshake_queue_free(handshake_queue *queue) {
    event_free(queue->timer);
    free(queue);
}

void handshake_queue_join(handshake_queue *queue, handshake *h) {
    h->queue = queue;
    TAILQ_INSERT_TAIL(&queue->waiting, h, link);
    if (!evtimer_pending(queue->timer, NULL))
        clock_arm(queue->timer, 0);
}

void handshake_queue_leave(handshake *h) {
    if (h->queue)
        TAILQ_REMOVE(&h->queue->waiting, h, link);
    h->queue = NULL;
}
