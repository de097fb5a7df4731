/* The hub's /metrics. */
#pragma once

#include "export/remote_write/writer.h"
#include "fleet/findings/findings.h"
#include "fleet/ledger.h"
#include "store/store.h"

typedef struct {
    const fleet *fleet;
    const ledger *ledger;
    const findings *findings;
    store *store;                /* may be NULL */
    const remote_writer *writer; /* may be NULL */
} metrics_input;

void metrics_write(const metrics_input *hub, buffer *out);
