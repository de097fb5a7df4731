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

static const char *within(arena *a, const char *scope, const char *name) {
    return scope && name ? arena_format(a, "%s/%s", scope, name) : name;
}

void cluster_claim_reading(reading *r, const char *cluster, const char *scope) {
    arena *a = &r->memory;
    cluster = arena_string(a, cluster);
    EACH(job, r->jobs) {
        (*job)->cluster = cluster;
        (*job)->id = cluster_scope_id(a, (*job)->id, scope);
        (*job)->alias = within(a, scope, (*job)->alias);
    }
    EACH(q, r->quotas) {
        q->cluster = cluster;
        q->name = within(a, scope, q->name);
    }
    EACH(note, r->notes)
        note->name = within(a, scope, note->name);
    /* Those series have no label to tell clusters by. */
    r->metrics = scope ? NULL : r->metrics;
}
