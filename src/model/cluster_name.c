#include "model/cluster_name.h"

#include "base/text.h"

const char *cluster_name_from(arena *a, span text) {
    char *name = text.size ? arena_copy(a, text) : NULL;
    for (char *c = name; c && *c; c++)
        *c = (char)(strchr(CLUSTER_NAME_CHARACTERS, *c) ? *c : '-');
    return name;
}

static bool drop_scheduler(span *id) {
    return span_drop_prefix(id, "slurm:") || span_drop_prefix(id, "k8s:");
}

span cluster_scope_of(const char *id) {
    span rest = span_of(id);
    size_t size = drop_scheduler(&rest) ? strcspn(rest.at, "/:") : 0;
    return (span){rest.at, size && rest.at[size] == '/' ? size : 0};
}

const char *cluster_scope_id(arena *a, const char *id, const char *scope) {
    span rest = span_of(scope ? id : NULL);
    return !drop_scheduler(&rest) || cluster_scope_of(id).size
               ? id
               : arena_format(a, "%.*s%s/%s", (int)(rest.at - id), id, scope, rest.at);
}
