/* The routes that read the store. They run on another thread, so they see nothing of the present picture. */
#pragma once

#include "base/dates.h"
#include "serve/api.h"
#include "serve/columns.h"
#include "serve/query.h"

typedef struct question {
    const hub_view *hub;
    /* Gives the status. */
    int (*answer)(struct question *q, db *d, buffer *out);
    arena memory;
    parameter_list parameters;
    double now;
    const char *id;
    json_t *present; /* what the picture says of that id, or NULL */
} question;

/* Sets `e->later`, and gives the question so that more can be added to it. */
question *past_ask(const hub_view *hub, span query, int (*answer)(question *q, db *d, buffer *out),
                   exchange *e);
/* Takes `from`, `to` and `since` out of the parameters. With no `to`, the end is infinite. */
bool past_period(question *q, double usual_seconds, period *out, error *err);
/* Ends a reply that began with `{`. */
int past_end_reply(const question *q, buffer *out);

int past_history(question *q, db *d, buffer *out);
int past_report(question *q, db *d, buffer *out);
int past_workloads(question *q, db *d, buffer *out);
column_list past_report_columns(arena *a);
