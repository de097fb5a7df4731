#include "check.h"

#include "fleet/findings/findings.h"
#include "fleet/ledger/ledger.h"
#include "hub/engine.h"
#include "words/finding_words.h"

#define GIB (1024 * MIB)
#define STEP 30

/* A node whose first four GPUs one job keeps busy; the fifth is small and free. */
typedef struct {
    reading *reading;
    node_report *node;
    gpu *gpus[5];
    double now, trouble_seconds;
    bool silent;
} scene;

static void set(scene *s, size_t first, size_t last, gpu_field field, double value) {
    for (size_t i = first; i <= last; i++)
        gpu_set(&s->gpus[i]->values, field, value);
}

static void stage(scene *s) {
    static const char *const uuids[] = {"GPU-0", "GPU-1", "GPU-2", "GPU-3", "GPU-4"};
    static const struct {
        gpu_field field;
        double value;
    } healthy[] = {{GPU_UTILIZATION, 1},
                   {GPU_MEMORY_UTILIZATION, 0.4},
                   {GPU_POWER, 650},
                   {GPU_POWER_LIMIT, 700},
                   {GPU_SM_CLOCK, 1.9e9},
                   {GPU_THROTTLE_REASONS, 4},
                   {GPU_XID, 0},
                   {GPU_ECC_UNCORRECTED, 0},
                   {GPU_ECC_UNCORRECTED_LIFETIME, 3},
                   {GPU_REMAP_FAILED, 0},
                   {GPU_REMAPPED_CORRECTABLE, 2},
                   {GPU_PCIE_WIDTH, 16},
                   {GPU_PCIE_MAX_WIDTH, 16},
                   {GPU_PCIE_REPLAYS, 9},
                   {GPU_NVLINKS_ACTIVE, 18},
                   {GPU_NVLINK_REPLAYS, 1},
                   {GPU_XGMI_ERRORS, 0},
                   {GPU_REPORTED_HEALTHY, 1},
                   {GPU_RECOVERY_ACTION, 0},
                   {GPU_MEMORY_TOTAL, 80 * GIB},
                   {GPU_MEMORY_USED, 5 * GIB}};
    s->reading = reading_new();
    s->node = reading_add_node(s->reading, "n", NAME_OF_HOST);
    s->node->lists_processes = true;
    ARRAY_ADD(&s->reading->memory, s->node->ports,
              ((fabric_port){.name = "mlx5_0/1", .active = known(1), .times_downed = known(0)}));
    ARRAY_ADD(&s->reading->memory, s->node->ports,
              ((fabric_port){.name = "never-cabled/1", .active = known(0), .times_downed = known(0)}));
    for (size_t i = 0; i < 5; i++) {
        s->gpus[i] = reading_device(s->reading, s->node, span_of(uuids[i]));
        s->gpus[i]->index = known((double)i);
        s->gpus[i]->model = "H100";
        EACH_CASE(c, healthy)
            set(s, i, i, c->field, c->value);
        if (i < 4)
            ARRAY_ADD(&s->reading->memory, s->node->claims,
                      ((claim){.gpu = s->gpus[i],
                               .owner = {.scheduler = SCHEDULER_SLURM, .key = "4411", .user = "ana"}}));
    }
    set(s, 4, 4, GPU_MEMORY_TOTAL, 24 * GIB);
    set(s, 4, 4, GPU_MEMORY_USED, 0);
    set(s, 4, 4, GPU_UTILIZATION, 0);
}

static void add_scheduler_and_process(scene *s, const char *name) {
    static const node_listing listing = {.state = "mixed", .gpus = 5, .gpus_offered = 5};
    s->node->listing = &listing;
    ARRAY_ADD(&s->reading->memory, s->node->processes,
              ((process){.gpu = s->gpus[4],
                         .pid = 7,
                         .memory_used_bytes = known(MIB),
                         .owner = {.scheduler = name ? SCHEDULER_PROCESS : SCHEDULER_NONE, .key = name}}));
}

/* With `fully`, what raises the kind; else what nearly does. */
static void cause(scene *s, finding_kind kind, bool fully) {
    static const struct {
        gpu_field field;
        size_t last;
        double nearly, fully;
    } levels[FINDING_KIND_COUNT] = {[FINDING_XID] = {GPU_XID, 0, 43, 79},
                                    [FINDING_ECC] = {GPU_ECC_CORRECTED, 0, 5e7, 6e7},
                                    [FINDING_ROW_REMAP] = {GPU_REMAP_FAILED, 0, 0, 1},
                                    [FINDING_THERMAL] = {GPU_THROTTLE_REASONS, 0, 0x117, 0x48},
                                    [FINDING_POWER_BRAKE] = {GPU_THROTTLE_REASONS, 0, 0x4, 0x88},
                                    [FINDING_PCIE] = {GPU_PCIE_WIDTH, 0, 16, 8},
                                    [FINDING_NVLINK] = {GPU_NVLINKS_ACTIVE, 0, 18, 17},
                                    [FINDING_XGMI] = {GPU_XGMI_ERRORS, 0, 0, 1},
                                    [FINDING_UNHEALTHY] = {GPU_REPORTED_HEALTHY, 0, 1, 0},
                                    [FINDING_RECOVERY] = {GPU_RECOVERY_ACTION, 0, 0, 1},
                                    [FINDING_IDLE] = {GPU_UTILIZATION, 3, 0.05, 0.04},
                                    [FINDING_UNUSED_GPUS] = {GPU_UTILIZATION, 1, 0.05, 0},
                                    [FINDING_STRAGGLER] = {GPU_SM_CLOCK, 0, 1.65e9, 1.6e9},
                                    [FINDING_HUNG] = {GPU_POWER, 3, 220, 130},
                                    [FINDING_OVERSIZED] = {GPU_UTILIZATION, 3, 0.21, 0.06}};
    if (levels[kind].fully != levels[kind].nearly)
        set(s, 0, levels[kind].last, levels[kind].field, fully ? levels[kind].fully : levels[kind].nearly);
    if (kind == FINDING_ROW_REMAP)
        set(s, 0, 0, GPU_REMAPPED_UNCORRECTABLE, 4);
    if (kind == FINDING_PCIE)
        set(s, 0, 0, GPU_PCIE_REPLAYS, 9 + s->trouble_seconds / 2);
    if (kind == FINDING_NVLINK)
        set(s, 0, 0, GPU_NVLINK_DATA_ERRORS, 99 * s->trouble_seconds);
    if (kind == FINDING_IDLE)
        set(s, 0, 3, GPU_MEMORY_USED, 40 * GIB);
    if (kind == FINDING_HUNG)
        set(s, 0, 3, GPU_MEMORY_UTILIZATION, 0);
    if (kind == FINDING_FABRIC)
        s->node->ports.items[0].active = known(!fully && s->trouble_seconds > 200);
    if (kind == FINDING_GPU_MISSING)
        s->node->devices.count -= fully || s->trouble_seconds == 0;
    if (kind == FINDING_STRAY_PROCESS) {
        gpu_set(&s->node->devices.items[4]->values, GPU_UTILIZATION, fully);
        add_scheduler_and_process(s, fully ? "7" : NULL);
    }
    s->silent = kind == FINDING_NODE_DOWN && (fully || s->trouble_seconds < 4 * STEP);
}

typedef struct {
    source_state source;
    engine engine;
    scene scene;
} world;

static void open_world(world *w) {
    error err;
    price_list *prices = price_list_new(NULL);
    price_list_add(prices, span_of("H100=$3"), &err);
    w->engine = engine_new(ENGINE_LIVE, prices, NULL);
    price_list_release(prices);
    findings_configure(&w->engine.findings, STEP, 1800);
}

static void close_world(world *w) {
    reading_free((reading *)w->source.reading);
    engine_free(&w->engine);
}

static void play(world *w) {
    const source_state *sources = &w->source;
    moment now = {1.8e9 + w->scene.now, w->scene.now += STEP};
    reading_free(w->scene.silent ? w->scene.reading : (reading *)w->source.reading);
    if (!w->scene.silent)
        w->source = (source_state){.kind = "test",
                                   .name = "s",
                                   .tried = true,
                                   .reading = w->scene.reading,
                                   .read_at = now,
                                   .period_seconds = STEP};
    w->scene.silent = false;
    engine_tick(&w->engine, (source_list){.items = &sources, .count = 1}, now);
    engine_look(&w->engine, (source_list){.items = &sources, .count = 1}, now);
}

static void run_for(world *w, long seconds, finding_kind kind, bool fully) {
    for (long spent = 0; spent < seconds; spent += STEP) {
        stage(&w->scene);
        w->scene.trouble_seconds = (double)spent;
        if (kind < FINDING_KIND_COUNT)
            cause(&w->scene, kind, fully);
        play(w);
    }
}

static const char *summary_of_first(world *w) {
    finding *first = w->engine.findings.all.items[0];
    return finding_summary(&first->memory, first, NULL);
}

static bool is_tested_elsewhere(finding_kind kind) {
    return (!finding_kinds[kind].is_machine_fault && !finding_kinds[kind].is_waste) ||
           (kind >= FINDING_UNDERUSED && kind <= FINDING_MEMORY_GROWTH) || kind == FINDING_OVER_BUDGET ||
           kind == FINDING_RESET || kind == FINDING_SATURATED || kind == FINDING_SPARE_REPLICAS;
}

TEST(each_kind_is_raised_by_its_fault_not_by_a_near_one_and_clears) {
    for (finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++)
        for (int fully = 0; fully < 2 && !is_tested_elsewhere(kind); fully++) {
            AUTO(close_world) world w = {0};
            const char *name = finding_kind_names[kind];
            open_world(&w);
            run_for(&w, 60, FINDING_KIND_COUNT, false);
            run_for(&w, 4200, kind, fully);
            expect_number(name, known((double)w.engine.findings.all.count), fully);
            if (!fully)
                continue;
            expect_text("its kind", finding_kind_names[w.engine.findings.all.items[0]->kind], name);
            expect_text(name, w.engine.findings.all.items[0]->state, "open");
            assert_null(strstr(summary_of_first(&w), "not recorded"));
            expect_number(name, known((double)w.engine.fleet.nodes_unhealthy), !finding_kinds[kind].is_waste);
            for (int i = 0; i < 60; i++) {
                stage(&w.scene);
                add_scheduler_and_process(&w.scene, NULL);
                play(&w);
            }
            expect_text(name, w.engine.findings.all.items[0]->state, "closed");
        }
}

TEST(a_finding_names_who_is_hit_and_what_it_has_cost) {
    AUTO(close_world) world w = {0};
    open_world(&w);
    run_for(&w, 3630, FINDING_IDLE, true);
    expect_text("idle", summary_of_first(&w), "job 4411 (ana) has held 4 GPUs idle for 60 minutes: $12.00");
    for (int times = 0; times < 2; times++) {
        run_for(&w, 60, FINDING_KIND_COUNT, false);
        run_for(&w, 30, FINDING_XID, true);
        expect_text("xid", summary_of_first(&w),
                    "n GPU 0 had Xid 79 (fell off the bus; a hardware fault) during job 4411 (ana)");
        expect_number("repeats", w.engine.findings.all.items[0]->times_before, times);
    }
}

TEST(an_old_xid_blames_nobody_and_an_applications_leaves_the_node_healthy) {
    AUTO(close_world) world w = {0};
    open_world(&w);
    for (int i = 0; i < 10; i++) {
        stage(&w.scene);
        set(&w.scene, 0, 0, GPU_XID, 31);
        set(&w.scene, 1, 1, GPU_XID, i ? 13 : 0);
        set(&w.scene, 2, 2, GPU_XID, i < 2 ? 62 : i < 9 ? 45 : 0);
        play(&w);
    }
    assert_int_equal(w.engine.findings.all.count, 2);
    assert_true(w.engine.findings.all.items[0]->severity == SEVERITY_INFO &&
                w.engine.fleet.nodes_unhealthy == 0);
    assert_true(w.engine.findings.all.items[1]->baseline.value == 62 &&
                !w.engine.findings.all.items[1]->workload);
}

TEST(thresholds_and_exemptions_are_followed) {
    AUTO(close_world) world w = {0};
    error err;
    open_world(&w);
    assert_true(findings_add_exemption(&w.engine.findings, span_of("idle.user=ben,a*"), &err) &&
                findings_set_threshold(&w.engine.findings, span_of("hung.after=1m"), &err));
    run_for(&w, 1900, FINDING_IDLE, true);
    run_for(&w, 90, FINDING_HUNG, true);
    assert_true(w.engine.findings.all.count == 1 && w.engine.findings.all.items[0]->kind == FINDING_HUNG);
    assert_false(findings_set_threshold(&w.engine.findings, span_of("hung.afer=1m"), &err));
}

TEST(a_healthy_week_with_checkpoints_restarts_and_gaps_raises_nothing) {
    AUTO(close_world) world w = {0};
    uint64_t seed = 3;
    open_world(&w);
    for (long hour = 0; hour < 7 * 24; hour++) {
        run_for(&w, 2700, FINDING_KIND_COUNT, false);
        run_for(&w, STEP * (long)random_below(&seed, 20), hour % 2 ? FINDING_HUNG : FINDING_IDLE, true);
        run_for(&w, STEP * (long)random_below(&seed, 5), FINDING_NODE_DOWN, true);
        run_for(&w, STEP * (long)random_below(&seed, 4), FINDING_THERMAL, true);
        assert_int_equal(w.engine.findings.all.count, 0);
        if (hour % 24 == 0) {
            engine_free(&w.engine);
            open_world(&w);
        }
    }
}

RUN(T(each_kind_is_raised_by_its_fault_not_by_a_near_one_and_clears),
    T(a_finding_names_who_is_hit_and_what_it_has_cost),
    T(an_old_xid_blames_nobody_and_an_applications_leaves_the_node_healthy),
    T(thresholds_and_exemptions_are_followed),
    T(a_healthy_week_with_checkpoints_restarts_and_gaps_raises_nothing))
