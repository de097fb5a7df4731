#include "source/demo.h"

#include <event2/event.h>
#include <stdlib.h>

#include "source/demo/machines.h"
#include "source/demo/schedulers.h"
#include "source/demo/servers.h"
#include "source/source.h"

extern const source_type demo_source;

reading *demo_reading(double now) {
    reading *r = reading_new();
    demo_list_jobs(r, now);
    for (const demo_node *node = demo_nodes; node->name; node++)
        if (node->age_hours == 0 || now >= demo_began_at() - node->age_hours * HOUR)
            demo_list_node(r, node, demo_add_machine(r, node, now));
    demo_list_servers(r, now);
    reading_settle(r);
    return r;
}

typedef struct {
    source *handle;
    double interval_seconds;
    struct event *timer;
} demo;

static void on_timer(evutil_socket_t fd, short what, void *context) {
    demo *d = context;
    source_deliver(d->handle, demo_reading(clock_now().at), 0);
    clock_arm(d->timer, d->interval_seconds);
}

static const option options[] = {
    {.name = "demo",
     .kind = OPTION_SWITCH,
     .help = "Show a simulated fleet instead of real GPUs; all output is marked as simulated",
     .names_source = true},
    {0}};

static bool list_targets(const settings *s, target_list *list, error *err) {
    if (!settings_on(s, "demo"))
        return true;
    if (list->targets.count) {
        error_write(err, "--demo cannot be mixed with real sources, or made-up figures would count as real; "
                         "remove --demo or the sources");
        return settings_note_key(s, "demo", err);
    }
    return target_list_add(list, &(target){.type = &demo_source, .name = "simulated fleet"}, err);
}

static void *start(source *handle, const source_context *context, const target *t) {
    demo *d = memory_new(sizeof *d);
    *d = (demo){.handle = handle,
                .interval_seconds = context->interval_seconds,
                .timer = memory_checked(evtimer_new(context->loop, on_timer, d))};
    clock_arm(d->timer, 0);
    return d;
}

static void stop(void *state) {
    event_free(((demo *)state)->timer);
    free(state);
}

const source_type demo_source = {.kind = "demo",
                                 .options = options,
                                 .spacing_seconds = 0,
                                 .list_targets = list_targets,
                                 .start = start,
                                 .stop = stop,
                                 .offers = DEMO_OFFERS};
