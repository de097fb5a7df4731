/* One exporter's reply, read piece by piece as it arrives, so that it is never held whole. */
#pragma once

#include "source/scrape/host.h"

#define LARGEST_REPLY_MIB 32

typedef struct reply reply;

/* What one reply leaves for the next from the same exporter. Zeroed, it knows nothing. */
typedef struct {
    host_counters counters;
    size_t reading_bytes;
    double gpus, fields_of_a_gpu, read_at;
} reply_state;

/* reply_finish renews `state`, which may be NULL. */
reply *reply_new(reply_state *state);
/* Accepts NULL. */
void reply_free(reply *r);
/* False once the reply is past a limit. */
bool reply_feed(reply *r, span piece);

/* NULL if the text was not metrics. A reply with nothing that we know gives no node, and a node that is not
 * named has a NULL name. Unless `framed`, a last line with no end is taken for a cut. The caller frees the
 * reading. */
reading *reply_finish(reply *r, bool framed, error *err);
/* All of the above, for a reply that is at hand. */
reading *reply_parse(span whole, error *err);
