/* The list of findings, and what a person says of one. */
#include "store/findings.h"
#include "api/listing.h"
#include "api/route_table.h"
#include "base/text.h"

#define MOST_PAST 20000

static int list_from_store(request *r) {
    period when;
    error err;
    if (!request_period(r, 0, &when, &err))
        return request_refuse(r, &err);
    finding_list found = findings_read(r->db, &r->memory, when.start, MOST_PAST);
    int status = listing_answer(r, columns_of_findings(&r->memory), ITEMS(found), NULL);
    EACH(f, found)
        finding_free(*f);
    return status;
}

int list_findings(request *r) {
    if (r->hub->store && request_has_period(r))
        return request_hand_over(r, list_from_store);
    if (!query_get(r->parameters, "state"))
        ARRAY_ADD(&r->memory, r->parameters, ((parameter){"state", "open"}));
    if (text_equal(query_get(r->parameters, "state"), "all"))
        query_take(&r->parameters, "state");
    return listing_answer(r, columns_of_findings(&r->memory), ITEMS(r->hub->findings->all), NULL);
}

static int take_answer(request *r, bool silences) {
    exchange *e = r->exchange;
    json_error_t where = {0};
    AUTO_JSON json_t *body = json_loadb(e->posted.at, e->posted.size, 0, &where);
    const char *note = json_get_text(body, "note");
    maybe seconds = maybe_or(json_get_number(body, "seconds"), known(86400));
    if (json_loaded_too_deep(body, &where, MAX_NESTING))
        return exchange_fail(e, 400, "the request is " TOO_DEEP "; send only `note` and `seconds`");
    if (!json_is_object(body) || span_of(note).size > MAX_LABEL_BYTES ||
        !(seconds.value >= 0 && seconds.value < 1e10))
        return exchange_fail(e, 400,
                             "send a JSON object such as {\"note\": \"...\", \"seconds\": 3600}, with a note "
                             "within the limit of 4 KiB");
    const finding *f = findings_answer(r->hub->findings, r->id, note,
                                       silences ? known(r->now + seconds.value) : UNKNOWN, r->now);
    if (!f)
        return exchange_fail(e, 404, "no open finding has the id '%.120s'; `gpusight findings` lists them",
                             r->id);
    return request_reply(r, columns_to_json(columns_of_findings(&r->memory), f));
}

int acknowledge_finding(request *r) {
    return take_answer(r, false);
}

int silence_finding(request *r) {
    return take_answer(r, true);
}
