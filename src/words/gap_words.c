#include "words/gap_words.h"

#include "base/dates.h"

#define WHERE_TO_LOOK "The backfill's row in `gpusight sources` shows its progress, or why it fails"

static const char *explain(arena *a, const ledger_gap *gap) {
    switch (gap->cause) {
    case GAP_BACKFILL:
        return arena_format(a, "the backfill from %s is not done. " WHERE_TO_LOOK, gap->source);
    case GAP_UNREAD:
        return arena_format(
            a, "the hub was down or could not read %s. It reads that time as soon as it can. " WHERE_TO_LOOK,
            gap->source);
    case GAP_NO_SAMPLES:
        return "the hub was down, and Prometheus has no samples. Work that began or ended then is missing";
    default:
        return "the hub was down or could not read its sources, and none of them remembers that time. Work "
               "that began or ended then is missing";
    }
}

const char *gap_summary(arena *a, const ledger_gap *gap) {
    return arena_format(a, "From %s to %s, %s.", dates_format(a, gap->when.start),
                        dates_format(a, gap->when.end), explain(a, gap));
}
