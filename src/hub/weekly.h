/* Has each week's digests made off the loop, and queued once. */
#pragma once

#include "base/worker.h"
#include "hub/hub.h"
#include "notify/notifier.h"

/* Zeroed, it holds nothing. */
typedef struct {
    hub *hub;
    notifier *notifier;
    double sent_until, retry_at; /* the second is on the steady clock */

    worker *worker;
    const price_list *prices; /* held for it */
    const char *public_url;
    period week;
    json_t *digests;
} weekly;

/* `stored` has the week that the last hub sent. */
void weekly_open(weekly *w, hub *h, notifier *n, const notice_changes *stored);
void weekly_poke(weekly *w);
void weekly_close(weekly *w);
