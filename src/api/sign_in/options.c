#include "api/sign_in/options.h"

#include "base/text.h"
#include "net/url.h"

const option role_options[] = {
    {.name = "admins",
     .kind = OPTION_TEXT,
     .placeholder = "NAMES",
     .help = "The users, @groups and @slurm:accounts that may see and change everything, such as ana,@ops",
     .repeats = true},
    {.name = "viewers",
     .kind = OPTION_TEXT,
     .placeholder = "NAMES",
     .help = "The users and groups that may see everything but change nothing; by default the Unix user "
             "prometheus",
     .repeats = true},
    {.name = "leads",
     .kind = OPTION_TEXT,
     .placeholder = "GROUP=NAMES",
     .help = "The leads of a group, who may see its work and acknowledge its findings, such as vision=ana",
     .repeats = true,
     .takes_pairs = true},
    {.name = "visibility",
     .kind = OPTION_TEXT,
     .placeholder = "WHOSE",
     .help = "Whose work an ordinary user may see: own, group or all",
     .fallback = "group"},
    {0}};

const option sign_in_options[] = {
    {.name = "viewer-token-file",
     .kind = OPTION_PATH,
     .placeholder = "FILE",
     .help = "This file holds a token with the read-only viewer role, for example for Prometheus"},
    {.name = "oidc-issuer",
     .kind = OPTION_TEXT,
     .placeholder = "URL",
     .help = "Sign in with this OpenID Connect provider"},
    {.name = "oidc-client-id",
     .kind = OPTION_TEXT,
     .placeholder = "ID",
     .help = "The hub's client id at the OpenID Connect provider"},
    {.name = "oidc-secret-file",
     .kind = OPTION_PATH,
     .placeholder = "FILE",
     .help = "The file that holds the hub's client secret for that provider"},
    {.name = "oidc-name-claim",
     .kind = OPTION_TEXT,
     .placeholder = "CLAIM",
     .help =
         "The claim that holds the user name; by default preferred_username, or email if that is missing"},
    {.name = "oidc-groups-claim",
     .kind = OPTION_TEXT,
     .placeholder = "CLAIM",
     .help = "The claim that holds the user's groups",
     .fallback = "groups"},
    {.name = "oidc-scopes",
     .kind = OPTION_TEXT,
     .placeholder = "LIST",
     .help = "The scopes to request; by default profile, email and groups, where the provider supports them"},
    {.name = "oidc-ca-file",
     .kind = OPTION_PATH,
     .placeholder = "FILE",
     .help = "Trust this certificate authority for the provider"},
    {.name = "email-domains",
     .kind = OPTION_TEXT,
     .placeholder = "LIST",
     .help = "Accept only the provider's users with a verified email address in these domains; ana@DOMAIN "
             "becomes the user ana",
     .repeats = true},
    {.name = "auth-header",
     .kind = OPTION_TEXT,
     .placeholder = "NAME",
     .help = "Take the user name from this header of an authenticating proxy, such as X-Forwarded-User"},
    {.name = "auth-groups-header",
     .kind = OPTION_TEXT,
     .placeholder = "NAME",
     .help = "Take the user's groups from this header of the proxy"},
    {.name = "auth-proxy",
     .kind = OPTION_TEXT,
     .placeholder = "ADDRESS[/BITS]",
     .help = "Trust the proxy's headers only in requests from this IP address or range",
     .repeats = true},
    {.name = "auth-proxy-user",
     .kind = OPTION_TEXT,
     .placeholder = "USER",
     .help =
         "The Unix user that a proxy on this machine runs as; root and the hub's own user are always trusted",
     .repeats = true},
    {.name = "auth-sign-out-url",
     .kind = OPTION_TEXT,
     .placeholder = "URL",
     .help = "After sign-out, send the browser to this URL to end its session at the proxy or provider too"},
    {.name = "auth-munge",
     .kind = OPTION_SWITCH,
     .help = "Authenticate command-line users with MUNGE, as Slurm does"},
    {.name = "session-length",
     .kind = OPTION_DURATION,
     .placeholder = "TIME",
     .help = "A browser stays signed in for this long",
     .fallback = "12h"},
    {0}};

void sign_in_split(arena *a, span list, string_array *names) {
    for (span name; span_next(&list, ',', &name);)
        if (span_trim(name).size)
            ARRAY_ADD(a, *names, arena_text(a, span_trim(name)));
}

string_array sign_in_read_list(settings *s, const char *name) {
    string_array names = {0};
    for (const setting *value = NULL; (value = settings_next(s, name, value));)
        sign_in_split(&s->memory, span_of(value->text), &names);
    return names;
}

bool sign_in_is_on(const settings *s) {
    return settings_text(s, "oidc-issuer") || settings_text(s, "auth-header") || settings_on(s, "auth-munge");
}

static bool check_pairs(const settings *s, error *err) {
    static const char *const needs[][2] = {
        {"oidc-issuer", "oidc-client-id"},   {"oidc-client-id", "oidc-issuer"},
        {"oidc-secret-file", "oidc-issuer"}, {"auth-header", "auth-proxy"},
        {"auth-proxy", "auth-header"},       {"auth-groups-header", "auth-header"},
        {"auth-proxy-user", "auth-proxy"}};
    for (size_t i = 0; i < COUNT_OF(needs); i++)
        if (settings_text(s, needs[i][0]) && !settings_text(s, needs[i][1])) {
            error_write(err, "--%s needs --%s; give that too", needs[i][0], needs[i][1]);
            if (!settings_note_key(s, needs[i][0], err))
                return false;
        }
    if (!sign_in_is_on(s) || !settings_on(s, "no-auth"))
        return true;
    error_write(err, "--no-auth lets anyone in, but a sign-in method is set too; remove one of the two");
    return settings_note_key(s, "no-auth", err);
}

static bool read_oidc(settings *s, oidc_config *out, error *err) {
    *out = (oidc_config){.issuer = settings_text(s, "oidc-issuer"),
                         .client_id = settings_text(s, "oidc-client-id"),
                         .secret_file = settings_text(s, "oidc-secret-file"),
                         .ca_file = settings_text(s, "oidc-ca-file"),
                         .name_claim = settings_text(s, "oidc-name-claim"),
                         .groups_claim = settings_text(s, "oidc-groups-claim"),
                         .scopes = settings_text(s, "oidc-scopes")};
    span issuer = span_of(out->issuer);
    span_drop_suffix(&issuer, "/.well-known/openid-configuration");
    if (out->issuer && !span_has(issuer, "://"))
        return error_set(err,
                         "--oidc-issuer: '%s' is not a URL; write it as https://id.lab.example/realms/lab",
                         out->issuer);
    if (out->issuer && !url_tidy(&s->memory, arena_copy(&s->memory, issuer), &out->issuer, err))
        return error_prefix(err, "--oidc-issuer");
    return true;
}

/* Anyone in the world can have an account with these. */
static bool check_issuer(const sign_in_config *config, error *err) {
    static const char *const shared_tenants[] = {"common", "organizations", "consumers",
                                                 "9188040d-6c67-4c5b-b112-36a304b66dad"};
    span tenant = span_of(config->oidc.issuer);
    bool is_entra = span_drop_prefix(&tenant, "https://login.microsoftonline.com/");
    for (size_t i = 0; is_entra && i < COUNT_OF(shared_tenants); i++)
        if (span_is_caseless(span_before_first(tenant, "/"), shared_tenants[i]))
            return error_set(err, "--oidc-issuer: " SHARED_ENDPOINT_MESSAGE);
    if (text_equal(config->oidc.issuer, GOOGLE_ISSUER) && !config->email_domains.count)
        return error_set(err, "--oidc-issuer: anyone with a Google account would get in; give your own "
                              "domain as --email-domains");
    return true;
}

static bool read_proxies(settings *s, sign_in_config *out, error *err) {
    for (const setting *value = NULL; (value = settings_next(s, "auth-proxy", value));) {
        string_array proxies = {0};
        sign_in_split(&s->memory, span_of(value->text), &proxies);
        EACH(text, proxies) {
            network *range = ARRAY_PUSH(&s->memory, out->proxies);
            if (network_parse(span_of(*text), range))
                continue;
            error_write(err, "'%s' is not an IP address or a range; write it as 127.0.0.1, or 10.0.0.0/24",
                        *text);
            if (!settings_note(s, value, err))
                return false;
        }
    }
    return true;
}

bool sign_in_read(settings *s, sign_in_config *out, error *err) {
    *out = (sign_in_config){.user_header = settings_text(s, "auth-header"),
                            .groups_header = settings_text(s, "auth-groups-header"),
                            .sign_out_url = settings_text(s, "auth-sign-out-url"),
                            .proxy_users = sign_in_read_list(s, "auth-proxy-user"),
                            .viewer_token_file = settings_text(s, "viewer-token-file"),
                            .takes_munge = settings_on(s, "auth-munge"),
                            .is_open_to_all = settings_on(s, "no-auth"),
                            .email_domains = sign_in_read_list(s, "email-domains"),
                            .own_hosts = sign_in_read_list(s, "allow-host"),
                            .listen = settings_text(s, "listen"),
                            .session_seconds = settings_number(s, "session-length")};
    EACH(domain, out->email_domains)
        *domain += **domain == '@';
    if (out->session_seconds < 1) {
        error_write(err,
                    "--session-length: a session this short would end at once; write a length such as 12h");
        if (!settings_note_key(s, "session-length", err))
            return false;
    }
    const setting *url = settings_next(s, "public-url", NULL);
    if (url && !url_tidy(&s->memory, url->text, &out->public_url, err) && !settings_note(s, url, err))
        return false;
    if (!read_proxies(s, out, err) || !check_pairs(s, err))
        return false;
    if (!(read_oidc(s, &out->oidc, err) && check_issuer(out, err)) &&
        !settings_note_key(s, "oidc-issuer", err))
        return false;
    return settings_check_secret(s, "oidc-secret-file", err) &&
           settings_check_secret(s, "viewer-token-file", err);
}
