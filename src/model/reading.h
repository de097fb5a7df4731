/* What one source said at one moment, in the model's terms. */
#pragma once

#include "base/clock.h"
#include "model/gpu.h"
#include "model/host.h"
#include "model/schedule.h"
#include "model/server.h"

#define MAX_GPUS_ON_A_NODE 256
#define MAX_NODES 16384
#define MAX_LABEL_BYTES 4096
/* On the GPU series of a hub that reads a Prometheus, which no hub may take for a reading. */
#define RELAYED_LABEL "gpusight_relayed"

/* Of a machine's several names, the highest ranked is shown. An address joins nothing. */
typedef enum { NAME_IS_ADDRESS, NAME_OF_CONTAINER, NAME_OF_HOST, NAME_AS_TYPED, NAME_BY_SCHEDULER } name_rank;

/* One process on one GPU or slice. */
typedef struct {
    const gpu *gpu;
    long pid;
    const char *name, *user, *genv_id; /* may be NULL */
    maybe memory_used_bytes, utilization;
    owner owner;
    maybe video_utilization;
} process;

/* A scheduler's word that a workload has a GPU or slice, whether or not it uses it. */
typedef struct {
    const gpu *gpu;
    owner owner;
    maybe memory_used_bytes, utilization; /* its own part, where the source tells the parts apart */
    bool replica;                         /* the scheduler offers this GPU several times */
    const char *replica_id;
    bool is_dynamic; /* given through DRA */
    double share;    /* as another hub worked it out; else 0 */
} claim;

/* How hard a workload's host is pressed. Each is a part of the time, from 0 to 1. */
typedef struct {
    maybe busiest_thread;      /* ran on a CPU */
    maybe io_stall, cpu_stall; /* some thread waited for I/O, or for a CPU */
} host_strain;

/* What a workload takes of its node, apart from the GPUs. */
typedef struct {
    owner owner;
    maybe cpu_cores, memory_bytes;
    host_strain strain;
} host_usage;

/* Something that a node's agent cannot read. */
typedef struct {
    const char *cause, *message; /* a word for programs; the cause and the fix for people */
} node_fault;

typedef struct {
    const char *name;
    name_rank name_rank;
    const char *alias;   /* another name that it goes by, or NULL */
    const char *cluster; /* where its source has several; else NULL */
    host_values host;
    ARRAY(gpu *) devices;
    size_t gpus_and_slices;
    size_t gpus_lost; /* off the bus; those seen before that are in `devices` too */
    ARRAY(process) processes;
    ARRAY(claim) claims;
    bool lists_processes; /* then a GPU with none listed has none */
    maybe genv_installed;
    ARRAY(owner) environments; /* Genv's, with or without GPUs */
    ARRAY(host_usage) usages;
    ARRAY(node_fault) faults;
    ARRAY(host_series) series;
    ARRAY(fabric_port) ports;
    /* For a source that tells of each node as of another moment; else zero. */
    double age_seconds, period_seconds;
    maybe first_age_seconds; /* of the first sample that is at hand */
    const char *target;      /* what it scraped, or NULL */
    bool is_stale;
    bool is_withdrawn;           /* it is stale only because it is no longer asked */
    const node_listing *listing; /* from a scheduler; else NULL */
    bool has_dynamic_claims, lacks_kernel_log;
    bool has_unplaced_uuids; /* made up before its name was known */
    bool is_recalled;        /* no source said it: it is from the registry of nodes */
    bool only_joins;         /* it may be a machine with no GPU, so it makes no node of its own */
} node_report;

/* A line of its own among the sources, about one part of a source. */
typedef struct {
    const char *name, *message;
    bool is_fine;
    bool is_remark; /* there is nothing to fix */
} source_note;

/* A target that a source still scrapes, and that gave no GPU. */
typedef struct {
    const char *name;
    bool answers;
} quiet_target;

/* A user may charge jobs to an account. */
typedef struct {
    const char *user, *account;
} membership;

typedef struct {
    arena memory;  /* holds everything that the reading points to */
    arena *drafts; /* if given, it holds the GPUs until reading_trim */
    ARRAY(node_report *) nodes;
    ARRAY(listed_job *) jobs; /* a requeued job's latest run comes first */
    ARRAY(quota) quotas;
    ARRAY(server_report) servers;
    ARRAY(membership) memberships;
    string_array qos_names; /* all that Slurm has, used or not */
    ARRAY(source_note) notes;
    ARRAY(quiet_target) quiet_targets;
    maybe jobs_known_until;         /* a job that ended before then has been told of */
    const char *metrics;            /* text to add to the hub's /metrics, or NULL */
    const char *warning;            /* a fault that leaves the rest true, or NULL */
    const char *why_empty;          /* where the exporter says why it lists no GPU; else NULL */
    const char *unknown_gpu_metric; /* one that no dialect has, or NULL */
    bool may_stand_still;           /* its figures need not change while nothing runs */
    bool is_partial;                /* so a node that it lacks need not be down */
    bool has_clusters;              /* its nodes name theirs */
    double skew_seconds;            /* by which its source's clock is ahead */
} reading;

reading *reading_new(void);
/* Accepts NULL. */
void reading_free(reading *r);
node_report *reading_add_node(reading *r, const char *name, name_rank rank);
/* False at MAX_NODES, and the reading then warns of it. */
bool reading_has_room(reading *r);
/* These find the device or slice, or add it. NULL past MAX_GPUS_ON_A_NODE. */
gpu *reading_device(reading *r, node_report *node, span uuid);
gpu *reading_slice(reading *r, node_report *node, gpu *device, double instance_id);
/* Makes anew, from `name`, the UUIDs that were made up. */
void reading_remake_uuids(reading *r, node_report *node, const char *name);
/* Call once, when everything has been added. */
void reading_settle(reading *r);
/* Moves the GPUs out of `drafts`, with no room for more values. */
void reading_trim(reading *r);

/* What a kind of source gives beside GPUs, so that nothing need know it by name. */
enum {
    OFFERS_JOBS = 1,
    OFFERS_PARTITIONS = 2,
    OFFERS_METRICS_PAGE = 4,  /* which Prometheus could scrape too */
    OFFERS_EC2_TARGETS = 8,   /* which Prometheus could find too */
    OFFERS_PAST = 16,         /* it keeps samples, perhaps this hub's own too */
    OFFERS_JOB_HISTORY = 32,  /* its type has a job_history */
    OFFERS_ONLY_SERVERS = 64, /* it reads an inference server, and no GPU */
};

/* All that the hub knows of one source. */
typedef struct {
    const char *kind, *name;
    /* For a source that stands for one machine; else NULL. */
    const char *node;      /* what to call it until it answers */
    const char *address;   /* where it is */
    const char *endpoint;  /* what tells it from others of its name or address */
    const char *instance;  /* as Prometheus would label it, if it could scrape it */
    bool sole;             /* a machine has only one source of this kind */
    bool is_cluster_given; /* the user has said which cluster this machine is in */
    bool is_found_server;  /* a user's own, so that neither its name nor its health is the hub's */
    unsigned offers;
    cloud_instance cloud;
    const char *cluster, *scope; /* see model/cluster_name.h; either may be NULL */

    bool tried, up;
    bool is_remark;         /* its `error` needs no fix */
    bool answers_empty;     /* it is down only in that it lists no GPU */
    const char *error;      /* the cause and the fix; a source that is up may have one too */
    const reading *reading; /* the last one, however old; may be NULL */
    moment read_at;
    double first_read_at; /* on the steady clock */
    double period_seconds;
    double awaited_until; /* on the steady clock; see source_is_awaited */
    maybe progress;       /* from 0 to 1, of one that has an end */
} source_state;

typedef ARRAY(const source_state *) source_list;

/* False in a gap: more than three of the source's own periods with no reading. */
bool source_is_fresh(const source_state *source, moment now);
/* It is in a gap only because the hub stalled, and has not had the time to answer since. */
bool source_is_awaited(const source_state *source, moment now);
