#include "source/source.h"

extern const source_type local_source, ssh_source, scrape_source, demo_source;

const source_type *const source_types[] = {&local_source, &ssh_source, &scrape_source, &demo_source, NULL};
