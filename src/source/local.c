/* This machine, read by an agent of our own that writes to a pipe; with no NVML, through nvidia-smi. */
#include <event2/event.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/child.h"
#include "base/text.h"
#include "source/scrape/reply.h"
#include "source/ssh/session.h"

#define RESTART_SECONDS 2

extern const source_type local_source;

static const option options[] = {
    {.name = "local",
     .kind = OPTION_SWITCH,
     .help = "Watch this machine; this is the default when no other source is given",
     .names_source = true},
    {0}};

typedef struct {
    source *handle;
    const source_context *context;
    const target *target;
    struct event *starter;
    child *agent;
    void *session; /* in place of the agent */
    buffer partial, page;
    reply_state state;
    bool has_read;
} local_reader;

static bool list_targets(const settings *s, target_list *list, error *err) {
    char name[256] = "localhost";
    gethostname(name, sizeof name - 1);
    return !settings_on(s, "local") ||
           target_list_add(list, &(target){.type = &local_source, .name = name, .node = name}, err);
}

static void read_page(local_reader *w) {
    error err;
    reply *parser = reply_new(&w->state);
    reply_feed(parser, buffer_span(&w->page));
    reading *r = reply_finish(parser, true, &err);
    const node_report *node = r && r->nodes.count ? r->nodes.items[0] : NULL;
    reply_free(parser);
    buffer_truncate(&w->page, 0);
    if (node && (node->devices.count || !node->faults.count)) {
        w->has_read = true;
        source_deliver(w->handle, r, 0);
        return;
    }
    if (node && !w->has_read && text_equal(node->faults.items[0].cause, "no_library")) {
        child_stop(w->agent);
        w->agent = NULL;
        w->session = session_start(w->handle, w->context, w->target, (const char *const[]){"sh", NULL});
    } else {
        source_fail(w->handle, "%s", r ? text_or(r->warning, "the reader gave nothing") : err.message);
    }
    reading_free(r);
}

static void on_output(void *context, span bytes) {
    local_reader *w = context;
    for (span line; w->agent && buffer_next_line(&w->partial, &bytes, &line);
         buffer_truncate(&w->partial, 0)) {
        buffer_add(&w->page, line);
        buffer_add_char(&w->page, '\n');
        if (span_is(line, "# EOF"))
            read_page(w);
    }
}

static void on_agent_exit(void *context, int status, const char *complaints) {
    local_reader *w = context;
    w->agent = NULL;
    source_fail(w->handle, "the reader of this machine ended with status %d, and is started again: %s",
                status, complaints);
    clock_arm(w->starter, RESTART_SECONDS);
}

static void on_start(evutil_socket_t fd, short what, void *context) {
    static const child_handlers handlers = {on_output, on_agent_exit};
    local_reader *w = context;
    char interval[32];
    error err;
    snprintf(interval, sizeof interval, "%.0fms", 1000 * fmin(w->context->interval_seconds, 60));
    buffer_truncate(&w->partial, 0);
    buffer_truncate(&w->page, 0);
    const char *last_flag = settings_on(w->context->settings, "no-find-servers") ? "--no-find-servers" : NULL;
    w->agent = child_start(
        w->context->loop,
        (const char *const[]){CHILD_SELF, "agent", "--stream", "--interval", interval, last_flag, NULL},
        &handlers, w, &err);
    if (!w->agent)
        on_agent_exit(w, 127, err.message);
}

static void *start(source *handle, const source_context *context, const target *t) {
    local_reader *w = memory_new(sizeof *w);
    *w = (local_reader){.handle = handle,
                        .context = context,
                        .target = t,
                        .starter = memory_checked(evtimer_new(context->loop, on_start, w))};
    clock_arm(w->starter, 0);
    return w;
}

static void stop(void *state) {
    local_reader *w = state;
    if (w->session)
        session_stop(w->session);
    child_stop(w->agent);
    event_free(w->starter);
    buffer_free(&w->partial);
    buffer_free(&w->page);
    free(w);
}

const source_type local_source = {.kind = "local",
                                  .options = options,
                                  .spacing_seconds = 0,
                                  .sole = true,
                                  .list_targets = list_targets,
                                  .start = start,
                                  .stop = stop};
