#include "net/server.h"

#include "base/address.h"
#include "base/settings.h"
#include "base/text.h"
#include "base/textfile.h"
#include "net/http_daemon.h"
#include "net/listen_address.h"
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct server {
    server_config config;
    struct event_base *loop;
    arena memory;
    listen_address listen;
    const char *url, *url_for_others;
    struct addrinfo *address;
    bool on_loopback;
    buffer token;
    struct stat token_file; /* as it was when it was read */

    tls_identity identity;
    http_daemon *daemon;
};

/* A page elsewhere can point its own name at 127.0.0.1 and so read a server that trusts loopback. */
static bool is_own_host(const server *s, const char *host_header) {
    AUTO_ARENA arena a = {0};
    address asked;
    error ignored;
    if (!host_header || !s->on_loopback || s->token.size || s->config.has_sign_in)
        return true;
    if (!address_parse(&a, span_of(host_header), &asked, &ignored) || asked.user)
        return false;
    EACH(allowed, s->config.other_hosts)
        if (span_is_caseless(span_of(asked.host), *allowed))
            return true;
    return address_is_loopback(asked.host) || span_is_caseless(span_of(asked.host), s->listen.host);
}

static bool has_token(const server *s, const char *authorization) {
    span given = span_of(authorization);
    return s->token.size && span_is_caseless(span_word(&given), "Bearer") &&
           tls_secrets_equal(given, buffer_span(&s->token));
}

static bool parse_listen(server *s, error *err) {
    if (!listen_address_parse(&s->memory, s->config.listen, &s->listen))
        return error_set(
            err,
            "--listen: '%s' is not an address and a port; write it as 127.0.0.1:9480, or :9480 for "
            "every address",
            s->config.listen);
    int probe = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const char *every_address = probe >= 0 ? "::" : "0.0.0.0";
    close(probe);
    /* Of localhost's two addresses, clients are surest to try this one. */
    const char *name =
        text_equal(s->listen.host, "localhost") ? "127.0.0.1" : text_or(s->listen.host, every_address);
    int failure = getaddrinfo(name, arena_format(&s->memory, "%d", s->listen.port),
                              &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &s->address);
    char numeric[NI_MAXHOST] = "";
    if (failure)
        return error_set(err, "--listen: cannot resolve '%s': %s; give an address of this machine", name,
                         gai_strerror(failure));
    getnameinfo(s->address->ai_addr, s->address->ai_addrlen, numeric, sizeof numeric, NULL, 0,
                NI_NUMERICHOST);
    s->on_loopback = address_is_loopback(numeric);
    return true;
}

static bool check_exposure(const server *s, error *err) {
    const server_config *config = &s->config;
    return s->on_loopback || config->token_file || config->open_to_all || config->has_sign_in ||
           error_set(err,
                     "%s can be reached from other machines; give --token-file FILE, or --no-auth to let "
                     "anyone there read it",
                     config->listen);
}

static bool read_token(server *s, error *err) {
    return !s->config.token_file || textfile_read_secret(s->config.token_file, &s->token, err) ||
           error_prefix(err, "--token-file");
}

static bool read_identity(server *s, error *err) {
    const server_config *config = &s->config;
    if (!config->tls_cert != !config->tls_key)
        return error_set(err, "TLS needs both --tls-cert and --tls-key; give the other too");
    return !config->tls_cert || tls_load(&s->identity, config->tls_cert, config->tls_key, err);
}

static bool prepare(server *s, error *err) {
    const settings *given = s->config.settings;
    if (!(parse_listen(s, err) && check_exposure(s, err)) && !settings_note_key(given, "listen", err))
        return false;
    if (!read_token(s, err) && !settings_note_key(given, "token-file", err))
        return false;
    if (read_identity(s, err))
        return true;
    bool is_the_keys = !s->config.tls_cert || strstr(err->message, "give --tls-key");
    return settings_note_key(given, is_the_keys ? "tls-key" : "tls-cert", err);
}

server *server_new(struct event_base *loop, const server_config *config, error *err) {
    server *s = memory_new(sizeof *s);
    *s = (server){.config = *config, .loop = loop};

    if (prepare(s, err))
        return s;
    server_free(s);
    return NULL;
}

const char *server_url(const server *s) {
    return s->url;
}

const char *server_url_for_others(const server *s) {
    return s->url_for_others;
}

/* A file that is missing or empty, as in the middle of being replaced, leaves the last token in force. */
static void renew_token(server *s) {
    AUTO_BUFFER buffer token = {0};
    struct stat now;
    error ignored;
    if (!s->config.token_file || stat(s->config.token_file, &now) != 0 || !S_ISREG(now.st_mode) ||
        (now.st_ino == s->token_file.st_ino && now.st_size == s->token_file.st_size &&
         memcmp(&now.st_ctim, &s->token_file.st_ctim, sizeof now.st_ctim) == 0) ||
        !textfile_read_secret(s->config.token_file, &token, &ignored) || !token.size)
        return;
    s->token_file = now;
    buffer_truncate(&s->token, 0);
    buffer_add(&s->token, buffer_span(&token));
}

static int answer(void *context, exchange *e, const char *host, const char *authorization) {
    server *s = context;
    renew_token(s);
    if (!is_own_host(s, host))
        return exchange_fail(
            e, 403, "this Host is refused on loopback; use %s, or start with --allow-host or --token-file",
            s->url);
    e->has_token = has_token(s, authorization);
    e->needs_no_token = !s->token.size && !s->config.has_sign_in;
    e->server_token = buffer_span(&s->token);
    return s->config.answer(s->config.context, e);
}

static const char *url_at(server *s, const char *host) {
    return arena_format(&s->memory, "%s://%s/", s->config.tls_cert ? "https" : "http",
                        address_format(&s->memory, host, http_daemon_port(s->daemon)));
}

bool server_listen(server *s, error *err) {
    s->daemon = http_daemon_start(s->loop, s->address, s->config.tls_cert ? &s->identity : NULL, answer, s);
    if (!s->daemon)
        return error_set(err, "cannot listen on %s: %s; %s", s->config.listen, strerror(errno),
                         errno == EADDRINUSE
                             ? "stop what uses that port, or choose another with --listen"
                             : "give --listen an address of this machine and a port above 1023");
    char host_name[256] = "localhost";
    gethostname(host_name, sizeof host_name - 1);
    s->url = url_at(s, s->listen.local_host);
    s->url_for_others = s->listen.is_every_address ? url_at(s, host_name) : s->url;
    return true;
}

void server_free(server *s) {
    if (!s)
        return;
    http_daemon_stop(s->daemon);
    if (s->address)
        freeaddrinfo(s->address);
    tls_free(&s->identity);
    buffer_free(&s->token);
    arena_free(&s->memory);
    free(s);
}
