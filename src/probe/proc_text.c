#include "probe/proc_text.h"

#include <math.h>

cpu_times proc_cpu_times(span columns) {
    enum { IDLE = 3, IOWAIT = 4, GUEST = 8 }; /* guest time is in user time already */
    cpu_times times = {0};
    double ticks = 0;
    for (int column = 0; column < GUEST && span_number(span_word(&columns), &ticks); column++) {
        times.total += ticks;
        times.busy += column == IDLE || column == IOWAIT ? 0 : ticks;
    }
    return times;
}

maybe proc_cpu_utilization(cpu_times earlier, cpu_times now) {
    if (!(earlier.total > 0 && now.total > earlier.total && now.busy >= earlier.busy))
        return UNKNOWN;
    return known(fmin(1, (now.busy - earlier.busy) / (now.total - earlier.total)));
}

maybe proc_cpu_count(span list) {
    maybe count = UNKNOWN;
    list = span_trim(list);
    for (span range, first; span_next(&list, ',', &range);) {
        long from = 0, to = 0;
        span_next(&range, '-', &first);
        if (!span_integer(first, &from) || !span_integer(range.size ? range : first, &to) || to < from)
            return UNKNOWN;
        maybe_add(&count, known((double)(to - from + 1)));
    }
    return count;
}

bool proc_stat_field(span after_command, int number, long *value) {
    for (int field = 3; field < number; field++)
        span_word(&after_command);
    return span_integer(span_word(&after_command), value);
}
