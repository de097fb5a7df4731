/* A counter of faults, which may restart, read 0 once, or be taken over by an exporter that lags. */
#pragma once

#include "base/maybe.h"

/* Zeroed, it knows nothing. */
typedef struct __attribute__((packed)) {
    maybe last;
    double before_drop;
} fault_counter;

/* Takes a reading, and gives how many are new. */
static inline double counter_gain(fault_counter *c, maybe now) {
    if (!now.known)
        return 0;
    double from = !c->last.known                                                  ? now.value
                  : now.value >= c->before_drop && c->before_drop > c->last.value ? c->before_drop
                                                                                  : c->last.value;
    c->before_drop = now.value < c->last.value && c->last.value > c->before_drop ? c->last.value
                     : now.value >= c->before_drop                               ? 0
                                                                                 : c->before_drop;
    c->last = now;
    return now.value > from ? now.value - from : 0;
}
