/* What every libFuzzer target needs. */
#pragma once

#include <jansson.h>
#include <stdint.h>
#include <stdlib.h>

#include "fleet/ledger/ledger.h"
#include "hub/engine.h"
#include "store/batch.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size);
int LLVMFuzzerInitialize(int *count, char ***arguments);
moment fuzz_clock_now(void) __asm__("__wrap_clock_now");

/* An input must do the same in each run, so jansson's hashes have a fixed seed and the clock stands still. */
int LLVMFuzzerInitialize(int *count, char ***arguments) {
    json_object_seed(1);
    return 0;
}

moment fuzz_clock_now(void) {
    return (moment){1.8e9, 1};
}

#define FUZZ(input)                                                                                          \
    static void fuzz(span input);                                                                            \
    int LLVMFuzzerTestOneInput(const char *data, size_t size) {                                              \
        fuzz((span){data, size});                                                                            \
        return 0;                                                                                            \
    }                                                                                                        \
    static void fuzz(span input)

static inline void require(bool holds) {
    if (!holds)
        abort();
}

/* Whatever a parser accepts, the rest of the hub must bear. Frees the reading, which may be NULL. */
static inline void digest(reading *r) {
    source_state state = {"fuzz", "fuzz", .tried = true, .up = true, .reading = r, .period_seconds = 5};
    const source_state *listed = &state;
    price_list *prices = price_list_new(NULL);
    engine e = engine_new(ENGINE_LIVE, prices, NULL);
    findings_configure(&e.findings, 5, 1);
    for (int step = 1; r && step <= 2; step++) {
        state.read_at = (moment){1.8e9 + 5 * step, 5 * step};
        engine_tick(&e, (source_list){.items = &listed, .count = 1}, state.read_at);
        batch_free(batch_new(&e.fleet, &e.ledger, NULL));
    }
    engine_free(&e);
    price_list_release(prices);
    reading_free(r);
}
