#include "fleet/picture/present_names.h"

#include "model/user_groups.h"

static void add_owners(known_names *names, const person *viewer, const char *user, const char *group) {
    if (!person_may_see(viewer, audience_of_work(user, group)))
        return;
    known_names_add(names, NAME_USER, user);
    known_names_add(names, NAME_GROUP, group);
}

void present_names_add_owners(known_names *names, const fleet *f, const person *viewer) {
    AUTO_ARENA arena a = {0};
    EACH(user, f->users)
        add_owners(names, viewer, (*user)->name, NULL);
    EACH(group, f->groups)
        add_owners(names, viewer, NULL, (*group)->name);
    if (f->lasting.groups_by_user)
        EACH_VALUE(user_group, given, f->lasting.groups_by_user)
            add_owners(names, viewer, NULL, given->group);
    EACH(source, f->sources) {
        if (!(*source)->reading)
            continue;
        EACH(member, (*source)->reading->memberships) {
            const char *account = fleet_owner_name(&a, f, (*source)->cluster, member->account);
            add_owners(names, viewer, fleet_owner_name(&a, f, (*source)->cluster, member->user), account);
            known_names_add(names, NAME_ACCOUNT, viewer ? NULL : account);
        }
    }
}

void present_names_add_all(known_names *names, const fleet *f) {
    present_names_add_owners(names, f, NULL);
    known_names_add(names, NAME_CLUSTER, f->lasting.cluster);
    EACH(each, f->nodes) {
        const fleet_node *node = *each;
        known_names_add(names, NAME_NODE, node->name);
        known_names_add(names, NAME_CLUSTER, node->cluster);
        known_names_add(names, NAME_INSTANCE_TYPE, node->cloud.type);
        EACH(partition, node->listing.partitions)
            known_names_add(names, NAME_PARTITION, *partition);
        /* A scheduler names the models of GPUs that nothing has read yet. */
        EACH(device, node->devices)
            known_names_add(names, NAME_MODEL, (*device)->gpu->model);
    }
    EACH(g, f->gpus)
        known_names_add(names, NAME_MODEL, (*g)->gpu->model);
    EACH(w, f->workloads) {
        const workload_record *record = &(*w)->record;
        known_names_add(names, NAME_QOS, record->qos);
        known_names_add(names, NAME_ACCOUNT, record->unmapped_group ? record->unmapped_group : record->group);
    }
    EACH(source, f->sources)
        if ((*source)->reading)
            EACH(qos, (*source)->reading->qos_names)
                known_names_add(names, NAME_QOS, *qos);
}
