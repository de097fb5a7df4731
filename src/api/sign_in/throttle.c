#include "api/sign_in/throttle.h"

#include <math.h>

#include "base/map.h"

#define FREE_FAILURES 5
#define TURN_SECONDS 0.25
#define REMEMBERED_SECONDS 60

/* One IPv6 machine may have a whole /64. */
static struct throttle_place *place_of(throttle *t, struct in6_addr from, double now) {
    span bytes = {(const char *)from.s6_addr, IN6_IS_ADDR_V4MAPPED(&from) ? 16 : 8};
    struct throttle_place *place = &t->places[map_hash(bytes, 0) % THROTTLE_PLACES];
    place->failures = now - place->failed_at > REMEMBERED_SECONDS ? 0 : place->failures;
    return place;
}

double throttle_take_turn(throttle *t, struct in6_addr from, double now) {
    struct throttle_place *place = place_of(t, from, now);
    double delay = place->failures < FREE_FAILURES ? 0 : fmax(0, place->next_turn_at - now) + TURN_SECONDS;
    if (delay <= LONGEST_DELAY_SECONDS)
        place->next_turn_at = now + delay;
    return delay;
}

void throttle_note_failure(throttle *t, struct in6_addr from, double now) {
    struct throttle_place *place = place_of(t, from, now);
    place->failures += place->failures < FREE_FAILURES;
    place->failed_at = now;
}
