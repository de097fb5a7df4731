#include "cli/period.h"

#include <math.h>

#include "base/text.h"

#define SINCE(usual)                                                                                         \
    {                                                                                                        \
        .name = "since", .kind = OPTION_TEXT, .placeholder = "WHEN",                                         \
        .help = "Start at this date, or this long ago; by default the last " usual                           \
    }
#define FROM_TO_AND_MONTH                                                                                    \
    {.name = "from",                                                                                         \
     .kind = OPTION_TEXT,                                                                                    \
     .placeholder = "DATE",                                                                                  \
     .help = "Start at this date or time, in local time"},                                                   \
        {.name = "to",                                                                                       \
         .kind = OPTION_TEXT,                                                                                \
         .placeholder = "DATE",                                                                              \
         .help = "End at this time, or at the end of this date"},                                            \
    {                                                                                                        \
        .name = "month", .kind = OPTION_TEXT, .placeholder = "MONTH",                                        \
        .help = "One month: 2026-03, March, this or last"                                                    \
    }

const option period_options[] = {SINCE("7d"), FROM_TO_AND_MONTH, {0}};
const option long_period_options[] = {SINCE("30d"),
                                      FROM_TO_AND_MONTH,
                                      {.name = "quarter",
                                       .kind = OPTION_TEXT,
                                       .placeholder = "QUARTER",
                                       .help = "One quarter: 2026-Q4, this or last"},
                                      {0}};

static bool read_period(settings *s, double usual_days, asked_period *asked, error *err) {
    period *when = &asked->when;
    const char *since = settings_text(s, "since"), *from = settings_text(s, "from"),
               *to = settings_text(s, "to"), *month = settings_text(s, "month");
    double now = clock_now().at;
    period start = {0}, end = {INFINITY, INFINITY};
    if ((since && from) || (month && (since || from || to)))
        return error_set(err, "the period is given twice; use one of --since, --from with --to, and --month");
    if (month)
        return (asked->month = client_read_month(&s->memory, month, when, err)) ||
               error_prefix(err, "--month");
    if (since && span_only(span_of(since), DIGITS ".") && strlen(since) < 5)
        return error_set(err, "--since: '%s' has no unit; write it as %sd or %sh", since, since, since);
    if ((since || from) && !dates_parse(text_or(since, from), now, &start, err))
        return error_prefix(err, since ? "--since" : "--from");
    if (to && !dates_parse(to, now, &end, err))
        return error_prefix(err, "--to");
    *when = (period){since || from ? start.start : fmin(now, end.end) - usual_days * 86400, end.end};
    return when->start < when->end ||
           error_set(err, "the period ends before it starts; swap --from and --to");
}

bool period_read(settings *s, asked_period *asked, error *err) {
    return read_period(s, 7, asked, err);
}

bool period_read_long(settings *s, asked_period *asked, error *err) {
    int first_month = 0;
    asked->quarter = settings_text(s, "quarter");
    if (!asked->quarter)
        return read_period(s, 30, asked, err);
    if (settings_text(s, "since") || settings_text(s, "from") || settings_text(s, "to") ||
        settings_text(s, "month"))
        return error_set(
            err, "the period is given twice; use one of --since, --from with --to, --month and --quarter");
    if (!dates_parse_quarter(asked->quarter, clock_now().at, &first_month, err))
        return error_prefix(err, "--quarter");
    asked->when =
        (period){.start = calendar_month(first_month).start, .end = calendar_month(first_month + 2).end};
    return true;
}

void period_add_parameters(asked_period asked, buffer *route) {
    AUTO_ARENA arena a = {0};
    if (asked.quarter) {
        client_add_parameter(route, "quarter", asked.quarter);
        return;
    }
    if (asked.month) {
        client_add_parameter(route, "month", asked.month);
        return;
    }
    client_add_parameter(route, "from", arena_format(&a, "%.3f", fmax(0, asked.when.start)));
    if (isfinite(asked.when.end))
        client_add_parameter(route, "to", arena_format(&a, "%.3f", asked.when.end));
}
