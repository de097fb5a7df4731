#include "source/source.h"

extern const source_type local_source, ssh_source, scrape_source, slurm_source, kube_source, ec2_source,
    prometheus_source, demo_source;

const source_type *const source_types[] = {&local_source,      &ssh_source,  &scrape_source,
                                           &slurm_source,      &kube_source, &ec2_source,
                                           &prometheus_source, &demo_source, NULL};

bool source_only_schedulers(const settings *s) {
    for (const source_type *const *other = source_types; *other; other++)
        for (const option *o = (*other)->options; o->name && !(*other)->schedules; o++)
            if (o->names_source && settings_text(s, o->name) &&
                (o->kind != OPTION_SWITCH || settings_on(s, o->name)))
                return false;
    return true;
}
