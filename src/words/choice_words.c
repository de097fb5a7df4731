#include "words/choice_words.h"

static const char *why_too_few(arena *a, const choice_facts *choice) {
    size_t gpus = choice->gpus, nodes = choice->nodes;
    const char *wanted = gpus == 1 ? "such a whole GPU free" : arena_format(a, "%zu such GPUs free", gpus);
    size_t fitting = choice->fitting_nodes;
    if (!fitting)
        return arena_format(a, "%zu nodes were asked for, and none has %s.", nodes, wanted);
    if (fitting < nodes)
        return arena_format(a, "%zu nodes were asked for, and only %zu %s %s.", nodes, fitting,
                            fitting == 1 ? "has" : "have", wanted);
    return arena_format(a,
                        "%zu nodes have %s, but one job could get only %zu of those nodes: the rest are in "
                        "another cluster or partition, or under another scheduler.",
                        fitting, wanted, choice->most_together);
}

const char *choice_summary(arena *a, const choice_facts *choice) {
    size_t nodes = choice->nodes;
    if (choice->most_together < nodes)
        return why_too_few(a, choice);
    const char *models = choice->has_mixed_models ? " They are not all of one model." : "";
    if (!choice->place)
        return arena_format(a, "These %zu nodes share no place that is known, so they may be far apart.%s",
                            nodes, models);
    return arena_format(a, "These %zu nodes are together in %s, which has %zu.%s", nodes, choice->place,
                        choice->place_nodes, models);
}
