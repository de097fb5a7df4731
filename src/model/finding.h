/* Something that a person should act on. */
#pragma once

#include <stdint.h>

#include "base/json.h"
#include "model/person.h"
#include "model/symptom.h"

#define FINDING_CONSTANT(constant, ...) constant,
typedef enum { FINDING_KINDS(FINDING_CONSTANT) FINDING_KIND_COUNT } finding_kind;

typedef struct {
    audience_kind shown_to; /* whom it hit is shown only to those who may see that work */
    bool is_waste;          /* else it is of health */
    bool is_machine_fault;  /* it counts against a node's reliability, and may be why a job ended */
    bool is_of_knowledge;   /* what we know of a node is in doubt, and the machine is not */
} finding_kind_info;

extern const finding_kind_info finding_kinds[FINDING_KIND_COUNT];

typedef enum { SEVERITY_INFO, SEVERITY_WARNING, SEVERITY_CRITICAL, SEVERITY_COUNT } finding_severity;

extern const char *const finding_kind_names[FINDING_KIND_COUNT], *const severity_names[SEVERITY_COUNT];

/* The unused have no name. */
typedef struct {
    struct {
        const char *name;
        double value;
    } figures[4];
} finding_evidence;

typedef enum {
    ANSWER_ACKNOWLEDGE,
    ANSWER_TAKE_BACK,
    ANSWER_SILENCE,
    ANSWER_END_SILENCE,
    ANSWER_REPAIRED,
    ANSWER_KIND_COUNT
} answer_kind;

extern const char *const answer_kind_names[ANSWER_KIND_COUNT];

/* What a person said of a finding. */
typedef struct {
    answer_kind kind;
    double at;
    maybe until;           /* of a silence */
    const char *by, *note; /* may be NULL */
} finding_answer;

typedef ARRAY(finding_answer) answer_list;

/* Whose one of a finding's workloads is. The user, the group and the name may be NULL. */
typedef struct {
    const char *workload, *user, *group, *name;
} workload_owner;

typedef ARRAY(workload_owner) owner_list;

/* What tells an alert from every other. */
typedef struct {
    const char *name, *value;
} alert_label;

typedef ARRAY(alert_label) alert_labels;

/* What the readings say against a person's word that a fault is repaired. */
typedef enum {
    REPAIR_UNDOUBTED,
    REPAIR_CODE_REMAINS, /* a gauge of the last Xid, which may outlast the repair */
    REPAIR_STILL_SEEN,
    REPAIR_LEFT_OPEN, /* its incident was called repaired, and closing it would forget GPUs */
} repair_doubt;

/* It holds facts; words/finding_words.c makes its sentences. */
typedef struct {
    const char *id, *subject;                           /* the second is what it is about, as one key */
    const char *node, *node_id, *gpu, *workload, *note; /* may be NULL */
    symptom symptom;
    const char *earlier_summary, *earlier_action; /* as an earlier release stored them; else NULL */
    const char *workload_name; /* of the one that it is about, and not of a victim; may be NULL */
    const char *currency;      /* of its cost; may be NULL */
    const char *group;         /* of its first workload; may be NULL */
    const char *cluster;       /* may be NULL */
    const char *maintenance;   /* the id of what now keeps it quiet, or NULL */
    alert_labels told_as;      /* as it was last announced; none if it never was */
    const char *state;         /* open or closed */
    const char *serial;        /* of its GPU, which may be swapped later; may be NULL */
    const char *incident;      /* NULL only until it is gathered, and in those of an earlier release */
    const char *place;         /* that explains its incident; may be NULL */
    answer_list answers;       /* the earliest first */
    string_array workloads, users;
    owner_list owners;   /* of its workloads */
    string_array places; /* of its node, first the nearest that it shares with another */
    finding_kind kind;
    finding_severity severity;
    finding_evidence evidence;
    maybe since, closed_at, cost, acknowledged_at, silenced_until;
    maybe lasted_seconds;                     /* of waste */
    maybe times_before;                       /* of its kind, on its subject */
    maybe baseline;                           /* what its rule must remember across a restart */
    maybe xid_count, is_timed, energy_joules; /* the same, of an Xid */
    maybe faults;                             /* a bit for each fault and severity that it has had */
    maybe told;                               /* above 0 once its present state has been announced */
    maybe was_planned;                        /* known if it opened during maintenance */
    maybe onset_seconds;                      /* it began no longer than this before `since` */
    maybe onset_spread_seconds;               /* and no more than this after that */
    maybe shared;                             /* known if other nodes had it together with its own */
    maybe place_nodes;                        /* how many its place has */
    double maintenance_until;
    repair_doubt doubt; /* from `repaired` until the rules next run */
    bool silenced, is_stored;
    arena memory;
} finding;

typedef ARRAY(finding *) finding_list;

/* Who may see it at all. */
audience finding_audience(const finding *f);
/* Whether it has just one workload, and the viewer may see that. */
bool finding_shows_lone_workload(const finding *f, const person *viewer);
/* Those of its workloads that the viewer may see. */
string_array finding_workloads_for(arena *a, const finding *f, const person *viewer);
/* Their names, in the same order. The id stands in for one that is not known. */
string_array finding_workload_names_for(arena *a, const finding *f, const person *viewer);
/* The first of those workloads; NULL if there is none. */
const char *finding_workload_for(arena *a, const finding *f, const person *viewer);
/* Acknowledged, silenced or under maintenance: it asks for nobody's attention. */
bool finding_is_answered(const finding *f);
/* Whether it now keeps its node from being called healthy. An answer changes nothing until it closes it. */
bool finding_makes_unhealthy(const finding *f);
/* What it now keeps from being free. Never TAKES_OUT_BY_SEVERITY, and TAKES_OUT_GPU only if it names one. */
symptom_reach finding_takes_out(const finding *f);
/* Several nodes failed together, so it says nothing against its own. */
bool finding_is_shared(const finding *f);
bool finding_was_repaired(const finding *f);
/* As the API and the store have it. */
json_t *finding_answer_json(const finding_answer *answer);
/* NULL if there is no such label. */
const char *alert_label_value(alert_labels labels, const char *name);
json_t *alert_labels_json(alert_labels labels);

/* A copy with its own memory. */
finding *finding_copy(const finding *f);
/* A copy that goes with `a`. */
finding *finding_copy_into(arena *a, const finding *f);
/* Accepts NULL. */
void finding_free(finding *f);
