/* A job of a prometheus.yml: makes the labels of a target into an exporter to scrape. */
#pragma once

#include "source/scrape/relabel.h"
#include "source/scrape/targets.h"

typedef struct {
    scrape_defaults defaults; /* its path has no query */
    json_t *config;           /* job_name, params and relabel_configs */
    relabeller relabeller;
} scrape_job;

#define AUTO_JOB AUTO(scrape_job_free)

/* `config` may be NULL. After a failure, `*rule` is the place of the relabelling at fault. */
bool scrape_job_open(scrape_job *job, scrape_defaults defaults, const json_t *config, size_t *rule,
                     error *err);
void scrape_job_free(scrape_job *job);
/* Adds the target unless it is dropped. `labels` may be NULL. */
bool scrape_job_add(const scrape_job *job, span entry, const json_t *labels, error *err);
/* A job is carried in a discovering target's details, as one more member of its config. */
void scrape_job_pack(const scrape_job *job, json_t *config);
/* The job borrows from `config` and from the target. */
void scrape_job_unpack(scrape_job *job, const json_t *config, const target *t, target_list *into);
/* Reads basic_auth, authorization, tls_config and their kin. Paths are relative to `file`. */
void scrape_read_access(arena *a, const json_t *config, const char *file, http_endpoint *http);
