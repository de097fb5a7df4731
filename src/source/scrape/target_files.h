/* Exporters to scrape, from a list, a file_sd file or a prometheus.yml. */
#pragma once

#include "source/scrape/targets.h"

/* Tells the three kinds of file apart by their content. */
bool scrape_add_file(const scrape_defaults *defaults, const char *path, error *err);
