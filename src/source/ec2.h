/* Finds EC2 instances, and has them scraped. */
#pragma once

#include "base/json.h"
#include "source/scrape/job.h"

/* `config` has the keys of an item of Prometheus's ec2_sd_configs. */
bool ec2_add_target(const scrape_job *job, json_t *config, error *err);
