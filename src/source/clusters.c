#include "source/clusters.h"

#include "base/text.h"
#include "base/text_list.h"
#include "model/cluster_name.h"

#define LONGEST_NAME_BYTES 63

const char *clusters_own_name(const settings *s) {
    const setting *name = settings_next(s, "cluster", NULL);
    return name && !(name->option->repeats && name->origin == FROM_FLAG) ? name->text : NULL;
}

bool clusters_take_name(arena *a, span *value, const char **name, error *err) {
    span given = {0};
    *name = NULL;
    if (!span_has(*value, "="))
        return true;
    span_next(value, '=', &given);
    *value = span_trim(*value);
    given = span_trim(given);
    *name = arena_copy(a, given);
    if (!span_only(given, CLUSTER_NAME_CHARACTERS) || given.size > LONGEST_NAME_BYTES)
        return error_set(
            err, "'%.80s' cannot name a cluster; use up to %d letters, digits, dots, hyphens and underscores",
            *name, LONGEST_NAME_BYTES);
    return value->size ||
           error_set(err,
                     "nothing follows '%s='; write that cluster's host, file or context after the =", *name);
}

/* A context of EKS is an ARN, which ends with the cluster's name. */
static const char *name_after(arena *a, const target *t) {
    const char *name = cluster_name_from(a, span_after_last(span_of(t->name), "/"));
    return t->port ? arena_format(a, "%s-%d", name, t->port) : name;
}

/* The one that keeps plain ids, or NULL. */
static const target *find_plain(const target_list *wanted, const char *own) {
    const target *last_unnamed = NULL;
    EACH(t, wanted->targets)
        if (!t->cluster)
            last_unnamed = t;
    if (last_unnamed)
        return last_unnamed;
    EACH(t, wanted->targets)
        if (text_equal(t->cluster, own))
            return t;
    return NULL;
}

bool clusters_add(const settings *s, target_list *list, const target_list *wanted, error *err) {
    AUTO_ARENA arena a = {0};
    string_array names = {0};
    const char *own = clusters_own_name(s);
    const target *plain = find_plain(wanted, own);
    EACH(each, wanted->targets) {
        target t = *each;
        if (!t.cluster && wanted->targets.count > 1)
            t.cluster = each == plain && own ? own : name_after(&a, &t);
        if (t.cluster && text_is_among(names, t.cluster))
            return error_set(err, "two clusters go by the name '%s'; give each its own name, as in east=%s",
                             t.cluster, t.name);
        text_add_once(&a, &names, t.cluster);
        t.scope = each == plain ? NULL : t.cluster;
        t.name =
            t.scope && !text_equal(t.scope, t.name) ? arena_format(&a, "%s/%s", t.scope, t.name) : t.name;
        if (!target_list_add(list, &t, err))
            return false;
    }
    return true;
}

static const char *within(arena *a, const char *scope, const char *name) {
    return scope && name ? arena_format(a, "%s/%s", scope, name) : name;
}

void clusters_claim_reading(reading *r, const char *cluster, const char *scope) {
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
