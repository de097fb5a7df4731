/* Which pod has which GPU, from the kubelet's pod-resources socket. */
#pragma once

#include "model/reading.h"

struct event_base;
typedef struct kubelet kubelet;

/* `answered` runs after each try. */
kubelet *kubelet_start(struct event_base *loop, const char *socket_path, double interval_seconds,
                       void (*answered)(void *context), void *context);
/* Accepts NULL. */
void kubelet_stop(kubelet *k);
/* Adds a claim for each GPU or slice of the node that a pod has, and a fault if the kubelet is silent. */
void kubelet_report(const kubelet *k, reading *r, node_report *node);
