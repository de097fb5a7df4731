/* History that is not sealed yet. Frames are appended as they come, so open chunks take no memory. */
#pragma once

#include "store/scribe.h"
#include "store/track.h"

void journal_append(scribe *s, segment *open, double at, span frame);
/* Turns a little of a segment that is no longer filled into chunks. False if there is none. */
bool journal_seal(scribe *s);
/* Adds one series' points of the windows from `first` to `last`. */
void journal_read(db *d, int64_t series, int metric, int64_t first, int64_t last, track *into);
