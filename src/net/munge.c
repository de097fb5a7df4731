#include "net/munge.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <munge.h>
#include <pwd.h>
#include <stdlib.h>

#include "base/sysfile.h"
#include "base/text.h"

/* Keeps the hub from taking a credential that was made for another service. */
#define PURPOSE "gpusight "
#define LIFE_SECONDS 60
#define CALL(library, name, ...) ((__typeof__(&(name)))dlsym(library, #name))(__VA_ARGS__)

/* Slurm's AuthInfo may name a socket other than the usual one. */
static const char *socket_of_slurm(arena *a) {
    AUTO_BUFFER buffer config = {0};
    sysfile_read(&config, "%s", text_or(getenv("SLURM_CONF"), "/etc/slurm/slurm.conf"));
    for (span rest = buffer_span(&config), line, key; span_next(&rest, '\n', &line);)
        if (span_next(&line, '=', &key) && span_is_caseless(span_trim(key), "AuthInfo") &&
            (span_skip_past(&line, "socket=") || span_starts(line, "/")))
            return arena_text(a, span_before_first(line, ", \t#"));
    return NULL;
}

static munge_ctx_t open_context(arena *a, void **library, error *err) {
    if (!(*library = dlopen("libmunge.so.2", RTLD_NOW))) {
        error_write(err, "MUNGE's library, libmunge.so.2, is not on this machine; install MUNGE");
        return NULL;
    }
    munge_ctx_t context =
        memory_checked(((__typeof__(&munge_ctx_create))dlsym(*library, "munge_ctx_create"))());
    const char *socket = socket_of_slurm(a);
    if (socket)
        CALL(*library, munge_ctx_set, context, MUNGE_OPT_SOCKET, socket);
    CALL(*library, munge_ctx_set, context, MUNGE_OPT_TTL, LIFE_SECONDS);
    return context;
}

static bool close_context(void *library, munge_ctx_t context, munge_err_t outcome, error *err) {
    if (outcome != EMUNGE_SUCCESS)
        error_write(
            err, "MUNGE says: %s%s",
            text_or(CALL(library, munge_ctx_strerror, context), CALL(library, munge_strerror, outcome)),
            outcome == EMUNGE_SOCKET
                ? "; start munged on this machine"
                : "; a credential is good once, for a minute, among machines with one key");
    CALL(library, munge_ctx_destroy, context);
    return outcome == EMUNGE_SUCCESS;
}

static span payload_for(arena *a, const char *url) {
    CURLU *parts = memory_checked(curl_url());
    AUTO_FREE char *host = NULL;
    AUTO_FREE char *port = NULL;
    curl_url_set(parts, CURLUPART_URL, url, 0);
    curl_url_get(parts, CURLUPART_HOST, &host, 0);
    curl_url_get(parts, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT);
    curl_url_cleanup(parts);
    return span_of(arena_format(a, PURPOSE "%s:%s", text_or(host, ""), text_or(port, "")));
}

const char *munge_make(arena *a, const char *hub_url, error *err) {
    void *library = NULL;
    munge_ctx_t context = open_context(a, &library, err);
    AUTO_FREE char *credential = NULL;
    span payload = payload_for(a, hub_url);
    return context &&
                   close_context(
                       library, context,
                       CALL(library, munge_encode, &credential, context, payload.at, (int)payload.size), err)
               ? arena_text(a, span_trim(span_of(credential)))
               : NULL;
}

const char *munge_read(arena *a, const char *credential, const char **hub, error *err) {
    void *library = NULL;
    munge_ctx_t context = open_context(a, &library, err);
    AUTO_FREE void *bytes = NULL;
    int size = 0;
    uid_t uid = 0;
    if (!context ||
        !close_context(library, context,
                       CALL(library, munge_decode, credential, context, &bytes, &size, &uid, NULL), err))
        return NULL;
    span payload = {bytes, (size_t)size};
    struct passwd entry, *user = NULL;
    char room[16384];
    getpwuid_r(uid, &entry, room, sizeof room, &user);
    if (!size || !span_drop_prefix(&payload, PURPOSE) || !(*hub = arena_text(a, payload)))
        error_write(err, "that credential names no hub; give it the payload `" PURPOSE "HOST:PORT`");
    else if (!user)
        error_write(err, "the hub's machine knows no user with the id %u; give it the cluster's users", uid);
    else
        return arena_text(a, span_of(user->pw_name));
    return NULL;
}
