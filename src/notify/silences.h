/* Keeps an Alertmanager silence on each alert whose finding is silenced.
 *
 * The alert goes on firing, since otherwise Alertmanager would call it resolved. Each silence is short and is
 * renewed, so one that a restart has lost track of soon ends by itself.
 */
#pragma once

#include "base/json.h"
#include "fleet/findings/state.h"
#include "net/http_call.h"

/* Zeroed but for the first three, it is ready. */
typedef struct {
    http_client *http;
    const findings *findings;
    const char *url; /* up to /api/v2/ */
    json_t *made;    /* by the finding's id: the silence's `id`, and `until` */
    http_call *call;
    char finding_id[32];
    double until, retry_at;
} silence_keeper;

void silences_poke(silence_keeper *k);
void silences_free(silence_keeper *k);
