/* Where the API server is, and who we are to it: a kubeconfig, or the pod's service account. */
#pragma once

#include "base/json.h"
#include "net/http_client.h"

#define KUBE_USUAL_CONFIG "~/.kube/config"

typedef struct {
    arena memory;
    http_endpoint server;
    const char *name;
    bool in_cluster;
    string_array plugin; /* the arguments of an exec plugin, ending with NULL; none if there is no plugin */
} kube_config;

/* `path` and `context` may be NULL. The caller frees its memory. */
bool kube_config_load(kube_config *config, const char *path, const char *context, error *err);

typedef struct {
    const char *name, *server;
    bool is_current;
} kube_context;

typedef ARRAY(kube_context) kube_context_list;

/* Those that have a server, with the current one first. It only reads files. `path` may be NULL. */
bool kube_config_list_contexts(arena *a, const char *path, kube_context_list *contexts, error *err);
/* Takes a plugin's ExecCredential. Its text is kept in `a`. */
bool kube_config_take_credential(kube_config *config, arena *a, span printed, double *expires_at);
