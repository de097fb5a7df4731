/* The list of incidents, and what a person says of one. */
#include <math.h>

#include "api/answers.h"
#include "api/listing.h"
#include "api/route_table.h"
#include "base/text.h"
#include "fleet/findings/answers.h"
#include "store/records/findings.h"
#include "words/incident_columns.h"

/* Past findings are read whole to be gathered, so a request holds only so many. */
#define MOST_PAST_FINDINGS 20000

typedef struct {
    arena *memory;
    finding_list findings;
    map ids;
    size_t past;
} finding_pile;

static void add_stored(void *context, const finding *f, int64_t row) {
    finding_pile *pile = context;
    if (map_get(&pile->ids, span_of(f->id)) || ++pile->past > MOST_PAST_FINDINGS)
        return;
    finding *copy = finding_copy_into(pile->memory, f);
    map_put(&pile->ids, span_of(copy->id), copy);
    ARRAY_ADD(pile->memory, pile->findings, copy);
}

/* With every finding of the incidents that were open in the period, or of the one that is asked for. False if
 * they are too many. */
static bool read_with_past(request *r, const char *id, incident_list *out) {
    finding_pile pile = {.memory = &r->memory};
    EACH(each, r->present_items) {
        finding *f = (finding *)*each;
        map_put(&pile.ids, span_of(f->id), f);
        ARRAY_ADD(pile.memory, pile.findings, f);
    }
    findings_scan_incidents(r->db, r->when, id, r->viewer, add_stored, &pile);
    map_free(&pile.ids);
    *out = incidents_of(&r->memory, pile.findings, r->viewer);
    return pile.past <= MOST_PAST_FINDINGS;
}

static int hand_over(request *r, route_handler *on_worker) {
    EACH(f, r->hub->findings->all)
        ARRAY_ADD(&r->memory, r->present_items, finding_copy_into(&r->memory, *f));
    return request_hand_over(r, on_worker);
}

static incident_list present_incidents(request *r) {
    return incidents_of(&r->memory, r->hub->findings->all, r->viewer);
}

static int list_with_past(request *r) {
    incident_list all, within = {0};
    if (!read_with_past(r, NULL, &all))
        return exchange_fail(r->exchange, 400,
                             "that period has too many findings to gather at once; ask for a shorter one, "
                             "such as since=7d");
    EACH(in, all)
        if ((*in)->since.value <= r->when.end &&
            maybe_or((*in)->closed_at, known(INFINITY)).value >= r->when.start)
            ARRAY_ADD(&r->memory, within, *in);
    return listing_answer(r, incident_columns(&r->memory), ITEMS(within), NULL);
}

int list_incidents(request *r) {
    bool has_period = request_has_period(r), wants_past = has_period;
    error err;
    if (!request_period(r, has_period ? 0 : INFINITY, &r->when, &err))
        return request_refuse(r, &err);
    EACH(p, r->parameters)
        wants_past |= text_equal(p->name, "state") && !span_is_caseless(span_of(p->value), "open");
    if (!has_period && !query_get(r->parameters, "state"))
        ARRAY_ADD(&r->memory, r->parameters, ((parameter){.name = "state", .value = "open"}));
    if (wants_past && r->hub->store)
        return hand_over(r, list_with_past);
    incident_list present = present_incidents(r);
    return listing_answer(r, incident_columns(&r->memory), ITEMS(present), NULL);
}

static int reply_with(request *r, const incident *found) {
    /* The same words whether it is hidden or is not there. */
    if (!found && r->viewer)
        return exchange_fail(r->exchange, 404,
                             "no incident that you may see has the id '%.120s'; it may be someone else's, "
                             "another hub's, or past the retention",
                             r->id);
    if (!found)
        return exchange_fail(r->exchange, 404,
                             "no incident has the id '%.120s'; `gpusight incidents` lists them", r->id);
    return request_reply(r, columns_to_json_for(incident_columns(&r->memory), found, r->viewer));
}

static int show_past(request *r) {
    incident_list all;
    r->when = (period){.start = 0, .end = INFINITY};
    read_with_past(r, r->id, &all);
    return reply_with(r, incident_find(all, r->id));
}

int show_incident(request *r) {
    const incident *found = incident_find(present_incidents(r), r->id);
    if (r->hub->store && (!found || found->closed_at.known))
        return hand_over(r, show_past);
    return reply_with(r, found);
}

/* It goes to the findings that the caller may see, and only if they may answer all of those. */
static int take_answer(request *r, answer_kind kind) {
    error err;
    finding_answer answer;
    if (!answer_read(r, kind, &answer, &err))
        return request_refuse(r, &err);
    const incident *in = incident_find(present_incidents(r), r->id);
    if (!in || in->closed_at.known)
        return exchange_fail(r->exchange, 404,
                             "no open incident%s has the id '%.120s'; `gpusight incidents` lists them",
                             r->viewer ? " that you may see" : "", r->id);
    EACH(f, in->findings)
        if (!(*f)->closed_at.known && !answer_is_allowed(&r->caller.person, *f, kind))
            return answer_refuse(r);
    finding_list answered = findings_answer_incident(&r->memory, r->hub->findings, in, answer);
    in = incident_for(&r->memory, in, r->viewer);
    r->present = columns_to_json_for(incident_columns(&r->memory), in, r->viewer);
    return answer_store(r, answered, &answer);
}

int acknowledge_incident(request *r) {
    return take_answer(r, ANSWER_ACKNOWLEDGE);
}

int unacknowledge_incident(request *r) {
    return take_answer(r, ANSWER_TAKE_BACK);
}

int silence_incident(request *r) {
    return take_answer(r, ANSWER_SILENCE);
}

int close_incident(request *r) {
    return take_answer(r, ANSWER_REPAIRED);
}
