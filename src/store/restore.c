#include "store/restore.h"

#include "base/log.h"
#include "fleet/runs.h"
#include "store/nodes.h"
#include "store/runs.h"

#define RESTORED_ENDED_SECONDS 3600

void store_restore_nodes(store *s, fleet *f, moment now) {
    error err;
    db *d = store_begin_reading(s);
    nodes_restore(d, &f->registry, now.at);
    if (!store_end_reading(s, d, &err))
        log_line("%s", err.message);
}

void store_restore(store *s, fleet *f, ledger *l, moment now) {
    AUTO_ARENA arena a = {0};
    error err;
    store_restore_nodes(s, f, now);
    db *d = store_begin_reading(s);
    f->is_recorded = true;
    f->recorded_since = maybe_or(db_fact(d, "began_at"), known(now.at)).value;
    f->recorded_until = db_fact(d, "written_at");

    db_row *saved = db_query(d, "SELECT data FROM saved WHERE name = 'accounts'", "");
    if (db_next(d, saved))
        accounts_restore(&l->accounts, now, db_bytes(saved, 0));
    run_list runs = runs_since(d, &a, l->prices, now.at - RESTORED_ENDED_SECONDS, 1000);
    EACH(w, runs) {
        (*w)->last_seen.steady = now.steady - ((*w)->ended_at.known ? now.at - (*w)->ended_at.value : 0);
        fleet_remember(f, *w);
    }
    if (!store_end_reading(s, d, &err))
        log_line("%s", err.message);
}

void store_restore_findings(store *s, findings *all, moment now) {
    AUTO_ARENA arena a = {0};
    error err;
    db *d = store_begin_reading(s);
    finding_list kept = findings_read(d, &a, 0, 2000);
    EACH(f, kept)
        findings_restore(all, *f, now);
    if (!store_end_reading(s, d, &err))
        log_line("%s", err.message);
}
