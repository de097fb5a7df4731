/* A page of metrics as remote-write requests. No I/O. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"

/* Adds requests to `out`, each as its count of samples and then its bytes with their length. A series of
 * `earlier` that `page` lacks gets a stale marker. `extra` has names and values by turns, for series that
 * lack them. */
size_t encode_requests(span page, span earlier, string_array extra, int64_t milliseconds, buffer *out);
