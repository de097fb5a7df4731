#include "cli/check_places.h"

#include "base/text_list.h"
#include "fleet/picture/places.h"

#define MOST_NAMED 8

bool check_places(const fleet *f, FILE *out) {
    const topology *file = f->lasting.topology;
    AUTO_ARENA arena a = {0};
    AUTO_MAP map matched = {0};
    string_array strangers = {0}, left_out = {0};
    if (!file)
        return true;
    EACH(node, f->nodes) {
        const topology_node *typed = places_in_file(f, *node);
        if (typed)
            map_put(&matched, span_of(typed->name), typed);
        else if (!(*node)->places.count)
            ARRAY_ADD(&a, left_out, (*node)->name);
    }
    EACH(typed, file->nodes)
        if (!map_get(&matched, span_of((*typed)->name)))
            ARRAY_ADD(&a, strangers, arena_format(&a, "%s (line %zu)", (*typed)->name, (*typed)->line));
    fprintf(out, "Places in the topology file: %zu. Nodes of that file that were found: %zu of %zu.\n",
            file->place_count, matched.count, file->nodes.count);
    if (strangers.count)
        fprintf(out,
                "  No node has the name %s.\n"
                "  That is normal for a node without GPUs. Otherwise, spell the name as `gpusight nodes` "
                "shows it.\n",
                text_list(&a, strangers, MOST_NAMED));
    if (left_out.count)
        fprintf(out, "  In no place: %s.\n", text_list(&a, left_out, MOST_NAMED));
    return matched.count > 0;
}
