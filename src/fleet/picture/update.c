#include "fleet/picture/update.h"

#include "fleet/picture/holders.h"
#include "fleet/picture/jobs.h"
#include "fleet/picture/join.h"
#include "fleet/picture/nodes.h"
#include "fleet/picture/places.h"
#include "fleet/picture/runs.h"
#include "fleet/picture/servers.h"
#include "fleet/picture/totals.h"

/* A server that is silent says nothing about any GPU or job. */
static void sort_sources(fleet *f, source_list all) {
    ARRAY_RESERVE(&f->memory, f->sources, all.count);
    EACH(source, all) {
        if (!((*source)->offers & OFFERS_ONLY_SERVERS))
            ARRAY_ADD(&f->memory, f->sources, *source);
        if ((*source)->reading && (*source)->reading->servers.count)
            ARRAY_ADD(&f->memory, f->server_sources, *source);
    }
}

static void list_source_lines(fleet *f, source_list all) {
    EACH(source, all) {
        if ((*source)->is_found_server)
            continue;
        ARRAY_ADD(&f->memory, f->source_lines, *source);
        if (!(*source)->reading)
            continue;
        EACH(note, (*source)->reading->notes) {
            source_state *line = ARENA_NEW(&f->memory, source_state);
            *line = (source_state){.kind = (*source)->kind,
                                   .name = note->name,
                                   .cluster = (*source)->cluster,
                                   .tried = true,
                                   .up = note->is_fine,
                                   .is_remark = note->is_remark,
                                   .error = note->message,
                                   .reading = (*source)->reading,
                                   .read_at = (*source)->read_at};
            ARRAY_ADD(&f->memory, f->source_lines, line);
        }
    }
    if (f->lasting.own_line)
        ARRAY_ADD(&f->memory, f->source_lines, f->lasting.own_line);
}

void fleet_update(fleet *f, source_list sources, moment now) {
    /* Only the workloads of the last picture are read again, so the rest can go first. */
    arena_free(&f->memory);
    map_free(&f->nodes_by_name);
    map_free(&f->renamed_nodes);
    fleet earlier = *f;
    *f = (fleet){.lasting = earlier.lasting, .now = now};
    workload_index r = {.fleet = f, .earlier = &earlier};
    sort_sources(f, sources);
    list_source_lines(f, sources);
    fleet_join(f);
    fleet_find_places(f);
    fleet_mark_maintenance(f);
    fleet_add_jobs(&r);
    fleet_find_holders(&r);
    fleet_carry_workloads(f, &earlier, &r.by_id);
    fleet_sum_up(f);
    fleet_find_servers(&r);
    map_free(&r.by_id);
    map_free(&r.by_part);
    map_free(&r.labels_by_gpu);
    arena_free(&earlier.workload_memory);
}
