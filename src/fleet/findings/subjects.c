#include "fleet/findings/subjects.h"

#include <stdlib.h>

subject *subject_of(findings *all, const char *key) {
    subject *s = map_get_in_turn(&all->subjects, span_of(key), sizeof *s);
    if (!s) {
        s = memory_new(sizeof *s + strlen(key) + 1);
        memcpy(s->key, key, strlen(key));
        s->is_gpu = !key[0] || key[1] != ':';
        map_put(&all->subjects, span_of(s->key), s);
    }
    return s;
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
    free(s->holder_user);
    free(s->holder_group);
    free(s->node.ports);
    free(s->gpu.xids.events);
    free(s);
}

tracker *tracker_add(subject *s, finding_kind kind) {
    tracker *w = memory_new(sizeof *w);
    *w = (tracker){s->trackers, kind};
    return s->trackers = w;
}
