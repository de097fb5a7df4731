#include "source/kube/config.h"

#include <gnutls/gnutls.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/address.h"
#include "base/clock.h"
#include "base/dates.h"
#include "base/document.h"
#include "base/settings.h"
#include "base/text.h"
#include "base/textfile.h"
#include "net/url.h"

#define ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount/"

/* Of several files, the first to name a thing has it. Each entry keeps its `file`, for relative paths. */
static bool merge_file(const char *path, json_t *merged, error *err) {
    static const char *const lists[][2] = {
        {"clusters", "cluster"}, {"users", "user"}, {"contexts", "context"}};
    AUTO_BUFFER buffer text = {0};
    AUTO_DOCUMENT document y = {0};
    if (!textfile_read(path, &text, err))
        return error_prefix(err, "kubeconfig");
    if (!document_load(&y, buffer_span(&text), err))
        return error_prefix(err, "%s", path);
    AUTO_JSON json_t *file = document_to_json(&y, document_root(&y));
    if (!*text_or(json_get_text(merged, "current"), ""))
        json_object_set(merged, "current", json_object_get(file, "current-context"));
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        EACH_JSON(entry, json_object_get(file, lists[i][0])) {
            AUTO_BUFFER buffer key = {0};
            json_t *body = json_object_get(entry, lists[i][1]);
            buffer_format(&key, "%s %s", lists[i][1], text_or(json_get_text(entry, "name"), ""));
            json_object_set_new(body, "file", json_from_text(path));
            if (!json_object_get(merged, buffer_text(&key)))
                json_object_set(merged, buffer_text(&key), body);
        }
    return true;
}

/* With no `path`, those of KUBECONFIG, or else the usual one. */
static bool merge_files(arena *a, const char *path, json_t *merged, error *err) {
    const char *listed = path ? NULL : arena_text(a, span_of(getenv("KUBECONFIG")));
    for (span rest = span_of(listed), one; span_next(&rest, ':', &one);)
        if (access(arena_copy(a, one), F_OK) == 0 && !merge_file(arena_copy(a, one), merged, err))
            return false;
    return json_object_size(merged) ||
           merge_file(text_or(path, text_or(listed, textfile_resolve(a, NULL, KUBE_USUAL_CONFIG))), merged,
                      err);
}

static const json_t *cluster_of(arena *a, const json_t *merged, const json_t *context) {
    return json_object_get(merged,
                           arena_format(a, "cluster %s", text_or(json_get_text(context, "cluster"), "")));
}

static const char *text_in(arena *a, const json_t *entry, const char *key) {
    return arena_text(a, span_of(json_get_text(entry, key)));
}

static const char *path_in(arena *a, const json_t *entry, const char *key) {
    return textfile_resolve(a, json_get_text(entry, "file"), text_in(a, entry, key));
}

/* NULL if the entry lacks the key. What is not base64 gives an empty text, which TLS then refuses. */
static const char *decoded(arena *a, const json_t *entry, const char *key) {
    span text = span_of(json_get_text(entry, key));
    gnutls_datum_t encoded = {.data = (unsigned char *)text.at, .size = (unsigned)text.size}, plain = {0};
    if (!text.size)
        return NULL;
    if (gnutls_base64_decode2(&encoded, &plain) != 0)
        return "";
    const char *copy = arena_copy(a, (span){.at = (const char *)plain.data, .size = plain.size});
    gnutls_free(plain.data);
    return copy;
}

static void read_plugin(kube_config *config, const json_t *user) {
    arena *a = &config->memory;
    const json_t *exec = json_object_get(user, "exec");
    const char *program = text_in(a, exec, "command");
    AUTO_BUFFER buffer info = {0};
    if (!program)
        return;
    json_t *cluster = JSON_OBJECT({"server", json_from_text(config->server.url)});
    AUTO_JSON json_t *request =
        JSON_OBJECT({"apiVersion", json_from_text(text_or(json_get_text(exec, "apiVersion"), ""))},
                    {"kind", json_string("ExecCredential")},
                    {"spec", JSON_OBJECT({"interactive", json_false()}, {"cluster", cluster})});
    json_write(&info, request, JSON_COMPACT);
    ARRAY_ADD(a, config->plugin, (const char *)"env");
    ARRAY_ADD(a, config->plugin, arena_format(a, "KUBERNETES_EXEC_INFO=%s", buffer_text(&info)));
    EACH_JSON(variable, json_object_get(exec, "env"))
        ARRAY_ADD(a, config->plugin,
                  arena_format(a, "%s=%s", text_or(json_get_text(variable, "name"), "_"),
                               text_or(json_get_text(variable, "value"), "")));
    ARRAY_ADD(a, config->plugin,
              strchr(program, '/') ? textfile_resolve(a, json_get_text(user, "file"), program) : program);
    EACH_JSON(argument, json_object_get(exec, "args"))
        ARRAY_ADD(a, config->plugin, arena_string(a, text_or(json_string_value(argument), "")));
    ARRAY_ADD(a, config->plugin, NULL);
}

static bool use_context(kube_config *config, const json_t *merged, const char *wanted, error *err) {
    arena *a = &config->memory;
    config->name = arena_string(a, text_or(wanted, text_or(json_get_text(merged, "current"), "")));
    const json_t *context = json_object_get(merged, arena_format(a, "context %s", config->name));
    const json_t *cluster = cluster_of(a, merged, context);
    const json_t *user =
        json_object_get(merged, arena_format(a, "user %s", text_or(json_get_text(context, "user"), "")));
    if (!json_get_text(cluster, "server"))
        return error_set(err,
                         "the kubeconfig has no context '%s' with a cluster's server; choose one of `kubectl "
                         "config get-contexts` with --kube-context",
                         config->name);
    config->server = (http_endpoint){.username = text_in(a, user, "username"),
                                     .password = text_in(a, user, "password"),
                                     .token_file = path_in(a, user, "tokenFile"),
                                     .ca_file = path_in(a, cluster, "certificate-authority"),
                                     .cert_file = path_in(a, user, "client-certificate"),
                                     .key_file = path_in(a, user, "client-key"),
                                     .proxy = text_in(a, cluster, "proxy-url"),
                                     .on_the_internet = true,
                                     .ca_pem = decoded(a, cluster, "certificate-authority-data"),
                                     .cert_pem = decoded(a, user, "client-certificate-data"),
                                     .key_pem = decoded(a, user, "client-key-data")};
    if (!config->server.token_file)
        config->server.token =
            text_or(text_in(a, user, "token"), text_in(a, json_at(user, "auth-provider.config"), "id-token"));
    settings_parse_switch(text_or(json_get_text(cluster, "insecure-skip-tls-verify"), ""),
                          &config->server.skip_verify);
    if (!url_tidy(a, json_get_text(cluster, "server"), &config->server.url, err))
        return error_prefix(err, "the kubeconfig's server");
    read_plugin(config, user);
    return true;
}

bool kube_config_load(kube_config *config, const char *path, const char *context, error *err) {
    arena *a = &config->memory;
    AUTO_JSON json_t *merged = json_object();
    const char *host = getenv("KUBERNETES_SERVICE_HOST");
    if (!path && !span_of(getenv("KUBECONFIG")).size && host && access(ACCOUNT "token", R_OK) == 0) {
        int port = (int)strtol(text_or(getenv("KUBERNETES_SERVICE_PORT"), "443"), NULL, 10);
        config->server = (http_endpoint){.url = arena_format(a, "https://%s", address_format(a, host, port)),
                                         .token_file = ACCOUNT "token",
                                         .ca_file = ACCOUNT "ca.crt"};
        config->name = "this cluster";
        config->in_cluster = true;
        return true;
    }
    return merge_files(a, path, merged, err) && use_context(config, merged, context, err);
}

static int current_first(const void *a, const void *b) {
    const kube_context *first = a, *second = b;
    int order = second->is_current - first->is_current;
    return order ? order : text_compare(first->name, second->name);
}

bool kube_config_list_contexts(arena *a, const char *path, kube_context_list *contexts, error *err) {
    AUTO_JSON json_t *merged = json_object();
    if (!merge_files(a, path, merged, err))
        return false;
    const char *key;
    json_t *entry;
    json_object_foreach(merged, key, entry) {
        span name = span_of(key);
        const char *server = json_get_text(cluster_of(a, merged, entry), "server");
        if (!span_drop_prefix(&name, "context ") || !name.size || !server)
            continue;
        span url = span_of(server);
        span_drop_suffix(&url, "/");
        ARRAY_ADD(
            a, *contexts,
            ((kube_context){.name = arena_copy(a, name),
                            .server = arena_copy(a, url),
                            .is_current = span_equal(name, span_of(json_get_text(merged, "current")))}));
    }
    ARRAY_SORT(*contexts, current_first);
    return true;
}

bool kube_config_take_credential(kube_config *config, arena *a, span printed, double *expires_at) {
    AUTO_JSON json_t *credential = json_loadb(printed.at, printed.size, JSON_DISABLE_EOF_CHECK, NULL);
    const json_t *status = json_object_get(credential, "status");
    period expiry = {.start = INFINITY};
    error ignored;
    if (!json_get_text(status, "token") && !json_get_text(status, "clientCertificateData"))
        return false;
    arena_free(a);
    config->server.token = text_in(a, status, "token");
    config->server.cert_pem = text_in(a, status, "clientCertificateData");
    config->server.key_pem = text_in(a, status, "clientKeyData");
    dates_parse(text_or(json_get_text(status, "expirationTimestamp"), ""), clock_now().at, &expiry, &ignored);
    *expires_at = expiry.start;
    return true;
}
