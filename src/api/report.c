#include "api/report.h"

#include "api/listing.h"
#include "api/route_table.h"
#include "base/text.h"
#include "store/report.h"
#include <math.h>

#define ITEM report_row
column_list report_columns(arena *a) {
    static const column key[] = {TEXT("key", key)};
    static const column rest[] = {NUMBER("utilization", utilization),
                                  NUMBER("idle_share", idle_share),
                                  NUMBER("unpriced_gpu_seconds", unpriced_gpu_seconds),
                                  NUMBER("unheld_energy_joules", unheld_energy_joules),
                                  TEXT("name", name),
                                  TEXT("user", user),
                                  TEXT("group", group),
                                  ACTIVITY("sm_activity", tally, ACTIVITY_SM),
                                  ACTIVITY("tensor_activity", tally, ACTIVITY_TENSOR),
                                  ACTIVITY("memory_activity", tally, ACTIVITY_MEMORY)};
    column_list columns = COLUMNS(a, key);
    columns_add_tally(a, &columns, offsetof(ITEM, tally), TIME_KIND_COUNT);
    columns_add(a, &columns, rest, COUNT_OF(rest));
    return columns;
}

int answer_report(request *r) {
    const char *by = text_or(query_take(&r->parameters, "by"), "user");
    const price_list *prices = r->prices;
    grouping chosen = 0;
    while (chosen < GROUPING_COUNT && !span_is_caseless(span_of(by), grouping_names[chosen]))
        chosen++;
    period when;
    error err;
    if (chosen == GROUPING_COUNT)
        return exchange_fail(r->exchange, 400,
                             "a report cannot be by '%s'; it is by user, group, workload, node or model", by);
    if (!request_period(r, WEEK_SECONDS, &when, &err))
        return exchange_fail(r->exchange, 400, "%s", err.message);
    report made = report_make(r->db, &r->memory, prices,
                              (report_query){chosen, when.start, when.end, query_take(&r->parameters, "user"),
                                             query_take(&r->parameters, "group")});
    column_list columns = report_columns(&r->memory);

    AUTO_JSON json_t *more = json_pack(
        "{ss so so so so}", "by", grouping_names[chosen], "from", json_from_maybe(known(when.start)), "to",
        json_from_maybe(known(isfinite(when.end) ? when.end : r->now)), "currency",
        json_from_text(prices->currency), "totals", columns_to_json(columns, &made.total));
    return listing_answer(r, columns, ITEMS(made.rows), more);
}
