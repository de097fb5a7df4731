/* Large replies on their way out. Clients that ask for the same thing at once share one copy, and those that
 * do not take theirs are hung up on before they fill the memory. */
#pragma once

#include <sys/queue.h>

#include "base/buffer.h"

struct evbuffer;

typedef struct parcel {
    TAILQ_ENTRY(parcel) link;
    struct outbox *outbox;
    buffer body;
    const char *type; /* a literal */
    bool is_compressed;
    double made_at;
    LIST_HEAD(, delivery) deliveries;
    char key[];
} parcel;

typedef struct outbox {
    TAILQ_HEAD(, parcel) parcels; /* the oldest first */
} outbox;

void outbox_init(outbox *o);
/* One that was made just now for the same key, or NULL. */
parcel *outbox_find(const outbox *o, const char *key);
/* Takes `body`. With an empty key it is never found. It must be sent at once. */
parcel *outbox_add(outbox *o, const char *key, buffer body);
/* Adds it to what goes out on the socket `fd`. It is freed when its last client has it, or has gone. */
void outbox_send(parcel *p, struct evbuffer *out, int fd);
/* Parcels may outlast it. */
void outbox_close(outbox *o);
