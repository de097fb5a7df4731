/* Samples as remote-write requests. No I/O. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "source/scrape/exposition.h"

/* Well within Amazon Managed Prometheus's 1 MB. */
#define SERIES_A_REQUEST 1000

/* Zeroed, it is ready. */
typedef struct {
    string_array extra; /* names and values by turns, for series that lack them */
    int64_t milliseconds;
    buffer requests; /* each is its count of samples, and then its bytes with their length */
    size_t samples;  /* in those */

    arena memory; /* of the request that is being filled */
    struct Prompb__Series **series;
    size_t count;
} encoder;

/* A stale one is marked so, whatever its value. */
void encoder_add(encoder *e, const sample_line *line, bool is_stale);
/* Ends the request that is being filled. */
void encoder_flush(encoder *e);
void encoder_free(encoder *e);
