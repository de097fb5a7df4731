/* Slows those who keep failing to sign in. Only on the loop. */
#pragma once

#include "net/network.h"

#define THROTTLE_PLACES 1024
#define LONGEST_DELAY_SECONDS 5

/* Zeroed, it is ready. Addresses share its places, so it never grows. */
typedef struct {
    struct throttle_place {
        unsigned failures;
        double failed_at, next_turn_at;
    } places[THROTTLE_PLACES];
} throttle;

/* How long the answer to a guess must wait, be it right or wrong. Past LONGEST_DELAY_SECONDS no turn is
 * taken, and the guess must not be tried. */
double throttle_take_turn(throttle *t, struct in6_addr from, double now);
void throttle_note_failure(throttle *t, struct in6_addr from, double now);
