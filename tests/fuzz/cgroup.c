#include "fuzz.h"

#include "probe/cgroup.h"

FUZZ(input) {
    AUTO_ARENA arena a = {0};
    cgroup_facts facts = {0};
    for (span line; span_next(&input, '\n', &line);)
        cgroup_read_line(&a, line, &facts);
    /* These go into paths and ids. */
    require(!facts.slurm_job || span_only(span_of(facts.slurm_job), DIGITS));
    require(!facts.container_id || !strchr(facts.container_id, '/'));
    require(!facts.pod_uid || span_only(span_of(facts.pod_uid), HEX_DIGITS "-"));
}
