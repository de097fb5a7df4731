/* What `gpusight init` will write: the sources that were accepted, and what it has learnt of them. */
#pragma once

#include "base/arena.h"

typedef struct {
    const char *context, *cluster;
} planned_context;

typedef enum {
    HOST_UNSURE,       /* it did not answer, or a scheduler that may have it did not */
    HOST_OF_SCHEDULER, /* it is also one of a scheduler's nodes */
    HOST_APART
} host_standing;

typedef struct {
    const char *entry; /* as --hosts takes it */
    host_standing standing;
} planned_host;

typedef struct {
    bool reads_local, reads_slurm;
    ARRAY(planned_context) contexts;
    ARRAY(planned_host) hosts;
    const char *own_cluster;   /* for the key `cluster`; may be NULL */
    const char *hosts_cluster; /* of the hosts that stand apart; NULL if they need none */
    /* NULL where the hub's default is right. */
    const char *kubeconfig, *ssh_config, *username, *scrape_port;
    const char *kubeconfig_list; /* KUBECONFIG, where it names several files */
    string_array prices, unpriced_models;
} init_plan;
