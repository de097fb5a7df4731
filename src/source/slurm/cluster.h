/* One poll's output, made into a reading. No I/O. */
#pragma once

#include "base/map.h"
#include "model/reading.h"
#include "source/slurm/text.h"

#define SINFO_FIELDS "NodeList NodeAddr NodeHost Partition StateLong CPUsState Memory AllocMem Gres Reason"
#define SQUEUE_FIELDS                                                                                        \
    "JobID JobArrayID UserName Account Partition State SubmitTime StartTime EndTime TimeLimit NodeList "     \
    "tres-alloc Name exit_code EligibleTime QOS Reason NumCPUs NumNodes NumTasks tres-per-job "              \
    "tres-per-node tres-per-task tres-per-socket"
/* But for the last, the same as the first of squeue's. */
#define SACCT_FIELDS                                                                                         \
    "JobIDRaw,JobID,User,Account,Partition,State,Submit,Start,End,Timelimit,NodeList,AllocTRES,JobName,"     \
    "ExitCode,Eligible,ReqTRES"

typedef struct {
    const char *name, *address, *host, *state;
    double cpus[4], memory_mb, allocated_memory_mb; /* allocated, idle, other, total */
    double gpus, shares[GRES_KIND_COUNT];
    node_listing listing;
} slurm_node;

typedef struct {
    listed_job *job;
    const char *number, *qos;
    span hosts;
    double cpus;
    gres_list wanted; /* in all */
    bool in_queue;
} slurm_job;

/* What scontrol said that one run of a job has. It is asked once, and an ended job has lost it. */
typedef struct {
    const char *key;
    const char *lines; /* `HOSTS GRES` each; none if only the total is known */
    const char *total;
} slurm_grant;

typedef struct {
    arena memory;
    map by_key;
} slurm_grants;

typedef struct {
    reading *reading;
    arena scratch;
    ARRAY(slurm_node *) nodes;
    ARRAY(slurm_job *) jobs;
    map nodes_by_name, jobs_by_number;
} slurm_cluster;

/* In this order; each may be left out. */
void slurm_read_nodes(slurm_cluster *c, span sinfo, const char *separator);
void slurm_read_queue(slurm_cluster *c, span squeue, const char *separator);
void slurm_read_accounting(slurm_cluster *c, span sacct, const char *separator);
/* How many jobs' GPUs scontrol has yet to be asked for, and one of them. */
size_t slurm_count_ungranted(slurm_cluster *c, const slurm_grants *grants, const char **number);
/* Renews `grants`, and gives the jobs their placements. */
void slurm_place_jobs(slurm_cluster *c, slurm_grants *grants, span scontrol);
void slurm_add_quotas(slurm_cluster *c, span qos, span associations);
void slurm_add_metrics(slurm_cluster *c, span sdiag, span sshare);
/* Leaves the reading alone. */
void slurm_cluster_free(slurm_cluster *c);
void slurm_grants_free(slurm_grants *g);
