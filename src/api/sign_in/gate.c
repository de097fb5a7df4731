#include "api/sign_in/gate.h"

#include <math.h>
#include <unistd.h>

#include "api/sign_in/cookies.h"
#include "base/address.h"
#include "base/secret.h"
#include "base/text.h"
#include "net/munge.h"

static int refuse(request *r, const char *cause) {
    const sign_in_config *config = r->hub->gate ? &r->hub->gate->config : &(sign_in_config){0};
    const char *const ways[] = {config->oidc.issuer ? "oidc" : NULL, config->user_header ? "proxy" : NULL,
                                config->takes_munge ? "munge" : NULL};
    json_t *offered = json_array();
    for (size_t i = 0; i < COUNT_OF(ways); i++)
        json_array_append_new(offered, json_string(ways[i]));
    const char *usual =
        json_array_size(offered)
            ? "this hub needs you to sign in; a script sends a personal token as `Authorization: Bearer "
              "TOKEN`, and a command takes it with --token-file"
            : "this hub needs its token; send it as `Authorization: Bearer TOKEN`, or give --token-file";
    json_array_append_new(offered, json_string("token"));
    request_reply(r,
                  json_pack("{so so}", "error", json_from_text(text_or(cause, usual)), "sign_in", offered));
    return 401;
}

static int refuse_failure(request *r, const char *cause) {
    throttle_note_failure(&r->hub->gate->throttle, network_address_of(&r->exchange->peer),
                          clock_now().steady);
    return refuse(r, cause);
}

/* With no name, it is whoever has the hub's own token. */
static int admit(request *r, sign_in_way way, const char *name, string_array groups) {
    r->caller.way = way;
    r->caller.person =
        name ? roles_describe(&r->hub->gate->roles, &r->memory, request_whole_picture(r), name, groups)
             : (person){.role = ROLE_ADMIN, SEES_ALL};
    return 0;
}

static bool has_name(const char *host, const char *name) {
    return span_is_caseless(span_of(host), text_or(name, ""));
}

/* Else whoever runs a false hub could pass on its visitors' credentials. */
static bool is_this_hub(request *r, const char *dialled) {
    const sign_in_config *config = &r->hub->gate->config;
    const exchange *e = r->exchange;
    arena *a = &r->memory;
    address asked, listening = {0};
    error ignored;
    char own[256] = "";
    span public_host = span_of(config->public_url);
    bool is_https = span_drop_prefix(&public_host, "https://");
    span_drop_prefix(&public_host, "http://");
    public_host = span_before_first(public_host, "/");
    if (public_host.size && (span_is_caseless(public_host, dialled) ||
                             has_name(dialled, arena_format(a, "%.*s:%d", (int)public_host.size,
                                                            public_host.at, is_https ? 443 : 80))))
        return true;
    if (!address_parse(a, span_of(dialled), &asked, &ignored) || asked.port != network_port_of(&e->local))
        return false;
    const char *local = network_spell(a, network_address_of(&e->local));
    if (address_is_loopback(asked.host))
        return address_is_loopback(local);
    gethostname(own, sizeof own - 1);
    address_parse(a, span_of(config->listen), &listening, &ignored);
    bool is_own = has_name(asked.host, local) || has_name(asked.host, listening.host) ||
                  (!address_is_numeric(asked.host) &&
                   has_name(arena_copy(a, span_before_first(span_of(asked.host), ".")),
                            arena_copy(a, span_before_first(span_of(own), "."))));
    EACH(other, config->own_hosts)
        is_own |= has_name(asked.host, *other);
    return is_own;
}

static int by_munge(request *r, span given) {
    error err;
    const char *dialled = NULL, *name = munge_read(&r->memory, arena_copy(&r->memory, given), &dialled, &err);
    if (name && is_this_hub(r, dialled))
        return admit(r, WAY_MUNGE, name, (string_array){0});
    return refuse_failure(
        r, name ? arena_format(&r->memory,
                               "that credential is for the hub at %.300s; if that is a name of this one, "
                               "give it to the hub as --allow-host or --public-url",
                               dialled)
                : err.message);
}

static bool is_from_proxy(const request *r) {
    EACH(range, r->hub->gate->config.proxies)
        if (network_has(*range, network_address_of(&r->exchange->peer)))
            return true;
    return false;
}

static int by_proxy(request *r, const char *given) {
    const sign_in_config *config = &r->hub->gate->config;
    const char *name = roles_tidy_name(&r->memory, given, config->email_domains);
    string_array groups = {0};
    sign_in_split(&r->memory,
                  span_of(config->groups_header ? exchange_header(r->exchange, config->groups_header) : NULL),
                  &groups);
    EACH(group, groups)
        *group += **group == '/';
    return name ? admit(r, WAY_PROXY, name, groups)
                : refuse(r, "the proxy's header holds no name; have it send the user's");
}

const char *gate_bind(request *r, const char *secret) {
    return secret_digest(&r->memory, span_of(secret), r->exchange->server_token);
}

static int by_session(request *r) {
    gate *g = r->hub->gate;
    string_array secrets = cookies_get(&r->memory, r->exchange, SESSION_COOKIE);
    EACH(secret, secrets) {
        const credential *c = keyring_find(g->keyring, &r->memory, span_of(*secret), r->now);
        if (!c || !c->is_session || (!c->user && !text_equal(c->parent, gate_bind(r, *secret))))
            continue;
        sign_in_way way = (sign_in_way)text_choice(c->way, way_names, WAY_COUNT, WAY_NONE);
        if (way == WAY_NONE || (way == WAY_OIDC && !g->config.oidc.issuer))
            continue;
        r->caller.session_id = c->id;
        return admit(r, way, c->user, c->groups);
    }
    return refuse(r, NULL);
}

/* What a browser sends by itself, also for another site's page. */
static int by_browser(request *r, const char *named) {
    int status = named ? by_proxy(r, named) : by_session(r);
    if (!status && !text_equal(r->exchange->method, "GET") &&
        cookies_is_from_elsewhere(r->exchange, &r->hub->gate->config))
        return exchange_fail(r->exchange, 403,
                             "another site's page may change nothing here; use the hub's own dashboard");
    return status;
}

/* The hub's own token is the one secret that a person chose, and so the one that can be guessed. */
static int by_guessable_token(request *r) {
    exchange *e = r->exchange;
    double delay =
        throttle_take_turn(&r->hub->gate->throttle, network_address_of(&e->peer), clock_now().steady);
    if (delay > LONGEST_DELAY_SECONDS)
        return exchange_fail(e, 429, "too many sign-ins from this address have failed; wait a minute");
    e->delay_seconds = delay;
    return e->has_token ? admit(r, WAY_TOKEN_FILE, NULL, (string_array){0}) : refuse_failure(r, NULL);
}

int gate_identify(request *r) {
    gate *g = r->hub->gate;
    exchange *e = r->exchange;
    if (e->has_token && !e->server_token.size)
        return admit(r, WAY_OPEN, NULL, (string_array){0});
    if (!g)
        return refuse(r, NULL);
    span given = span_of(exchange_header(e, "Authorization")), scheme = span_word(&given);
    const char *named =
        g->config.user_header && is_from_proxy(r) ? exchange_header(e, g->config.user_header) : NULL;
    bool is_bearer = span_is_caseless(scheme, "Bearer");
    given = span_trim(given);
    const credential *token = is_bearer ? keyring_find(g->keyring, &r->memory, given, r->now) : NULL;
    if (token && !token->is_session) {
        r->caller.token_id = token->id;
        r->caller.token_expires_at = token->expires_at;
        return admit(r, WAY_TOKEN, token->user, token->groups);
    }
    if (g->config.takes_munge && span_is_caseless(scheme, "Munge"))
        return by_munge(r, given);
    /* A proxy may send a token of its own beside the name. */
    if (is_bearer && (!named || span_starts(given, TOKEN_PREFIX)))
        return by_guessable_token(r);
    return by_browser(r, named);
}

void gate_start_session(request *r, credential session, const char *secret) {
    gate *g = r->hub->gate;
    session.is_session = true;
    session.created_at = known(r->now);
    session.expires_at = known(fmin(r->now + g->config.session_seconds,
                                    maybe_or(r->caller.token_expires_at, known(INFINITY)).value));
    keyring_add(g->keyring, &r->memory, &session, secret);
    cookies_set(r->exchange, &g->config, SESSION_COOKIE, secret, g->config.session_seconds);
}
