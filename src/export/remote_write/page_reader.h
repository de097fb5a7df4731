/* Turns a page of metrics into requests a little at a time, so that no page is held whole or holds up the
 * loop. */
#pragma once

#include "base/map.h"
#include "export/remote_write/encode.h"
#include "export/remote_write/gone.h"
#include "net/exchange.h"

/* Zeroed but for `gone`, it is ready. */
typedef struct {
    gone_series *gone;
    encoder encoder;
    buffer piece;     /* set these two to begin a page */
    body_source rest; /* zeroed if the piece is the last */

    size_t read_bytes; /* of the piece */
    map seen;          /* its series, since a receiver refuses one that comes twice */
    bool has_ended;
} page_reader;

/* False once the page is all in the encoder's requests, with a stale marker for each series that has gone. */
bool page_reader_step(page_reader *r);
void page_reader_free(page_reader *r);
