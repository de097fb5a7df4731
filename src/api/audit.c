#include "api/audit.h"

#include <math.h>

#include "api/listing.h"
#include "api/route_table.h"
#include "base/log.h"
#include "base/text.h"
#include "net/network.h"
#include "store/audit.h"

#define ITEM audit_entry
column_list audit_columns(arena *a) {
    static const column table[] = {NUMBER("at", at),         TEXT("user", user), TEXT("action", action),
                                   TEXT("subject", subject), TEXT("note", note), TEXT("way", way),
                                   TEXT("address", address)};
    return COLUMNS(a, table);
}

void audit_record(request *r) {
    error err;
    AUTO_JSON json_t *body = request_body(r, &err);
    audit_entry entry = {known(floor(r->now * 1000) / 1000),
                         r->caller.person.name,
                         way_names[r->caller.way],
                         network_spell(&r->memory, network_address_of(&r->exchange->peer)),
                         r->deed.action,
                         text_or(r->deed.subject, arena_text(&r->memory, span_of(r->id))),
                         json_get_text(body, "note")};
    if (!store_commit(r->hub->store, audit_write, &entry, &err))
        log_line("%s %s by %s is not in the audit record: %s", entry.action, text_or(entry.subject, ""),
                 text_or(entry.user, "an admin"), err.message);
}

static const void *fetch(void *d, arena *memory, int64_t key) {
    return audit_read(d, memory, key);
}

int list_audit(request *r) {
    error err;
    period when;
    listing *l =
        request_period(r, INFINITY, &when, &err) ? listing_open(r, audit_columns(&r->memory), &err) : NULL;
    if (!l)
        return request_refuse(r, &err);
    for (db_row *row = audit_query(r->db, when); db_next(r->db, row);) {
        AUTO_ARENA arena a = {0};
        listing_offer(l, audit_read(r->db, &a, sqlite3_column_int64(row, 0)), sqlite3_column_int64(row, 0));
    }
    return listing_finish(l, fetch, r->db, NULL);
}
