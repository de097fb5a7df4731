/* Finds a job's targets in DNS, as Prometheus's dns_sd_configs do. */
#pragma once

#include "source/scrape/job.h"

bool dns_sd_add_target(const scrape_job *job, json_t *config, error *err);
