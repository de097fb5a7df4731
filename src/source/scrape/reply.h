/* One exporter's reply, read piece by piece as it arrives, so that it is never held whole. */
#pragma once

#include "model/reading.h"

#define LARGEST_REPLY_MIB 32

typedef struct reply reply;

reply *reply_new(void);
/* Accepts NULL. */
void reply_free(reply *r);
/* False once the reply is past a limit. */
bool reply_feed(reply *r, span piece, error *err);
/* NULL if the text was not metrics. A reply with no GPU gives no node, and a node that is not named has a
 * NULL name. Unless `framed`, a last line with no end is taken for a cut. The caller frees the reading. */
reading *reply_finish(reply *r, bool framed, error *err);
