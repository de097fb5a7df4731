#include "probe/cgroup.h"

#include "base/text.h"

#define SLUID_BYTES 14

/* `pod1234abcd-...`, or `kubepods-burstable-pod1234abcd_....slice` from the systemd driver. */
static const char *pod_uid_in(arena *a, span part) {
    span rest = part, unit;
    span_next(&rest, ':', &unit);
    span_drop_suffix(&unit, ".slice");
    if (!span_drop_prefix(&unit, "pod") && !span_skip_past(&unit, "-pod"))
        return NULL;
    /* A static pod has a hash in place of a UUID. */
    if ((unit.size != 36 && unit.size != 32) || !span_only(unit, HEX_DIGITS "-_"))
        return NULL;
    char *uid = arena_copy(a, unit);
    for (char *c = uid; (c = strchr(c, '_'));)
        *c = '-';
    return uid;
}

/* The id alone, `docker-ID.scope`, `cri-containerd-ID.scope`, `crio-ID`, `slice:cri-containerd:ID`. */
static const char *container_id_in(arena *a, span part) {
    span_drop_suffix(&part, ".scope");
    span id = span_after_last(part, "-:");
    if (id.size == 64 && span_only(id, HEX_DIGITS))
        return arena_text(a, id);
    return span_drop_prefix(&part, "lxc.payload.") ? arena_text(a, part) : NULL;
}

void cgroup_read_line(arena *a, span line, cgroup_facts *facts) {
    span path = span_trim(line), part;
    if (!span_skip_past(&path, ":/"))
        return;
    bool under_slurm = false;
    while (span_next(&path, '/', &part)) {
        if (under_slurm && span_drop_prefix(&part, "job_") && span_only(part, DIGITS))
            facts->slurm_job = text_or(facts->slurm_job, arena_text(a, part));
        else if (under_slurm && part.size == SLUID_BYTES && part.at[0] == 's' &&
                 span_only(span_from(part, 1), DIGITS "ABCDEFGHJKMNPQRSTVWXYZ"))
            facts->sluid = text_or(facts->sluid, arena_text(a, part));
        under_slurm |= span_has(part, "slurm");
        /* The innermost wins: a cluster may itself run in containers. */
        facts->pod_uid = text_or(pod_uid_in(a, part), facts->pod_uid);
        facts->container_id = text_or(container_id_in(a, part), facts->container_id);
    }
}
