#include "source/host_clusters.h"

#include <unistd.h>

#include "base/map.h"
#include "base/text.h"
#include "model/cluster_name.h"
#include "source/clusters.h"
#include "source/target.h"

static bool starts_with_name(span value) {
    span name = span_before_first(value, "=");
    return name.size < value.size && span_only(name, CLUSTER_NAME_CHARACTERS);
}

/* In `dG9rZW4=:x@gpu1`, the sign is part of a user's name. */
static bool starts_with_credentials(span value) {
    return span_has(span_before_first(value, "/?,# \t\n"), "@");
}

static bool list_has_name(const char *option_name, span value) {
    bool may_have_credentials = text_equal(option_name, "scrape");
    return starts_with_name(value) && !hostlist_starts_with_mpi_setting(value) &&
           !(may_have_credentials && starts_with_credentials(value));
}

static void give_cluster(target_list *list, size_t first, const char *cluster) {
    for (size_t i = first; cluster && i < list->targets.count; i++) {
        list->targets.items[i].cluster = cluster;
        list->targets.items[i].is_cluster_given = true;
    }
}

bool host_clusters_read_lists(const settings *s, const char *option_name, target_list *list,
                              hostlist_visitor *visit, void *context, error *err) {
    for (const setting *value = NULL; (value = settings_next(s, option_name, value));) {
        span rest = span_trim(span_of(value->text)), line;
        const char *cluster = NULL;
        size_t first = list->targets.count;
        if (list_has_name(option_name, rest) && !clusters_take_name(&list->memory, &rest, &cluster, err) &&
            !settings_note(s, value, err))
            return false;
        while (span_next(&rest, '\n', &line))
            if (!hostlist_line(line, visit, context, err) && !settings_note(s, value, err))
                return false;
        give_cluster(list, first, cluster);
    }
    return true;
}

const char *host_clusters_path_of(const char *value) {
    bool has_name = starts_with_name(span_of(value)) && access(value, F_OK) != 0;
    return has_name ? strchr(value, '=') + 1 : value;
}

bool host_clusters_read_files(const settings *s, const char *option_name, target_list *list,
                              host_file_visitor *visit, void *context, error *err) {
    for (const setting *value = NULL; (value = settings_next(s, option_name, value));) {
        span whole = span_of(value->text);
        const char *path = host_clusters_path_of(value->text), *cluster = NULL;
        size_t first = list->targets.count;
        if (path != value->text && !clusters_take_name(&list->memory, &whole, &cluster, err) &&
            !settings_note(s, value, err))
            return false;
        /* The message names the file, so a flag before it would add nothing. */
        if (!visit(context, path, err) && !settings_note(s, value->origin == FROM_CONFIG ? value : NULL, err))
            return false;
        give_cluster(list, first, cluster);
    }
    return true;
}

bool host_clusters_settle_repeats(target_list *list, error *err) {
    AUTO_ARENA arena keys = {0};
    AUTO_MAP map cluster_by_key = {0};
    EACH(t, list->targets) {
        if (!t->is_cluster_given)
            continue;
        span key = span_of(target_key(&keys, t));
        const char *other = map_get(&cluster_by_key, key);
        if (other && !text_equal(other, t->cluster))
            return error_set(err,
                             "%s is listed in two clusters, %s and %s; keep it in one, or write each "
                             "machine's own address",
                             t->name, other, t->cluster);
        map_put(&cluster_by_key, key, t->cluster);
    }
    if (!cluster_by_key.count)
        return true;
    EACH(t, list->targets)
        if (!t->cluster) {
            t->cluster = map_get(&cluster_by_key, span_of(target_key(&keys, t)));
            t->is_cluster_given = t->cluster != NULL;
        }
    return true;
}

host_placer host_placer_new(const settings *s, const target_list *configured, bool had_several_labels) {
    host_placer p = {.own_name = clusters_own_name(s),
                     .has_several_labels = had_several_labels,
                     .is_told_to_use_labels = settings_text(s, "cluster-label") != NULL};
    EACH(t, configured->targets)
        if (t->type->offers & OFFERS_JOBS)
            ARRAY_ADD(&p.memory, p.schedulers, t);
    return p;
}

static const target *scheduler_of(const host_placer *p, const char *cluster) {
    EACH(each, p->schedulers)
        if (text_equal(text_or((*each)->cluster, p->own_name), cluster))
            return *each;
    return NULL;
}

void host_placer_note_labels(host_placer *p, const target_list *list) {
    EACH(t, list->targets) {
        if (!t->labelled_cluster)
            continue;
        p->first_label = text_or(p->first_label, t->labelled_cluster);
        p->has_several_labels |= !text_equal(p->first_label, t->labelled_cluster);
        p->label_names_a_scheduler |= scheduler_of(p, t->labelled_cluster) != NULL;
    }
}

/* Labels that go by other names than the schedulers do would part each node from its exporter. */
static bool uses_labels(const host_placer *p) {
    if (p->is_told_to_use_labels)
        return true;
    return p->schedulers.count ? p->label_names_a_scheduler : p->has_several_labels;
}

target host_placer_place(const host_placer *p, const target *t) {
    target placed = *t;
    if (!t->cluster && t->labelled_cluster && uses_labels(p)) {
        placed.cluster = t->labelled_cluster;
        placed.is_cluster_given = true;
    }
    if (!placed.is_cluster_given)
        return placed;
    /* The jobs that it sees must have the ids that their scheduler gives them. */
    const target *own_scheduler = scheduler_of(p, placed.cluster);
    if (own_scheduler)
        placed.scope = own_scheduler->scope;
    else
        placed.scope = text_equal(placed.cluster, p->own_name) ? NULL : placed.cluster;
    return placed;
}
