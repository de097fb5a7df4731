#include "words/shortage_words.h"

#include <math.h>

#include "base/buffer.h"

/* Rounded down, so that asking for as much finds it. */
static double gib_of(double bytes) {
    return floor(10 * bytes / (1 << 30)) / 10;
}

static const char *why_none_is_free(arena *a, const shortage_facts *facts) {
    const size_t counts[] = {facts->held, facts->such - facts->held - facts->unknown, facts->unknown};
    const char *const states[] = {"held", "not on offer (sick, closed, or divided by MIG)", "not read"};
    AUTO_BUFFER buffer parts = {0};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (counts[i])
            buffer_format(&parts, "%s%zu %s %s", parts.size ? ", " : "", counts[i],
                          counts[i] == 1 ? "is" : "are", states[i]);
    return arena_format(a, "No such GPU is %sfree: %s.", facts->unknown ? "known to be " : "",
                        buffer_text(&parts));
}

static const char *why_memory_lacks(arena *a, const shortage_facts *facts) {
    if (facts->most_fitting)
        return arena_format(a, "Enough are free, but no node has more than %zu with that much memory unused.",
                            facts->most_fitting);
    if (!facts->most_unused_bytes.known)
        return "Enough are free, but how much of their memory is unused is not known.";
    return arena_format(a, "Enough are free, but the most memory unused on one is %g GiB.",
                        gib_of(facts->most_unused_bytes.value));
}

/* What no wait would mend comes first. */
const char *shortage_reason(arena *a, const shortage_facts *facts) {
    if (!facts->such && facts->model && *facts->model)
        return arena_format(a, "No GPU is known to be of the kind \"%.60s\".", facts->model);
    if (!facts->such)
        return "No GPU is known there.";
    if (facts->largest_bytes.known && facts->largest_bytes.value < facts->memory_bytes)
        return arena_format(a, "No such GPU has that much memory: the largest can give %g GiB.",
                            gib_of(facts->largest_bytes.value));
    if (facts->most_on_a_node < facts->gpus)
        return arena_format(a, "No node has %zu such GPUs: the most on one is %zu.", facts->gpus,
                            facts->most_on_a_node);
    if (!facts->most_free)
        return why_none_is_free(a, facts);
    if (facts->most_free < facts->gpus)
        return arena_format(a, "No node has %zu free of one model: the most on one is %zu.", facts->gpus,
                            facts->most_free);
    return why_memory_lacks(a, facts);
}
