/* A Prometheus's answers about its targets and about their series, parted by a form feed. */
#include "fuzz.h"
#include "source/prometheus/matrix.h"
#include "source/prometheus/samples.h"

static void add_target(void *set, json_t *labels, const point points[], size_t count) {
    targets_add(set, labels, points[count - 1].value);
}

FUZZ(input) {
    sample_window window = {.is_present = true};
    span targets = {0};
    error warning = {0}, err;
    span_next(&input, '\f', &targets);
    matrix_read(targets, add_target, &window.scraped, &warning, &err);
    samples_load(&window, input, &warning, &err);
    digest(samples_reading(&window, 100, 1, 1));
    samples_clear(&window);
    digest(samples_reading(&window, 200, 1, 1));
    samples_free(&window);
}
