/* Why a job was slow, and why it ended. */
#include "simulated.h"

typedef enum {
    WELL,
    THIN,
    LOW_POWER,
    STARVED,
    BURSTY,
    BANDWIDTH,
    NO_TENSOR,
    THROTTLED,
    SLOW_START,
    HALF_READ,
    PIPELINE,
    HALF_USED,
    GRABS_ALL,
    LEAKS,
    LEVELS_OFF
} habit;

static void act(habit h, node_report *node, int number, long now) {
    bool pauses = ((h == STARVED || h == BURSTY) && now / 30 % 3 == 0) || (h == SLOW_START && now < 1800) ||
                  (h == PIPELINE && now / 300 % 2 == number) ||
                  ((h == HALF_USED || h == GRABS_ALL) && number);
    double gib = h == LEAKS                 ? 20 + 10 * (double)now / HOUR
                 : h == LEVELS_OFF          ? 70 - 60 * exp((double)-now / 3000)
                 : h == HALF_USED && number ? 0.4
                                            : 68;
    load(node, pauses ? 0 : h == THIN ? 1 : 0.95, gib);
    set_all(node, GPU_POWER, h == THIN || h == LOW_POWER ? 150 : 600);
    set_all(node, GPU_THROTTLE_REASONS, h == THROTTLED ? 0x20 : 0x4);
    node->host.value[HOST_CPU_UTILIZATION] = known(h == STARVED ? 0.99 : 0.3);
    if (h == LOW_POWER)
        return;
    set_all(node, GPU_SM_ACTIVITY, pauses ? 0 : h == THIN ? 0.08 : 0.8);
    set_all(node, GPU_TENSOR_ACTIVITY, pauses || h == NO_TENSOR ? 0 : h == BANDWIDTH ? 0.05 : 0.4);
    set_all(node, GPU_DRAM_ACTIVITY, h == BANDWIDTH ? 0.75 : 0.3);
}

TEST(a_verdict_names_the_likely_limit_and_advises_only_what_it_has_seen_and_what_fits) {
    static const struct {
        habit habit;
        const char *has, *lacks, *raises;
    } cases[] = {{.habit = WELL,
                  .has = "Well used: mean utilization was 95%, and SM activity 80%. No bottleneck was seen",
                  .lacks = "not measured"},
                 {THIN, "Underused: utilization was 100%, but SM activity only 8%", "the same", "underused"},
                 {.habit = LOW_POWER, .has = "only 21% of their power limit", .lacks = "the same"},
                 {.habit = LOW_POWER, .has = "add DCGM_FI_PROF_SM_ACTIVE", .lacks = "Well used"},
                 {STARVED, "Starved", "the same", "starved"},
                 {.habit = BURSTY, .has = "Often idle", .lacks = "Starved"},
                 {.habit = BANDWIDTH, .has = "Its limit is memory bandwidth", .lacks = "the same"},
                 {.habit = NO_TENSOR, .has = "did not use the tensor cores", .lacks = "the same"},
                 {.habit = THROTTLED, .has = "throttled it for 100%", .lacks = "the same"},
                 {.habit = SLOW_START, .has = "minutes to start its first work", .lacks = "the same"},
                 {.habit = HALF_READ, .has = "not all read", .lacks = "next time"},
                 {.habit = PIPELINE, .has = "Often idle", .lacks = "ask for"},
                 {.habit = HALF_USED, .has = "ask for 2 next time"},
                 {.habit = GRABS_ALL, .has = "272 GiB would not fit", .lacks = "ask for"},
                 {LEAKS, "Well used", NULL, "memory_growth"},
                 {.habit = LEVELS_OFF, .has = "Well used"}};
    static const char *const kinds[] = {"underused", "starved", "memory_growth"};
    EACH_CASE(c, cases) {
        AUTO(simulation_end) simulation s = {0};
        while (s.now <= 2 * HOUR) {
            begin_step(&s);
            for (int number = 0; number < 2; number++) {
                add_listing(&s, number);
                if (c->habit != HALF_READ || !number)
                    act(c->habit, add_machine(&s, number), number, s.now);
            }
            add_job(&s, (planned_job){.number = 1, .first_node = 0, .nodes = 2, .start = 0, .end = DAY});
            end_step(&s, 30);
        }
        AUTO_JSON json_t *card = recorder_ask(&s.hub, "workloads/1");
        AUTO_JSON json_t *report = recorder_ask(&s.hub, "report?from=0");
        expect_words(c->has, json_get_text(card, "verdict"), c->has, c->lacks);
        expect_number("the report's SM activity",
                      maybe_or(json_get_number(item_with(report, "key", "ana"), "sm_activity"), known(-1)),
                      maybe_or(json_get_number(card, "mean_sm_activity"), known(-1)).value);
        EACH_CASE(kind, kinds)
            expect_findings(&s, c->has, *kind, true, text_equal(*kind, c->raises) ? "-" : "");
        if (c->habit == LEAKS) {
            AUTO_JSON json_t *list = recorder_ask(&s.hub, "findings?kind=memory_growth");
            expect_near("40 GiB are left, at 10 an hour",
                        json_object_get(item_with(list, "kind", "memory_growth"), "evidence"), "memory_share",
                        0.5);
            expect_words("its time", json_get_text(item_with(list, "kind", "memory_growth"), "summary"),
                         "in about 4.0 hours", NULL);
        }
    }
}

TEST(an_outcome_joins_the_schedulers_word_with_the_last_minutes_and_outlasts_a_restart) {
    static const struct {
        const char *cause, *has;
        workload_state state;
        job_ending ending;
        int xid, xid_node;
        long xid_at;
        bool fills_memory, second_node_falls;
    } cases[] = {
        {.cause = "hardware",
         .has = "not your code: n1 GPU 0 had Xid 79 (fell off the bus; a hardware fault). Of its 2 nodes, n1 "
                "failed "
                "first",
         .state = WORKLOAD_FAILED,
         .ending = {.reason = "FAILED", .exit_code = 1},
         .xid = 79,
         .xid_node = 1,
         .xid_at = HOUR - 30},
        {.cause = "hardware",
         .has = "Xid 79",
         .state = WORKLOAD_FAILED,
         .ending = {.reason = "TIMEOUT"},
         .xid = 79,
         .xid_node = 0,
         .xid_at = 600},
        {.cause = "hardware",
         .has = "n1 failed first",
         .state = WORKLOAD_FAILED,
         .ending = {.reason = "NODE_FAIL"},
         .second_node_falls = true},
        {.cause = "none",
         .has = "It succeeded",
         .state = WORKLOAD_SUCCEEDED,
         .ending = {.reason = "COMPLETED"},
         .xid = 79,
         .xid_node = 0,
         .xid_at = HOUR - 30},
        {.cause = "application",
         .has = "Xid 31",
         .state = WORKLOAD_FAILED,
         .ending = {.reason = "FAILED", .exit_code = 1},
         .xid = 31,
         .xid_node = 0,
         .xid_at = HOUR - 30},
        {.cause = "application",
         .has = "exit code 3: see its log. No fault of the hardware was seen.",
         .state = WORKLOAD_FAILED,
         .ending = {.reason = "FAILED", .exit_code = 3},
         .xid = 79,
         .xid_node = 2,
         .xid_at = HOUR - 30},
        {.cause = "application",
         .has = "No fault",
         .state = WORKLOAD_FAILED,
         .ending = {.reason = "FAILED", .exit_code = 1},
         .xid = 94,
         .xid_node = 0,
         .xid_at = 600},
        {.cause = "gpu_memory",
         .has = "risen to 99%",
         .state = WORKLOAD_FAILED,
         .ending = {.reason = "FAILED", .exit_code = 1},
         .fills_memory = true},
        {.cause = "host_memory",
         .has = "OUT_OF_MEMORY",
         .state = WORKLOAD_FAILED,
         .ending = {.reason = "OUT_OF_MEMORY"}},
        {.cause = "time_limit",
         .has = "time limit",
         .state = WORKLOAD_FAILED,
         .ending = {.reason = "TIMEOUT"}},
        {.cause = "preempted",
         .has = "not your code",
         .state = WORKLOAD_CANCELLED,
         .ending = {.reason = "PREEMPTED"}},
        {.cause = "cancelled",
         .has = "cancelled",
         .state = WORKLOAD_CANCELLED,
         .ending = {.reason = "CANCELLED"}},
        {.cause = "unknown",
         .has = "signal 9",
         .state = WORKLOAD_FAILED,
         .ending = {.reason = "FAILED", .signal = 9}}};
    EACH_CASE(c, cases) {
        AUTO(simulation_end) simulation s = {0};
        while (s.now <= HOUR + 1200) {
            begin_step(&s);
            for (int number = 0; number < 3; number++) {
                node_report *node = add_machine(&s, number);
                add_listing(&s, number)->down = c->second_node_falls && number == 1 && s.now >= HOUR;
                if (s.now < HOUR && number < 2)
                    load(node, 0.95, c->fills_memory && s.now > HOUR - 100 ? 79.2 : 40);
                if (number == c->xid_node && s.now >= c->xid_at)
                    gpu_set(&node->devices.items[0]->values, GPU_XID, c->xid);
            }
            add_job(&s, (planned_job){.number = 1,
                                      .first_node = 0,
                                      .nodes = 2,
                                      .start = 0,
                                      .end = HOUR,
                                      .ends_as = c->state,
                                      .ending = c->ending});
            end_step(&s, 30);
        }
        recorder_stop(&s.hub);
        recorder_start(&s.hub, (double)s.now + DAY);
        AUTO_JSON json_t *card = recorder_ask(&s.hub, "workloads/1");
        const json_t *outcome = json_object_get(card, "outcome");
        expect_text(c->has, json_get_text(outcome, "cause"), c->cause);
        expect_words(c->cause, json_get_text(outcome, "summary"), c->has, NULL);
        if (c->state != WORKLOAD_SUCCEEDED) {
            expect_words(c->cause, json_get_text(card, "verdict"), c->has, "Well used");
            expect_words(c->cause, json_get_text(card, "verdict"), "Until then", "the same");
        }
        if (text_equal(c->cause, "hardware")) {
            AUTO_JSON json_t *list = recorder_ask(&s.hub, "reliability?from=0&to=%.0f", EPOCH + DAY);
            const json_t *row = item_with(list, "key", json_get_text(outcome, "node"));
            expect_near(c->has, row, "lost_gpu_seconds", json_get_number(card, "gpu_seconds").value);
            expect_near(c->has, row, "faults", 1);
            expect_near(c->has, row, "workloads_hit", 1);
        }
    }
}

TEST(a_run_is_compared_with_the_last_five_of_its_name_and_user) {
    AUTO(simulation_end) simulation s = {0};
    while (s.now < 8 * HOUR) {
        int number = (int)(s.now / HOUR);
        begin_step(&s);
        add_listing(&s, 0);
        node_report *node = add_machine(&s, 0);
        load(node, 0.9, 40);
        set_all(node, GPU_SM_ACTIVITY, number == 7 ? 0.552 : number == 0 || number == 3 ? 0.1 : 0.8);
        for (int each = number; each >= 0; each--)
            add_job(&s, (planned_job){.number = each,
                                      .first_node = 0,
                                      .nodes = 1,
                                      .start = (long)each * HOUR,
                                      .end = (each + 1L) * HOUR,
                                      .ends_as = WORKLOAD_SUCCEEDED,
                                      .user = each == 3 ? "ben" : "ana"});
        end_step(&s, 60);
    }
    AUTO_JSON json_t *card = recorder_ask(&s.hub, "workloads/7");
    expect_text("the comparison", json_get_text(card, "comparison"),
                "31% less SM activity than its last five.");
}

static double noise(long now, int node, uint64_t seed) {
    return (double)(map_stable_hash((span){(const char *)&now, sizeof now}, seed * 100 + (uint64_t)node) %
                    1000) /
           1000;
}

/* Training with checkpoints, training with pauses to evaluate, inference with quiet nights, and short jobs.
 */
static void act_healthily(node_report *node, int number, long now, long age) {
    double traffic = fmax(0, sin((double)now / DAY * 2 * M_PI) + 0.3),
           utilization = 0.9 + 0.1 * noise(now, number, 1), cpus = 0.4;
    if (number % 4 == 0 && age % 900 < 120) {
        utilization = 0;
        cpus = 1;
    } else if (number % 4 == 1 && age % 3600 < 600) {
        utilization *= 0.35;
        cpus = 0.95;
    } else if (number % 4 == 2) {
        utilization *= noise(now, number, 2) < traffic;
    }
    /* An allocator fills up, and grows again at the first evaluation. */
    load(node, utilization,
         60 * (1 - exp((double)-age / 600)) + 15 * (age > HOUR) + noise(now, number, 3) / 10);
    set_all(node, GPU_SM_ACTIVITY, utilization * (number % 4 == 2 ? 0.35 : 0.75));
    node->host.value[HOST_CPU_UTILIZATION] = known(cpus);
}

TEST(a_healthy_week_of_varied_jobs_raises_none_of_these_findings) {
    static const char *const users[] = {"ana", "ben", "cy", "dee", "eli"}, *const kinds[] = {
                                                                               "underused", "starved",
                                                                               "memory_growth",
                                                                               "repeat_offender", "drift"};
    static const long lengths[] = {30L * HOUR, 9L * HOUR, 8L * DAY, HOUR};
    AUTO(simulation_end) simulation s = {0};
    while (s.now < 7L * DAY) {
        begin_step(&s);
        for (int number = 0; number < 8; number++) {
            long length = lengths[number % 4], run = s.now / length;
            add_listing(&s, number);
            act_healthily(add_machine(&s, number), number, s.now, s.now % length);
            for (long each = run; each >= 0 && each >= run - 1; each--)
                add_job(&s, (planned_job){.number = (int)each * 8 + number,
                                          .first_node = number,
                                          .nodes = 1,
                                          .start = each * length,
                                          .end = (each + 1) * length,
                                          .ends_as = noise(each, number, 4) < 0.2 ? WORKLOAD_FAILED
                                                                                  : WORKLOAD_SUCCEEDED,
                                          .ending = {.reason = "FAILED", .exit_code = 1},
                                          .user = users[(int)(5 * noise(each, number, 5))]});
        }
        end_step(&s, 120);
    }
    AUTO_JSON json_t *failed = recorder_ask(&s.hub, "workloads?from=0&cause=application&limit=0");
    assert_true(json_get_number(failed, "total").value > 50);
    EACH_CASE(kind, kinds)
        expect_findings(&s, *kind, *kind, true, "");
}

RUN(T(a_verdict_names_the_likely_limit_and_advises_only_what_it_has_seen_and_what_fits),
    T(an_outcome_joins_the_schedulers_word_with_the_last_minutes_and_outlasts_a_restart),
    T(a_run_is_compared_with_the_last_five_of_its_name_and_user),
    T(a_healthy_week_of_varied_jobs_raises_none_of_these_findings))
