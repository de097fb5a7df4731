#include "fuzz.h"

#include <math.h>

#include "base/dates.h"
#include "source/kube/demand.h"

/* Kubernetes' quantities, and the durations, dates and prices that people type. */
FUZZ(input) {
    AUTO_ARENA arena a = {0};
    double seconds = 0;
    period when = {0};
    error err;
    require(isfinite(kube_parse_quantity(input).value));
    require(!clock_parse_duration(input, &seconds, &err) || (seconds >= 0 && isfinite(seconds)));
    require(!dates_parse(arena_copy(&a, input), 1.8e9, &when, &err) || when.start <= when.end);
    int month = 0;
    require(!dates_parse_month(arena_copy(&a, input), 1.8e9, &month, &err) ||
            calendar_month(month).start < calendar_month(month).end);
    price_list *prices = price_list_new(NULL);
    price_list_add(prices, input, &err);
    price_list_release(prices);
}
