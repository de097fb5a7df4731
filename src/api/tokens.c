/* Personal tokens. */
#include "api/tokens.h"

#include <math.h>

#include "api/audit.h"
#include "api/listing.h"
#include "api/route_table.h"
#include "api/sign_in/gate.h"
#include "base/secret.h"
#include "base/text.h"

#define ITEM credential
column_list token_columns(arena *a) {
    static const column table[] = {TEXT("id", id),
                                   TEXT("user", user),
                                   TEXT("note", note),
                                   NUMBER("created_at", created_at),
                                   NUMBER("last_used_at", last_used_at),
                                   NUMBER("expires_at", expires_at),
                                   TEXT("parent", parent)};
    return columns_all_public(COLUMNS(a, table)); /* a caller is given only their own */
}

static int oldest_first(const void *a, const void *b) {
    const credential *first = *(credential *const *)a, *second = *(credential *const *)b;
    int order = maybe_compare(first->created_at, second->created_at);
    return order ? order : text_compare(first->id, second->id);
}

/* Someone who has only taken a name has no say over the tokens of its real owner. */
static bool is_callers(const caller *who, const credential *c) {
    if (who->person.role == ROLE_ADMIN)
        return who->way != WAY_OPEN; /* a revocation cannot be undone, so it needs someone known */
    return text_equal(c->user, who->person.name) && (c->is_self_named || !who->is_self_named);
}

static credential_list callers_tokens(request *r) {
    credential_list all = r->hub->gate ? keyring_list(r->hub->gate->keyring, &r->memory, r->now)
                                       : (credential_list){0},
                    theirs = {0};
    EACH(c, all)
        if (!(*c)->is_session && is_callers(&r->caller, *c))
            ARRAY_ADD(&r->memory, theirs, *c);
    ARRAY_SORT(theirs, oldest_first);
    return theirs;
}

int list_tokens(request *r) {
    credential_list tokens = callers_tokens(r);
    return listing_answer(r, token_columns(&r->memory), ITEMS(tokens), NULL);
}

static void record_token(request *r, const char *action, const credential *c) {
    r->audit.action = action;
    r->audit.subject = arena_format(&r->memory, "%s of %s", c->id, c->user);
    keyring_add_record(r->hub->gate->keyring, audit_entry_of(r));
}

int create_token(request *r) {
    gate *g = r->hub->gate;
    exchange *e = r->exchange;
    error err;
    AUTO_JSON json_t *body = request_body(r, &err);
    maybe seconds = json_get_number(body, "seconds");
    credential made = {.way = way_names[WAY_TOKEN],
                       .user = roles_tidy_name(&r->memory,
                                               text_or(json_get_text(body, "user"), r->caller.person.name),
                                               g->config.email_domains),
                       .note = json_get_text(body, "note"),
                       .parent = r->caller.token_id,
                       .created_at = known(floor(r->now * 1000) / 1000),
                       .expires_at = seconds.known ? known(floor(r->now + seconds.value)) : UNKNOWN,
                       .is_self_named = r->caller.is_self_named && r->caller.person.role != ROLE_ADMIN};
    const char *secret = arena_format(&r->memory, TOKEN_PREFIX "%s", secret_new(&r->memory, 32));
    if (!body)
        return request_refuse(r, &err);
    if (r->caller.way == WAY_OPEN)
        return exchange_fail(e, 409,
                             "the hub does not know who you are, so it gives you no token; make one on its "
                             "machine, or give it a way to sign in");
    if (r->caller.way == WAY_VIEWER_TOKEN)
        return exchange_fail(e, 403,
                             "the viewers' token is nobody's, so it makes no other; ask an admin for one");
    if (!made.user)
        return exchange_fail(e, 400, "`user` is missing, or is no name; give a person's, of up to 256 bytes");
    if (!person_answers_for(&r->caller.person, made.user, NULL))
        return exchange_fail(e, 403, "only an admin may make a token for someone else; give your own name");
    if (seconds.known && !(seconds.value >= 1 && seconds.value < 1e10))
        return exchange_fail(e, 400, "`seconds` is how long it lasts, from 1 up; leave it out for no end");
    key_outcome outcome = keyring_add(g->keyring, &r->memory, &made, secret);
    if (outcome == KEY_PARENT_ENDED)
        return exchange_fail(e, 401, "the token that you came with has just ended; sign in again");
    if (outcome == KEY_TOO_MANY)
        return exchange_fail(e, 409, "that user is at the limit of %d tokens; revoke one first",
                             MOST_CREDENTIALS_A_USER);
    record_token(r, "create_token", &made);
    if (!keyring_save(g->keyring, &err)) {
        record_token(r, "revoke_token", &made);
        keyring_end(g->keyring, made.id, NULL);
        return exchange_fail(e, 500, "no token was made: %s; make room on the disk, and try again",
                             err.message);
    }
    json_t *reply = columns_to_json_for(token_columns(&r->memory), &made, r->viewer);
    json_object_set_new(reply, "token", json_string(secret));

    return request_reply(r, reply);
}

static int keep_revocation(request *r) {
    error err;
    if (!keyring_save(r->hub->gate->keyring, &err))
        json_object_set_new(
            r->present, "warning",
            json_from_text(arena_format(
                &r->memory, "it has ended, but until the disk has room a restart would bring it back: %s",
                err.message)));
    return request_reply(r, json_incref(r->present));
}

int revoke_token(request *r) {
    credential_list tokens = callers_tokens(r);
    EACH(c, tokens)
        if (text_equal((*c)->id, r->id)) {
            record_token(r, "revoke_token", *c);
            keyring_end(r->hub->gate->keyring, r->id, NULL);
            r->present = columns_to_json_for(token_columns(&r->memory), *c, r->viewer);

            return request_hand_over(r, keep_revocation);
        }
    return exchange_fail(r->exchange, 404, "no token of yours has that id; `gpusight token list` shows them");
}
