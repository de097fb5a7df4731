#include "hub/sign_in_service.h"

#include "api/sign_in/oidc.h"
#include "base/secret.h"
#include "base/text.h"
#include "net/listen_address.h"
#include "net/munge.h"

#define SAVE_SECONDS 60

bool sign_in_service_read(sign_in_service *d, settings *s, error *err) {
    return sign_in_read(s, &d->gate.config, err) && roles_read(s, &d->gate.roles, err);
}

/* A store that cannot be written says so itself. */
static void save(void *context) {
    keyring_save(((sign_in_service *)context)->gate.keyring, &(error){0});
}

static void on_saved(void *context) {
    ((sign_in_service *)context)->saver = NULL;
}

void sign_in_service_poke(sign_in_service *d, struct event_base *loop) {
    if (d->saver || clock_now().steady - d->saved_at < SAVE_SECONDS || !keyring_has_news(d->gate.keyring))
        return;
    d->saved_at = clock_now().steady;
    d->saver = worker_start(loop, save, on_saved, d);
}

void sign_in_service_close(sign_in_service *d) {
    if (d->saver)
        worker_wait(d->saver);
    if (d->gate.keyring && keyring_has_news(d->gate.keyring))
        save(d);
    keyring_free(d->gate.keyring);
}

static bool report(FILE *out, const char *way, const char *outcome, const error *failure) {
    AUTO_BUFFER buffer line = {0};
    text_add_printable(&line, span_of(failure ? failure->message : outcome));
    fprintf(out, "Sign-in by %s: %s%s.\n", way, failure ? "fails: " : "", buffer_text(&line));
    return !failure;
}

static const char *usual_url(arena *a, const settings *s) {
    return arena_format(a, "%s://%s", settings_text(s, "tls-cert") ? "https" : "http",
                        listen_address_to_dial(a, settings_text(s, "listen")));
}

bool sign_in_service_check(settings *s, FILE *out) {
    arena *a = &s->memory;
    sign_in_config config;
    error err;
    if (!sign_in_read(s, &config, &err))
        return report(out, "its settings", NULL, &err);
    const char *url = text_or(config.public_url, usual_url(a, s)), *hub = NULL;
    oidc_attempt attempt = {.config = &config,
                            .memory = a,
                            .secret = secret_new(a, 32),
                            .redirect_url = arena_format(a, "%s" CALLBACK_PATH, url)};
    bool works = true;
    if (config.oidc.issuer)
        works = report(out, "OpenID Connect",
                       arena_format(a, "the provider accepts the client, and the redirect address %s",
                                    attempt.redirect_url),
                       oidc_check(&attempt, &err) ? NULL : &err);
    if (config.takes_munge) {
        const char *credential_made = munge_make(a, url, &err);
        works &= report(out, "MUNGE", "munged answers",
                        credential_made && munge_read(a, credential_made, &hub, &err) ? NULL : &err);
    }
    if (config.user_header)
        report(out, "proxy",
               arena_format(a,
                            "the header %s is trusted in requests from --auth-proxy. If that is this "
                            "machine, only root, the hub's user and --auth-proxy-user can send it; if it is "
                            "another machine, anyone on that machine can",
                            config.user_header),
               NULL);
    if (config.oidc.issuer && !config.email_domains.count &&
        claims_is_editable(text_or(config.oidc.name_claim, "preferred_username")))
        fputs("Users may be able to edit their names at the provider, so only its groups give roles. To give "
              "a role by user name, set --email-domains.\n",
              out);
    if (sign_in_is_on(s) && !settings_text(s, "admins") && !settings_text(s, "token-file"))
        fputs("Nobody is an admin, so nobody can acknowledge a health finding or close a month; give "
              "--admins or --token-file.\n",
              out);
    return works;
}
