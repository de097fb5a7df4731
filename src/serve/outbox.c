#include "serve/outbox.h"

#include <event2/buffer.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/clock.h"

#define SHARED_SECONDS 1
#define GRACE_SECONDS 1
/* Beside twice the largest, since two Prometheus replicas may each be reading a large fleet's /metrics. */
#define MOST_WAITING_BYTES (32 << 20)

typedef struct delivery {
    LIST_ENTRY(delivery) link;
    parcel *parcel;
    int fd;
} delivery;

void outbox_init(outbox *o) {
    TAILQ_INIT(&o->parcels);
}

parcel *outbox_find(const outbox *o, const char *key) {
    parcel *p = NULL;
    double now = clock_now().steady;
    TAILQ_FOREACH(p, &o->parcels, link)
        if (*key && now - p->made_at < SHARED_SECONDS && strcmp(p->key, key) == 0)
            return p;
    return NULL;
}

static void make_room(const outbox *o, double now) {
    size_t waiting = 0, largest = 0;
    const parcel *p = NULL;
    const delivery *d = NULL;
    TAILQ_FOREACH(p, &o->parcels, link) {
        waiting += p->body.size;
        largest = p->body.size > largest ? p->body.size : largest;
    }
    TAILQ_FOREACH(p, &o->parcels, link) {
        if (waiting <= MOST_WAITING_BYTES + 2 * largest || now - p->made_at < GRACE_SECONDS)
            return;
        waiting -= p->body.size;
        LIST_FOREACH(d, &p->deliveries, link)
            shutdown(d->fd, SHUT_RDWR);
    }
}

parcel *outbox_add(outbox *o, const char *key, buffer body) {
    parcel *p = memory_new(sizeof *p + strlen(key) + 1);
    *p = (parcel){.outbox = o, .body = body, .made_at = clock_now().steady};
    memcpy(p->key, key, strlen(key) + 1);
    TAILQ_INSERT_TAIL(&o->parcels, p, link);
    make_room(o, p->made_at);
    return p;
}

static void on_gone(const void *data, size_t size, void *context) {
    delivery *d = context;
    parcel *p = d->parcel;
    LIST_REMOVE(d, link);
    free(d);
    if (!LIST_EMPTY(&p->deliveries))
        return;
    if (p->outbox)
        TAILQ_REMOVE(&p->outbox->parcels, p, link);
    buffer_free(&p->body);
    free(p);
}

void outbox_send(parcel *p, struct evbuffer *out, int fd) {
    delivery *d = memory_new(sizeof *d);
    *d = (delivery){.parcel = p, .fd = fd};
    LIST_INSERT_HEAD(&p->deliveries, d, link);
    evbuffer_add_reference(out, p->body.data, p->body.size, on_gone, d);
}

void outbox_close(outbox *o) {
    parcel *p = NULL;
    TAILQ_FOREACH(p, &o->parcels, link)
        p->outbox = NULL;
}
