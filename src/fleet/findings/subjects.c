#include "fleet/findings/subjects.h"
#include "base/text.h"

#include <stdlib.h>

subject *subject_of(findings *all, const char *key) {
    subject *s = map_get_in_sequence(&all->subjects, span_of(key), sizeof *s);
    if (!s) {
        s = memory_new(sizeof *s + strlen(key) + 1);
        memcpy(s->key, key, strlen(key));
        s->is_gpu = !key[0] || key[1] != ':';
        map_put(&all->subjects, span_of(s->key), s);
    }
    return s;
}

void subject_set_holder(subject *s, const fleet_workload *w) {
    s->holder_id =
        memory_resize(s->holder_id, strlen(w->record.id) + span_of(w->record.user).size +
                                        span_of(w->record.group).size + span_of(w->record.name).size + 4);
    char *user = stpcpy(s->holder_id, w->record.id) + 1,
         *group = stpcpy(user, text_or(w->record.user, "")) + 1,
         *name = stpcpy(group, text_or(w->record.group, "")) + 1;
    stpcpy(name, text_or(w->record.name, ""));
    s->holder_user = w->record.user ? user : NULL;
    s->holder_group = w->record.group ? group : NULL;
    s->holder_name = w->record.name ? name : NULL;
}

void tracker_close(findings *all, subject *s, tracker *w, double now) {
    tracker **link = &s->trackers;
    while (*link != w)
        link = &(*link)->next;
    *link = w->next;
    if (w->finding) {
        w->finding->closed_at = known(now);
        w->finding->state = "closed";
        w->finding->is_stored = false;
        all->version++;
    }
    free(w);
}

void subject_free(findings *all, subject *s, double now) {
    while (s->trackers)
        tracker_close(all, s, s->trackers, now);
    free(s->holder_id);
    if (s->is_gpu) {
        free(s->gpu.xids.events);
        free(s->gpu.counters);
    } else {
        free(s->node.ports);
        free(s->node.mismatch);
    }
    free(s);
}

tracker *tracker_add(subject *s, finding_kind kind) {
    tracker *w = memory_new(sizeof *w);
    *w = (tracker){.next = s->trackers, .kind = kind};
    return s->trackers = w;
}
