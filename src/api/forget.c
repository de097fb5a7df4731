/* Forgetting a person who has left. */
#include "fleet/forget.h"
#include "api/route_table.h"
#include "api/sign_in/gate.h"
#include "store/forget.h"

static int answer_when_stored(request *r) {
    const forgetting *job = r->written;
    error err;
    if (!store_end_commit(r->hub->store, r->write, &err))
        return exchange_fail(r->exchange, 500, "%s; make room on the disk, and try again", err.message);
    if (job->runs == 0)
        return exchange_fail(r->exchange, 404, NOBODY_MESSAGE, r->id);
    return request_reply(
        r, json_pack("{ss so}", "alias", job->user.alias, "workloads", json_from_maybe(known(job->runs))));
}

int forget_user(request *r) {
    const hub_view *hub = r->hub;
    const fleet_workload *obstacle = forget_find_obstacle(request_picture(r), r->id);
    forgetting *job = r->written = ARENA_NEW(&r->memory, forgetting);
    if (!*r->id)
        return exchange_fail(r->exchange, 400, "the name is empty; give a user's");
    if (obstacle)
        return exchange_fail(r->exchange, 409,
                             "%s has not ended, and would bring the name back; forget '%.120s' once it has",
                             obstacle->id, r->id);
    job->user = forget_new(&r->memory, r->id);
    forget_in_memory(hub->fleet, hub->ledger, hub->findings, job->user);
    hub->changed(hub->context);
    keyring_end(hub->gate->keyring, NULL, r->id);
    r->deed.subject = job->user.alias;
    r->write = store_begin_commit(hub->store, forget_write, job, true);
    return request_hand_over(r, answer_when_stored);
}
