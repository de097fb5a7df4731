/* Keeps one kind of object up to date: lists it in pages, then watches it. */
#pragma once

#include "net/http_call.h"
#include "source/kube/objects.h"

typedef enum {
    WATCH_STARTING,
    WATCH_CURRENT,
    WATCH_NOT_INSTALLED,
    WATCH_FORBIDDEN,
    WATCH_UNAUTHORIZED,
    WATCH_FAILING
} watch_health;

/* Zeroed but for the first six, it is ready. */
typedef struct {
    const kube_kind *kind;
    kube_objects *objects;
    http_client *http;
    const http_endpoint *server;
    void (*changed)(void *context);
    void *context;

    watch_health health;
    error failure;
    buffer refused_uid; /* of the last object that was past a limit, while it is */
    error refusal;
    buffer versions; /* of its group that are left to try, each with a space after it */
    buffer resume, next_page, partial;
    bool listed;
    unsigned listing;
    double retry_seconds;
    struct event *timer;
    http_call *call;
    http_request *watch;
    http_endpoint watch_endpoint;
} kube_watcher;

/* Starts one that is not running yet, or was not installed. */
void kube_watcher_start(kube_watcher *w, const char *versions);
void kube_watcher_stop(kube_watcher *w);
