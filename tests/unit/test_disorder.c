/* A healthy fleet with a known ledger, under disorder that harms nothing. */
#include "fleet/ledger/energy.h"
#include "recorded.h"
#include "scraped.h"

enum { NODES = 3, GPUS = 4, STEP = 5, STEPS = 360, WATTS = 300, JOB_STEPS = 90, LAG_STEPS = 4 };

typedef enum {
    LABELS_DROPPED,
    EXPORTER_DOWN,
    SECOND_EXPORTER,
    COUNTER_STUMBLES,
    RENAMED,
    HUB_DOWN,
    DISORDER_COUNT
} disorder;

typedef struct {
    int until[DISORDER_COUNT]; /* the step at which each is over */
    int name;
    double lost_seconds[STEPS / JOB_STEPS + 1]; /* the length of the disorder in each job's time */
    source_state exporters[2];
} machine;

/* Two GPUs to a pod, and one free. */
static void write_gpu(buffer *out, const machine *m, size_t node, size_t index, int step, bool is_second) {
    AUTO_ARENA arena a = {0};
    bool is_held = index < GPUS - 1, stumbles = step < m->until[COUNTER_STUMBLES];
    const char *labels = arena_format(
        &a, "{gpu=\"%zu\",UUID=\"GPU-%zu-%zu\",Hostname=\"host%zu-%d\"%s}", index, node, index, node,
        is_second ? 0 : m->name,
        is_held && step >= m->until[LABELS_DROPPED]
            ? arena_format(&a, ",namespace=\"n\",pod=\"%zu-%zu-%d\"", node, index / 2, step / JOB_STEPS)
            : "");
    buffer_format(out,
                  DEV "GPU_UTIL%1$s %2$d\n" DEV "FB_USED%1$s %3$d\n" DEV "POWER_USAGE%1$s %4$d\n" DEV
                      "TOTAL_ENERGY_CONSUMPTION%1$s %5$.0f\n" DEV
                      "NVLINK_REPLAY_ERROR_COUNT_TOTAL%1$s %6$d\n" DEV "PCIE_REPLAY_COUNTER%1$s %6$d\n",
                  labels, is_held * 80, is_held * 9000, WATTS,
                  stumbles ? 0 : 1e3 * (2e6 + WATTS * STEP * (step - is_second * LAG_STEPS)),
                  stumbles ? 0 : 70000);
}

static void scrape(recorder *r, machine *m, size_t node, int step, uint64_t *seed) {
    static const char *const names[NODES][2] = {{"a:1", "a:2"}, {"b:1", "b:2"}, {"c:1", "c:2"}};
    for (size_t which = 0; which < 2; which++) {
        AUTO_BUFFER buffer text = {0};
        source_state *s = &m->exporters[which];
        *s = (source_state){.kind = "scrape",
                            .name = names[node][which],
                            .node = names[node][which],
                            .tried = true,
                            .reading = s->reading,
                            .read_at = s->read_at,
                            .first_read_at = s->first_read_at,
                            .period_seconds = STEP};
        s->up = which ? step < m->until[SECOND_EXPORTER] : step >= m->until[EXPORTER_DOWN];
        if (!s->up)
            continue;
        for (size_t i = 0, first = random_below(seed, GPUS); i < GPUS; i++)
            write_gpu(&text, m, node, (first + i) % GPUS, step, which);
        s->first_read_at = s->reading ? s->first_read_at : step * STEP;
        reading_free((reading *)s->reading);
        s->reading = scraped(buffer_text(&text));
        s->read_at = recorder_time(r, step * STEP);
    }
}

static void forget_readings(machine machines[NODES]) {
    for (size_t i = 0; i < (size_t)NODES * 2; i++) {
        source_state *s = &machines[i / 2].exporters[i % 2];
        reading_free((reading *)s->reading);
        s->reading = NULL;
    }
}

static void begin_disorder(machine *m, disorder kind, int step, uint64_t *seed) {
    static const size_t longest[DISORDER_COUNT] = {14, 6, 60, 1, 1, 8};
    /* Two outages in a row would be a long one, and that is no longer harmless. */
    if (step < m->until[kind] + 4 || (kind == RENAMED && step < m->until[SECOND_EXPORTER] - 58))
        return;
    m->until[kind] = step + 1 + (int)random_below(seed, longest[kind]);
    m->name += kind == RENAMED;
}

static void check_seed(uint64_t seed) {
    AUTO(recorder_end) recorder r = {0};
    AUTO_ARENA arena a = {0};
    const char *why = arena_format(&a, "seed %lu", (unsigned long)seed);
    machine machines[NODES] = {0};
    recorder_start(&r, 0);
    for (int step = 0; step <= STEPS; step++) {
        source_list sources = {0};
        disorder kind = (disorder)random_below(&seed, (size_t)4 * DISORDER_COUNT);
        if (step > 4 && step < STEPS - 20 && kind < DISORDER_COUNT && (kind != HUB_DOWN || step % 4 == 0))
            begin_disorder(&machines[kind == HUB_DOWN ? 0 : random_below(&seed, NODES)], kind, step, &seed);
        EACH_CASE(m, machines)
            m->lost_seconds[step / JOB_STEPS] += step < m->until[LABELS_DROPPED] ||
                                                         step < m->until[EXPORTER_DOWN] ||
                                                         step < machines[0].until[HUB_DOWN]
                                                     ? STEP
                                                     : 0;
        if (step < machines[0].until[HUB_DOWN])
            continue;
        if (step && step == machines[0].until[HUB_DOWN]) {
            recorder_stop(&r);
            forget_readings(machines);
            recorder_start(&r, step * STEP);
        }
        for (size_t node = 0; node < NODES; node++) {
            scrape(&r, &machines[node], node, step, &seed);
            for (size_t which = 0; which < 2; which++)
                if (!which || machines[node].exporters[which].reading)
                    ARRAY_ADD(&a, sources, &machines[node].exporters[which]);
        }
        engine_tick(&r.engine, sources, recorder_time(&r, step * STEP));
        expect_number(why, known((double)r.engine.fleet.totals.gpus), NODES * GPUS);
        if (r.engine.findings.all.count)
            fail_msg("%s: %s", why, symptom_names[r.engine.findings.all.items[0]->symptom.kind]);
    }

    AUTO_JSON json_t *by_node = recorder_ask(&r, "report?by=node&from=0");
    AUTO_JSON json_t *by_run = recorder_ask(&r, "report?by=workload&from=0");
    const json_t *total = json_object_get(by_node, "totals");
    double passed = NODES * GPUS * STEP * STEPS,
           joules = json_get_number(total, "energy_joules").value +
                    json_get_number(total, "unheld_energy_joules").value;
    expect_near(why, by_node, "total", NODES);
    expect_near(why, total, "gpu_seconds",
                passed - json_get_number(total, "free_gpu_seconds").value -
                    json_get_number(total, "unknown_gpu_seconds").value);
    if (joules > 1.01 * WATTS * passed || joules < 0.9 * WATTS * passed)
        fail_msg("%s: the mean power is %.1f W", why, joules / passed);
    for (size_t i = 0; i < (size_t)NODES * 2 * (STEPS / JOB_STEPS); i++) {
        size_t node = i % NODES, pod = i / NODES % 2, job = i / NODES / 2;
        const char *name = arena_format(&a, "%zu-%zu-%zu", node, pod, job);
        double billed = 0;
        EACH_JSON(row, json_object_get(by_run, "items"))
            billed += text_equal(json_get_text(row, "name"), name)
                          ? json_get_number(row, "gpu_seconds").value / (pod ? 1 : 2)
                          : 0;
        if (billed > (JOB_STEPS + 1) * STEP ||
            billed < (JOB_STEPS - 1) * STEP - machines[node].lost_seconds[job])
            fail_msg("%s: pod %s is billed for %.0f s", why, name, billed);
    }
    forget_readings(machines);
}

TEST(harmless_disorder_opens_no_finding_and_costs_no_more_than_its_own_length) {
    for (uint64_t seed = 1; seed <= seeds_of(12); seed++)
        check_seed(seed);
}

TEST(an_energy_counter_that_stumbles_lags_or_leaps_gives_the_power_times_the_time) {
    static const struct {
        const char *why;
        double joules[6];
    } cases[] = {{"zero once", {2e6, 2000300, 0, 2000900, 2001200, 2001500}},
                 {"a lagging exporter", {2e6, 2000300, 1994600, 1994900, 2001200, 2001500}},
                 {"a leap", {2e6, 2000300, 9e9, 2000900, 2001200, 2001500}},
                 {"a reset", {2e6, 2000300, 300, 600, 900, 1200}},
                 {"a slow refresh", {2e6, 2e6, 2e6, 2e6, 2e6, 2001500}}};
    EACH_CASE(c, cases)
        for (int has_power = 0; has_power < 2; has_power++) {
            energy_meter meter = {.joules = known(c->joules[0])};
            double sum = 0;
            for (size_t i = 1; i < COUNT_OF(c->joules); i++) {
                gpu_values values = {0};
                gpu_set(&values, GPU_ENERGY, c->joules[i]);
                gpu_set_maybe(&values, GPU_POWER, (maybe){WATTS, has_power});
                sum += energy_mean_watts(&meter, &values, 1, false).value;
            }
            expect_number(c->why, known(sum), 5 * WATTS);
        }
}

TEST(an_energy_counter_that_sticks_gives_the_power_times_the_time) {
    enum { STUCK_STEPS = 240 };
    static const struct {
        const char *why;
        double joules_a_step, skipped_steps;
    } cases[] = {{.why = "for good"},
                 {.why = "and catches up", .joules_a_step = WATTS * STEP},
                 {.why = "and goes on", .joules_a_step = WATTS * STEP, .skipped_steps = STUCK_STEPS}};
    EACH_CASE(c, cases) {
        energy_meter meter = {.joules = known(2e6)};
        double sum = 0;
        for (int step = 1; step <= STEPS; step++) {
            double counted_steps = step > STUCK_STEPS ? step - c->skipped_steps : 0;
            gpu_values values = {0};
            gpu_set(&values, GPU_ENERGY, 2e6 + counted_steps * c->joules_a_step);
            gpu_set(&values, GPU_POWER, WATTS);
            sum += energy_mean_watts(&meter, &values, STEP, false).value * STEP;
        }
        expect_number(c->why, known(sum), WATTS * STEPS * STEP);
    }
}

RUN(T(harmless_disorder_opens_no_finding_and_costs_no_more_than_its_own_length),
    T(an_energy_counter_that_sticks_gives_the_power_times_the_time),
    T(an_energy_counter_that_stumbles_lags_or_leaps_gives_the_power_times_the_time))
