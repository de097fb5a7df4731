/* The list of findings, and what a person says of one. */
#include <math.h>

#include "api/answers.h"
#include "api/listing.h"
#include "api/route_table.h"
#include "base/text.h"
#include "fleet/findings/answers.h"
#include "store/records/findings.h"
#include "words/finding_columns.h"

/* A key is a finding's row in the store, or below 0 the place of a present one. */
typedef struct {
    request *request;
    listing *listing;
    map present;
    arena *memory;
    finding *fetched;
    size_t offered; /* of the present ones */
} finding_scan;

/* Offers the present ones that are open or closed since `at`, so that they fall in among the stored. */
static void offer_present(finding_scan *scan, double at) {
    const request *r = scan->request;
    for (; scan->offered < r->present_items.count; scan->offered++) {
        const finding *f = r->present_items.items[scan->offered];
        double end = maybe_or(f->closed_at, known(INFINITY)).value;
        if (end < at)
            return;
        if (f->since.value <= r->when.end && end >= r->when.start)
            listing_offer(scan->listing, f, ~(int64_t)scan->offered);
    }
}

static void offer_stored(void *context, const finding *f, int64_t row) {
    finding_scan *scan = context;
    if (map_get(&scan->present, span_of(f->id)))
        return;
    offer_present(scan, f->closed_at.value);
    listing_offer(scan->listing, f, row);
}

static void keep_fetched(void *context, const finding *f, int64_t row) {
    finding_scan *scan = context;
    scan->fetched = finding_copy_into(scan->memory, f);
}

static const void *fetch(void *context, arena *memory, int64_t key) {
    finding_scan scan = {.request = context, .memory = memory};
    if (key < 0)
        return scan.request->present_items.items[~key];
    findings_visit(scan.request->db, key, keep_fetched, &scan);
    return scan.fetched;
}

static int list_with_past(request *r) {
    error err;
    finding_scan scan = {.request = r, .listing = listing_open(r, finding_columns(&r->memory), &err)};
    if (!scan.listing)
        return request_refuse(r, &err);
    EACH(each, r->present_items) {
        const finding *f = *each;
        map_put(&scan.present, span_of(f->id), f);
    }
    findings_scan(r->db, r->when, listing_required(scan.listing, "id"), r->viewer, offer_stored, &scan);
    offer_present(&scan, -INFINITY);
    map_free(&scan.present);
    return listing_finish(scan.listing, fetch, r, NULL);
}

static bool asks_only_for_open(const request *r) {
    EACH(p, r->parameters)
        if (text_equal(p->name, "state") && !span_is_caseless(span_of(p->value), "open"))
            return false;
    return true;
}

static int last_closed_first(const void *a, const void *b) {
    const finding *first = *(finding *const *)a, *second = *(finding *const *)b;
    int order = maybe_compare(second->closed_at, first->closed_at);
    return order ? order : text_compare(first->id, second->id);
}

/* The open ones keep their order, which has the most pressing first. */
static finding_list open_then_last_closed(arena *a, finding_list all) {
    finding_list ordered = {0}, closed = {0};
    EACH(f, all)
        if ((*f)->closed_at.known)
            ARRAY_ADD(a, closed, *f);
        else
            ARRAY_ADD(a, ordered, *f);
    ARRAY_SORT(closed, last_closed_first);
    EACH(f, closed)
        ARRAY_ADD(a, ordered, *f);
    return ordered;
}

int list_findings(request *r) {
    bool has_period = request_has_period(r);
    error err;
    if (!request_period(r, has_period ? 0 : INFINITY, &r->when, &err))
        return request_refuse(r, &err);
    if (!has_period && !query_get(r->parameters, "state"))
        ARRAY_ADD(&r->memory, r->parameters, ((parameter){.name = "state", .value = "open"}));
    if (!has_period && asks_only_for_open(r))
        return listing_answer(r, finding_columns(&r->memory), ITEMS(r->hub->findings->all), NULL);
    finding_list present = open_then_last_closed(&r->memory, r->hub->findings->all);
    if (!r->hub->store)
        return listing_answer(r, finding_columns(&r->memory), ITEMS(present), NULL);
    const fleet *picture = request_picture(r);
    EACH(each, present) {
        finding *f = finding_copy_into(&r->memory, *each);
        const fleet_node *node = fleet_find_node_by_id(picture, f->node_id);
        f->node = node ? arena_string(&r->memory, node->name) : f->node;
        ARRAY_ADD(&r->memory, r->present_items, f);
    }
    return request_hand_over(r, list_with_past);
}

/* NULL unless it is open, and the viewer may see it. */
static finding *find_open(request *r) {
    EACH(f, r->hub->findings->all)
        if (!(*f)->closed_at.known && text_equal((*f)->id, r->id))
            return person_may_see(r->viewer, finding_audience(*f)) ? *f : NULL;
    return NULL;
}

static int take_answer(request *r, answer_kind kind) {
    error err;
    finding_answer answer;
    if (!answer_read(r, kind, &answer, &err))
        return request_refuse(r, &err);
    finding *f = find_open(r);
    if (!f)
        return exchange_fail(r->exchange, 404,
                             "no open finding%s has the id '%.120s'; `gpusight findings` lists them",
                             r->viewer ? " that you may see" : "", r->id);
    if (!answer_is_allowed(&r->caller.person, f, kind))
        return answer_refuse(r);
    findings_answer(r->hub->findings, r->id, answer);
    r->present = columns_to_json_for(finding_columns(&r->memory), f, r->viewer);
    return answer_store(r, (finding_list){.items = &f, .count = 1}, &answer);
}

int acknowledge_finding(request *r) {
    return take_answer(r, ANSWER_ACKNOWLEDGE);
}

int unacknowledge_finding(request *r) {
    return take_answer(r, ANSWER_TAKE_BACK);
}

int silence_finding(request *r) {
    return take_answer(r, ANSWER_SILENCE);
}

int close_finding(request *r) {
    return take_answer(r, ANSWER_REPAIRED);
}
