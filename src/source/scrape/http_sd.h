/* Finds a job's targets at a URL, as Prometheus's http_sd_configs do. */
#pragma once

#include "source/scrape/job.h"

bool http_sd_add_target(const scrape_job *job, json_t *config, error *err);
