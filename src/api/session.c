/* Who is asking, and a browser's signing in and out. */
#include "api/audit.h"
#include "api/route_table.h"
#include "api/sign_in/cookies.h"
#include "api/sign_in/gate.h"
#include "api/sign_in/oidc.h"
#include "base/log.h"
#include "base/secret.h"
#include "base/text.h"
#include "base/text_list.h"
#include "store/records/bindings.h"

#define ATTEMPT_SECONDS 900
#define SLOW_SECONDS 3
#define HIDDEN_GROUPS_NOTICE                                                                                 \
    "The provider left out your groups (_claim_names), as Entra does past 200, so they give you no role "    \
    "here. An admin can have it send only those that are assigned to this application."

int answer_me(request *r) {
    const person *p = &r->caller.person;
    const char *way_out =
        r->caller.way == WAY_PROXY || r->caller.way == WAY_OIDC ? r->hub->gate->config.sign_out_url : NULL;
    string_array groups = {0};
    EACH(group, p->groups)
        text_add_once(&r->memory, &groups, *group);
    EACH(account, p->job_accounts)
        text_add_once(&r->memory, &groups, *account);
    json_t *me = json_object();
    json_object_set_new(me, "name", json_from_text(text_or(p->name, role_names[p->role])));
    json_object_set_new(me, "role", json_string(role_names[p->role]));
    json_object_set_new(me, "groups", json_from_texts(groups));
    json_object_set_new(me, "leads", json_from_texts(p->led_groups));
    json_object_set_new(me, "visibility",
                        json_string(visibility_names[r->viewer ? p->visibility : SEES_ALL]));
    json_object_set_new(me, "way", json_string(way_names[r->caller.way]));
    json_object_set_new(me, "has_session", json_boolean(r->caller.session_id));
    json_object_set_new(me, "token_id", json_from_text(r->caller.token_id));
    json_object_set_new(me, "sign_out_url", json_from_text(way_out));
    json_object_set_new(me, "is_shared", json_boolean(r->caller.is_shared));
    json_object_set_new(me, "notice", json_from_text(r->caller.notice));
    return request_reply(r, me);
}

/* A full disk is when people most need to get in, so it refuses nothing. */
static void save_sessions(request *r) {
    error err;
    if (!keyring_save(r->hub->gate->keyring, &err))
        log_line("a restart would undo a sign-in or a sign-out: %s", err.message);
}

static int answer_when_saved(request *r) {
    save_sessions(r);
    return answer_me(r);
}

int sign_in(request *r) {
    const caller *who = &r->caller;
    if (who->session_id || (who->way != WAY_TOKEN && who->way != WAY_TOKEN_FILE))
        return exchange_fail(r->exchange, 400,
                             "a session begins with a personal token or the admins'; send it as "
                             "`Authorization: Bearer TOKEN`");
    const char *secret = secret_new(&r->memory, 32);
    gate_start_session(r,
                       (credential){.way = way_names[who->way],
                                    .user = who->person.name,
                                    .is_self_named = who->is_self_named,
                                    .parent = text_or(who->token_id, gate_bind(r, secret))},
                       secret);
    keyring_add_record(r->hub->gate->keyring, audit_entry_of(r));
    return request_hand_over(r, answer_when_saved);
}

int sign_out(request *r) {
    gate *g = r->hub->gate;
    keyring_add_record(g->keyring, audit_entry_of(r));
    keyring_end(g->keyring, r->caller.session_id, NULL);
    cookies_set(r->exchange, &g->config, SESSION_COOKIE, NULL, 0);
    return request_hand_over(r, answer_when_saved);
}

/* A person reads this, in a browser. */
static int show_failure(request *r, int status, const char *cause) {
    r->exchange->type = "text/plain; charset=utf-8";
    buffer_add_text(r->out, "You are not signed in: ");
    text_add_printable(r->out, span_of(cause));
    buffer_add_text(r->out, ".\n");
    return status;
}

static int redirect(request *r, const char *url) {
    exchange_add_header(r->exchange, "Location", url);
    return 303;
}

static oidc_attempt attempt_with(request *r, const char *secret) {
    const sign_in_config *config = &r->hub->gate->config;
    return (oidc_attempt){.config = config,
                          .memory = &r->memory,
                          .secret = secret,
                          .redirect_url = arena_format(&r->memory, "%s" CALLBACK_PATH,
                                                       cookies_site_url(&r->memory, r->exchange, config))};
}

static int send_to_provider(request *r) {
    oidc_attempt attempt = attempt_with(r, secret_new(&r->memory, 32));
    error err;
    const char *url = oidc_begin(&attempt, &err);
    if (!url)
        return show_failure(r, 502, err.message);
    cookies_set(r->exchange, attempt.config, ATTEMPT_COOKIE, attempt.secret, ATTEMPT_SECONDS);
    return redirect(r, url);
}

typedef struct {
    binding wanted;
    bool is_theirs;
} name_bid;

static void write_binding(db *d, void *context) {
    name_bid *bid = context;
    bid->is_theirs = bindings_add(d, bid->wanted);
}

/* With no --email-domains, nothing else keeps two accounts from going by one name. */
static bool bind_name(request *r, claimed_person *who, error *err) {
    name_bid bid = {.wanted = {.name = who->name, .issuer = who->issuer, .subject = who->subject}};
    /* A read of its own, since a store in memory takes no commit while one is open. */
    db *d = store_begin_reading(r->hub->store);
    /* Else they could try on one name after another, and read the jobs of each. */
    if (who->is_self_named)
        who->name = bid.wanted.name = text_or(bindings_name_of(d, &r->memory, bid.wanted), who->name);
    bool is_bound = bindings_has(d, bid.wanted);
    if (!store_end_reading(r->hub->store, d, err))
        return false;
    if (is_bound)
        return true;
    if (!store_commit(r->hub->store, write_binding, &bid, err))
        return error_prefix(err, "a first sign-in must be written down");
    return bid.is_theirs ||
           error_set(err,
                     "the name %s belongs to another account, which used it first; if it is yours, ask an "
                     "admin to free it with `gpusight unbind`",
                     who->name);
}

static int take_code(request *r) {
    oidc_attempt attempt = attempt_with(r, r->written);
    claimed_person who = {0};
    error err;
    cookies_set(r->exchange, attempt.config, ATTEMPT_COOKIE, NULL, 0);
    if (!oidc_finish(&attempt, query_get(r->parameters, "code"), &who, &err) ||
        (!attempt.config->email_domains.count && !bind_name(r, &who, &err))) {
        log_line("a sign-in failed: %s", err.message);
        return show_failure(r, 401, err.message);
    }
    if (who.has_hidden_groups)
        log_line("the provider left out %s's groups (_claim_names), so they give no role; have it send only "
                 "those that are assigned to this application",
                 who.name);
    credential session = {.way = way_names[WAY_OIDC],
                          .user = who.name,
                          .note = who.has_hidden_groups ? HIDDEN_GROUPS_NOTICE : NULL,
                          .groups = who.groups,
                          .is_self_named = who.is_self_named};
    gate_start_session(r, session, secret_new(&r->memory, 32));
    r->caller = (caller){.person = {.name = who.name}, .way = WAY_OIDC};
    r->audit.action = "sign_in";
    keyring_add_record(r->hub->gate->keyring, audit_entry_of(r));
    save_sessions(r);
    return redirect(r, "../");
}

/* Anyone may ask, so a provider that hangs is left only one of the workers. */
static int call_provider(request *r) {
    gate *g = r->hub->gate;
    double began_at = clock_now().steady;
    bool is_turned_away = g->provider_calls++ > 0 && g->provider_is_slow;
    int status = is_turned_away
                     ? show_failure(r, 503, "the provider is slow to answer; try again in a moment")
                 : r->written ? take_code(r)
                              : send_to_provider(r);
    if (!is_turned_away)
        g->provider_is_slow = clock_now().steady - began_at > SLOW_SECONDS;
    g->provider_calls--;
    return status;
}

int begin_oidc(request *r) {
    if (!r->hub->gate || !r->hub->gate->config.oidc.issuer)
        return show_failure(r, 404, "this hub has no --oidc-issuer; sign in another way");
    return request_hand_over(r, call_provider);
}

int finish_oidc(request *r) {
    if (!r->hub->gate || !r->hub->gate->config.oidc.issuer)
        return begin_oidc(r);
    string_array secrets = cookies_get(&r->memory, r->exchange, ATTEMPT_COOKIE);
    EACH(secret, secrets)
        if (text_equal(query_get(r->parameters, "state"),
                       oidc_state(&(oidc_attempt){.memory = &r->memory, .secret = *secret})))
            r->written = (void *)*secret;
    if (!r->written)
        return show_failure(r, 401,
                            "this sign-in began too long ago, or in another browser or at another address; "
                            "start again from the hub's --public-url");
    if (!query_get(r->parameters, "code"))
        return show_failure(r, 401,
                            arena_format(&r->memory, "the provider says %.60s; start again",
                                         text_or(query_get(r->parameters, "error"), "nothing")));
    return request_hand_over(r, call_provider);
}
