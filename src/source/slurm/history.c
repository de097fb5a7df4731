#include "source/slurm/history.h"

#include <math.h>

#include <stdlib.h>

#include "source/slurm/cluster.h"
#include "source/slurm/shell.h"

#define PATIENCE_SECONDS 600
/* A window is asked for by its age, since Slurm's machine may be in another time zone. Its clock may be a
 * little off. */
#define SLACK_SECONDS 600

extern const source_type slurm_source;

struct slurm_history {
    target_list targets;
    slurm_shell *shell;
    char separator[SEPARATOR_SIZE];
    period window;
    history_handler *done;
    void *context;
};

/* Of the cluster whose ids are plain. */
static const target *find_target(const settings *s, target_list *all) {
    slurm_source.list_targets(s, all, &(error){0});
    EACH(t, all->targets)
        if (!t->scope)
            return t;
    return NULL;
}

bool slurm_history_is_named(const settings *s) {
    AUTO(target_list_free) target_list all = {0};
    return find_target(s, &all);
}

slurm_history *slurm_history_new(struct event_base *loop, const settings *s, history_handler *done,
                                 void *context) {
    slurm_history *h = memory_new(sizeof *h);
    *h = (slurm_history){.done = done, .context = context};
    const target *t = find_target(s, &h->targets);
    if (!t) {
        slurm_history_free(h);
        return NULL;
    }
    slurm_make_separator(h->separator);
    h->shell = shell_new(loop, t);
    return h;
}

static reading *read_jobs(const slurm_history *h, span output) {
    slurm_cluster c = {reading_new()};
    slurm_grants none = {0};
    size_t kept = 0;
    slurm_read_accounting(&c, output, h->separator);
    reading *r = c.reading;
    r->jobs.count = 0;
    /* sacct also gives those that only ran in the window. */
    EACH(j, c.jobs) {
        double end = (*j)->job->ended_at.value;
        if (end <= h->window.start || end > h->window.end || !(*j)->job->started_at.known)
            continue;
        r->warning =
            "no job that sacct has listed had a GPU; if some had, add gres/gpu to AccountingStorageTRES";
        if ((*j)->wanted.count)
            r->jobs.items[r->jobs.count++] = (c.jobs.items[kept++] = *j)->job;
    }
    c.jobs.count = kept;
    r->warning = kept ? NULL : r->warning;
    slurm_place_jobs(&c, &none, span_of(""));
    slurm_grants_free(&none);
    slurm_cluster_free(&c);
    return r;
}

static void on_answer(void *context, command_result result) {
    const slurm_history *h = context;
    error failure;
    error_write(&failure, "sacct failed (%s); check that Slurm's accounting is on, and slurmdbd",
                result.complaint);
    h->done(h->context, result.status ? NULL : read_jobs(h, buffer_span(result.output)),
            result.status ? failure.message : NULL);
}

void slurm_history_ask(slurm_history *h, period window) {
    AUTO_ARENA arena a = {0};
    double now = clock_now().at;
    h->window = window;
    shell_run(h->shell,
              arena_format(&a, "sacct -a -X -D -p -n -S now-%.0f -E now-%.0f --delimiter=%s -o " SACCT_FIELDS,
                           now - window.start + SLACK_SECONDS, fmax(0, now - window.end - SLACK_SECONDS),
                           h->separator),
              PATIENCE_SECONDS, on_answer, h);
}

void slurm_history_free(slurm_history *h) {
    if (!h)
        return;
    shell_free(h->shell);
    target_list_free(&h->targets);
    free(h);
}
