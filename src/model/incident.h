/* The findings of one cause. A person is paged for an incident.
 *
 * Nothing of it is stored but what its findings hold: fleet/incidents/ gives each its `incident`, and the
 * rest is made from them. */
#pragma once

#include "model/finding.h"
#include "model/remedy.h"

/* While it is open, what it says of the present comes from its open findings alone. It borrows its findings
 * and their texts. */
typedef struct {
    const char *id;
    const char *state;     /* open or closed */
    const finding *lead;   /* its cause; the first of its findings */
    finding_list findings; /* the open before the closed, and causes before what follows from them */
    finding_severity severity;
    remedy_kind remedy;
    string_array nodes; /* those at fault, and not those that only share a job with them */
    const char *place;  /* the smallest that explains it; may be NULL */
    size_t nodes_hit;   /* with those that have recovered */
    maybe since, closed_at, cost;
    bool is_shared;   /* several nodes had it together, so none of them is to blame */
    bool is_answered; /* each of its open findings is */
    bool is_silenced; /* the same */
    bool is_waste;
} incident;

typedef ARRAY(incident *) incident_list;

/* Of the findings that the viewer may see, as if there were no others. The open come first: hardware before
 * waste, and then the gravest. The closed follow, the last to close first. */
incident_list incidents_of(arena *a, finding_list findings, const person *viewer);
/* As the viewer may know it; NULL if they may see none of its findings. */
const incident *incident_for(arena *a, const incident *whole, const person *viewer);
/* NULL if none has that id. */
const incident *incident_find(incident_list incidents, const char *id);
/* Those of its findings' workloads that the viewer may see. */
string_array incident_workloads_for(arena *a, const incident *in, const person *viewer);
/* Their names, each once. */
string_array incident_workload_names_for(arena *a, const incident *in, const person *viewer);
/* Whether the finding's node is, or was, at fault in it. */
bool incident_has_node_of(const incident *in, const finding *f);
/* A finding that was stored before there were incidents is one by itself. */
const char *incident_id_of(arena *a, const finding *f);
/* For a sort: below 0 if `a` is the one to lead with. */
int incident_compare_causes(const finding *a, const finding *b);
