#include "simulated.h"

#include "fleet/findings/answers.h"
#include "model/nvidia_health.h"
#include "words/finding_words.h"

#define STEP 60

/* One node of two GPUs, of which the first reads so. */
static void step_with(simulation *s, gpu_field field, double value) {
    begin_step(s);
    gpu_set(&add_machine(s, 1)->devices.items[0]->values, field, value);
    end_step(s, STEP);
}

/* As a hub does between two ticks. */
static void look(simulation *s) {
    size_t sources = s->hub.sources[1].reading ? 2 : 1;
    engine_look(&s->hub.engine, (source_list){.items = s->hub.pointers, .count = sources},
                recorder_time(&s->hub, (double)s->now));
}

/* As `unavailable:sick free`. Every place that counts them must agree. */
static void expect_gpus(simulation *s, const char *why, const char *expected) {
    AUTO_BUFFER buffer shown = {0};
    look(s);
    AUTO_JSON json_t *gpus = recorder_ask(&s->hub, "gpus?by=device");
    AUTO_JSON json_t *cluster = recorder_ask(&s->hub, "cluster");
    AUTO_JSON json_t *nodes = recorder_ask(&s->hub, "nodes");
    AUTO_JSON json_t *offers = recorder_ask(&s->hub, "free");
    double sick = 0, free = 0;
    EACH_JSON(g, json_object_get(gpus, "items")) {
        const json_t *healthy = json_object_get(g, "healthy");
        buffer_format(&shown, "%s%s%s", g_at ? " " : "", json_get_text(g, "state"),
                      json_is_false(healthy)  ? ":sick"
                      : json_is_null(healthy) ? ":?"
                                              : "");
        sick += json_is_false(healthy);
        free += text_equal(json_get_text(g, "state"), "free");
    }
    expect_text(why, buffer_text(&shown), expected);
    expect_near(why, json_object_get(cluster, "gpus"), "sick", sick);
    expect_near(why, json_object_get(cluster, "gpus"), "free", free);
    expect_near(why, item_with(nodes, "name", "n1"), "gpus_sick", sick);
    expect_near(why, item_with(nodes, "name", "n1"), "gpus_free", free);
    expect_near(why, item_with(offers, "node", "n1"), "gpus_free", free);
}

static void answer(simulation *s, answer_kind kind) {
    AUTO_JSON json_t *open = recorder_ask(&s->hub, "findings");
    double now = EPOCH + (double)s->now;
    assert_non_null(findings_answer(&s->hub.engine.findings,
                                    json_get_text(item_with(open, "node", "n1"), "id"),
                                    (finding_answer){.kind = kind, .at = now, .until = known(now + DAY)}));
}

TEST(a_fault_takes_out_its_gpu_or_its_node_in_every_view_and_in_the_ledger) {
    static const struct {
        const char *why, *gpus;
        gpu_field field;
        double value, unavailable_gpus;
    } cases[] = {
        {"an application's Xid", "free free", GPU_XID, 31, 0},
        {"a contained error", "unavailable:sick free", GPU_XID, 94, 1},
        {"an Xid that we do not know", "unavailable:sick free", GPU_XID, 999, 1},
        {"a remap that waits", "unavailable:sick free", GPU_REMAP_PENDING, 1, 1},
        {"critical heat", "unavailable:sick free", GPU_THROTTLE_REASONS, 0x40, 1},
        {"Xid 48", "unavailable:sick unavailable", GPU_XID, 48, 2},
        {"Xid 79", "unavailable:sick unavailable", GPU_XID, 79, 2},
        {"uncorrected errors", "unavailable:sick unavailable", GPU_ECC_UNCORRECTED, 2, 2},
    };
    EACH_CASE(c, cases) {
        simulation s = {0};
        while (s.now < 10 * STEP)
            step_with(&s, c->field, c->value);
        AUTO_JSON json_t *before = recorder_ask(&s.hub, "report?by=node&from=0&to=%.0f", EPOCH + DAY);
        step_with(&s, c->field, c->value);
        AUTO_JSON json_t *after = recorder_ask(&s.hub, "report?by=node&from=0&to=%.0f", EPOCH + DAY);
        const json_t *was = item_with(before, "key", "n1"), *is = item_with(after, "key", "n1");
        expect_near(c->why, is, "unavailable_gpu_seconds",
                    json_get_number(was, "unavailable_gpu_seconds").value + c->unavailable_gpus * STEP);
        expect_near(c->why, is, "free_gpu_seconds",
                    json_get_number(was, "free_gpu_seconds").value + (2 - c->unavailable_gpus) * STEP);
        expect_gpus(&s, c->why, c->gpus);
        simulation_end(&s);
    }
}

TEST(a_node_is_out_from_the_reading_of_a_fatal_xid_until_it_is_repaired) {
    static const char out[] = "unavailable:sick unavailable";
    simulation s = {0};
    step_with(&s, GPU_XID, 0);
    expect_gpus(&s, "at first", "free free");

    s.machines = reading_new();
    gpu_set(&add_machine(&s, 1)->devices.items[0]->values, GPU_XID, 79);
    recorder_hear(&s.hub, 0, s.machines, (double)s.now, STEP);
    expect_gpus(&s, "before the rules have run", out);

    step_with(&s, GPU_XID, 79);
    answer(&s, ANSWER_ACKNOWLEDGE);
    expect_gpus(&s, "acknowledged", out);
    answer(&s, ANSWER_SILENCE);
    expect_gpus(&s, "silenced", out);
    step_with(&s, GPU_XID, 79);

    AUTO_JSON json_t *offers = recorder_ask(&s.hub, "free?model=H100");
    AUTO_JSON json_t *of_others = recorder_ask(&s.hub, "free?model=A100");
    AUTO_JSON json_t *of_larger = recorder_ask(&s.hub, "free?model=H100&memory_bytes=1e12");
    assert_int_equal(json_array_size(json_object_get(of_larger, "sick_nodes")), 0);
    const json_t *reason = json_array_get(json_object_get(offers, "sick_nodes"), 0);
    expect_text("why nothing fits", json_get_text(reason, "fault"), "Xid 79 on GPU 0");
    expect_near("why nothing fits", reason, "gpus", 2);
    assert_int_equal(json_array_size(json_object_get(of_others, "sick_nodes")), 0);
    AUTO_JSON json_t *history = recorder_ask(&s.hub, "history?metric=gpus.sick&from=%.0f&to=%.0f&step=%d",
                                             EPOCH, EPOCH + (double)s.now, STEP);
    const json_t *points = json_object_get(json_array_get(json_object_get(history, "items"), 0), "points");
    assert_true(json_number_value(json_array_get(json_array_get(points, json_array_size(points) - 1), 1)) ==
                1);

    recorder_stop(&s.hub);
    recorder_start(&s.hub, (double)s.now);
    s.machines = reading_new();
    gpu_set(&add_machine(&s, 1)->devices.items[0]->values, GPU_XID, 79);
    recorder_hear(&s.hub, 0, s.machines, (double)s.now, STEP);
    expect_gpus(&s, "after a restart, before its first tick", out);
    step_with(&s, GPU_XID, 79);
    expect_gpus(&s, "after a restart", out);

    answer(&s, ANSWER_REPAIRED);
    expect_gpus(&s, "repaired, though the exporter still gives the code", "free free");
    s.now += 10 * STEP;
    expect_gpus(&s, "in a gap", "unknown:? unknown:?");
    simulation_end(&s);
}

TEST(a_held_gpu_that_is_sick_keeps_its_state) {
    simulation s = {0};
    begin_step(&s);
    node_report *node = add_machine(&s, 1);
    load(node, 0.9, 40);
    gpu_set(&node->devices.items[0]->values, GPU_XID, 48);
    end_step(&s, STEP);
    expect_gpus(&s, "held", "busy:sick busy");
    simulation_end(&s);
}

TEST(slices_are_sick_with_their_device_which_counts_once) {
    simulation s = {0};
    begin_step(&s);
    gpu *device = add_machine(&s, 1)->devices.items[0];
    device->mig_enabled = true;
    gpu_set(&device->values, GPU_REMAP_PENDING, 1);
    for (int id = 1; id <= 2; id++) {
        gpu *slice = ARENA_NEW(&s.machines->memory, gpu);
        *slice = (gpu){.uuid = device->uuid, .instance_id = known(id), .mig_profile = "3g.40gb"};
        gpu_set(&slice->values, GPU_MEMORY_USED, 0);
        ARRAY_ADD(&s.machines->memory, device->slices, slice);
    }
    end_step(&s, STEP);
    expect_gpus(&s, "devices", "unavailable:sick free");
    AUTO_JSON json_t *slices = recorder_ask(&s.hub, "gpus?healthy=false&state=unavailable");
    AUTO_JSON json_t *heat = recorder_ask(&s.hub, "heatmap");
    expect_near("slices", slices, "total", 2);
    expect_text("the heat map", json_get_text(heat, "states"), "34");
    assert_int_equal(json_array_size(json_object_get(heat, "sick")), 1);
    assert_int_equal(json_array_size(json_object_get(json_object_get(heat, "slices"), "0")), 2);
    simulation_end(&s);
}

TEST(a_fabric_that_failed_takes_out_its_node_and_makes_sick_only_a_whole_one) {
    simulation s = {0};
    step_with(&s, GPU_FABRIC_STATE, FABRIC_FAILED);
    expect_gpus(&s, "on one", "unavailable unavailable");
    begin_step(&s);
    set_all(add_machine(&s, 1), GPU_FABRIC_STATE, FABRIC_FAILED);
    end_step(&s, STEP);
    expect_gpus(&s, "on both", "unavailable:sick unavailable:sick");
    simulation_end(&s);
}

TEST(a_gpu_that_awaits_its_fabric_is_neither_free_nor_healthy_before_the_finding) {
    AUTO(simulation_end) simulation s = {0};
    step_with(&s, GPU_FABRIC_STATE, FABRIC_IN_PROGRESS);
    expect_findings(&s, "too soon", "fabric", true, "");
    expect_gpus(&s, "in progress", "unavailable:? free");
    AUTO_JSON json_t *page = recorder_ask(&s.hub, "nodes/n1/evidence");
    expect_words("evidence", json_get_text(page, "markdown"), "| fabric_state | 2 (in progress) |", NULL);
    step_with(&s, GPU_FABRIC_STATE, FABRIC_JOINED);
    expect_gpus(&s, "joined", "free free");
}

TEST(a_fault_that_is_still_read_stays_out_of_use_though_it_is_called_repaired) {
    static const struct {
        const char *kind, *gpus, *warning, *reopened;
        gpu_field field;
        double value;
    } cases[] = {
        {"recovery", "unavailable:sick unavailable", "n1 GPU 0 needs a reset", "n1", GPU_RECOVERY_ACTION,
         RECOVERY_RESET},
        {"fabric", "unavailable:? unavailable", "has not come up", "n1", GPU_FABRIC_STATE,
         FABRIC_IN_PROGRESS},
        {"thermal", "unavailable:sick free", "too hot", "n1", GPU_THROTTLE_REASONS, 0x40},
        {"xid", "free free", "still gives Xid 79", "", GPU_XID, 79},
    };
    EACH_CASE(c, cases) {
        AUTO(simulation_end) simulation s = {0};
        AUTO_ARENA arena a = {0};
        while (s.now < 10L * STEP)
            step_with(&s, c->field, c->value);
        answer(&s, ANSWER_REPAIRED);
        expect_words(c->kind, finding_repair_warning(&a, s.hub.engine.findings.all.items[0]), c->warning,
                     NULL);
        expect_gpus(&s, c->kind, c->gpus);
        step_with(&s, c->field, c->value);
        expect_findings(&s, c->kind, c->kind, false, c->reopened);
        expect_gpus(&s, c->kind, c->gpus);
    }
}

TEST(a_repair_that_the_next_reading_bears_out_puts_the_node_back) {
    AUTO(simulation_end) simulation s = {0};
    step_with(&s, GPU_RECOVERY_ACTION, RECOVERY_RESET);
    answer(&s, ANSWER_REPAIRED);
    step_with(&s, GPU_RECOVERY_ACTION, RECOVERY_NONE);
    expect_gpus(&s, "reset", "free free");
}

static void expect_reason(simulation *s, const char *expected) {
    look(s);
    AUTO_JSON json_t *offers = recorder_ask(&s->hub, "free");
    expect_text("why nothing fits",
                json_get_text(json_array_get(json_object_get(offers, "sick_nodes"), 0), "fault"), expected);
}

TEST(free_and_evidence_say_in_plain_words_why_a_node_is_out) {
    AUTO(simulation_end) simulation s = {0};
    step_with(&s, GPU_RECOVERY_ACTION, RECOVERY_RESET);
    expect_reason(&s, "GPU 0: needs a reset");
    AUTO_JSON json_t *page = recorder_ask(&s.hub, "nodes/n1/evidence");
    expect_words("evidence", json_get_text(page, "markdown"), "| recovery_action | 1 (reset the GPU) |",
                 NULL);
    s.now += 10L * STEP;
    expect_reason(&s, "down");
    AUTO_JSON json_t *later = recorder_ask(&s.hub, "nodes/n1/evidence");
    expect_words("evidence", json_get_text(later, "markdown"), "None is read, since the node is down.",
                 "| counter |");
}

TEST(a_finding_learns_whose_its_victim_is_when_the_scheduler_says) {
    AUTO(simulation_end) simulation s = {0};
    for (int is_listed = 0; is_listed < 2; is_listed++) {
        begin_step(&s);
        node_report *node = add_machine(&s, 1);
        gpu_set(&node->devices.items[0]->values, GPU_REMAP_FAILED, 1);
        ARRAY_ADD(
            &s.machines->memory, node->claims,
            ((claim){.gpu = node->devices.items[0], .owner = {.scheduler = SCHEDULER_SLURM, .key = "7"}}));
        if (is_listed) {
            add_listing(&s, 1);
            add_job(&s, (planned_job){.number = 7, .first_node = 1, .nodes = 1, .end = DAY});
        }
        end_step(&s, STEP);
        AUTO_JSON json_t *found = recorder_ask(&s.hub, "findings?kind=row_remap&state=all");
        expect_text("its words", json_get_text(item_with(found, "node", "n1"), "summary"),
                    is_listed ? "n1 GPU 0 failed to remap a bad memory row during job 7 (ana)"
                              : "n1 GPU 0 failed to remap a bad memory row during job 7");
    }
    expect_text("its owner", s.hub.engine.findings.all.items[0]->owners.items[0].user, "ana");
}

TEST(advice_to_drain_a_node_goes_with_taking_it_out) {
    for (symptom_kind kind = 0; kind < SYMPTOM_COUNT; kind++) {
        const symptom_info *row = &symptom_kinds[kind];
        if (span_starts(span_of(row->action), "Drain") && row->takes_out != TAKES_OUT_NODE)
            fail_msg("%s says to drain the node, and leaves it in use", symptom_names[kind]);
    }
}

RUN(T(a_fault_takes_out_its_gpu_or_its_node_in_every_view_and_in_the_ledger),
    T(a_node_is_out_from_the_reading_of_a_fatal_xid_until_it_is_repaired),
    T(a_held_gpu_that_is_sick_keeps_its_state), T(slices_are_sick_with_their_device_which_counts_once),
    T(a_fabric_that_failed_takes_out_its_node_and_makes_sick_only_a_whole_one),
    T(a_gpu_that_awaits_its_fabric_is_neither_free_nor_healthy_before_the_finding),
    T(free_and_evidence_say_in_plain_words_why_a_node_is_out),
    T(a_finding_learns_whose_its_victim_is_when_the_scheduler_says),
    T(a_fault_that_is_still_read_stays_out_of_use_though_it_is_called_repaired),
    T(a_repair_that_the_next_reading_bears_out_puts_the_node_back),
    T(advice_to_drain_a_node_goes_with_taking_it_out))
