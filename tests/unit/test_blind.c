/* GPUs that drop out of a list, and nodes that are up and not read. */
#include "simulated.h"

#include "fleet/findings/answers.h"

#define STEP 5

/* Each letter is a card, numbered by its place; '-' leaves a number out. */
static node_report *add_cards(simulation *s, const char *name, const char *cards) {
    arena *a = &s->machines->memory;
    node_report *node = reading_add_node(s->machines, name, NAME_OF_HOST);
    for (int index = 0; cards[index]; index++) {
        if (cards[index] == '-')
            continue;
        gpu *g = reading_device(s->machines, node, span_of(arena_format(a, "GPU-%c", cards[index])));
        g->index = known(index);
        g->model = "H100";
        g->serial = arena_format(a, "serial-%c", cards[index]);
    }
    load(node, 0, 0);
    return node;
}

static void show(simulation *s, int seconds, const char *first, const char *second) {
    for (int spent = 0; spent < seconds; spent += STEP) {
        begin_step(s);
        add_cards(s, "n0", first);
        add_cards(s, "n1", second);
        end_step(s, STEP);
    }
}

static void restart(simulation *s) {
    recorder_stop(&s->hub);
    s->hub.store = NULL;
}

/* As `8: c`: how many the fleet has, and those that have dropped out. */
static void expect_dropped(simulation *s, const char *why, const char *expected) {
    AUTO_BUFFER buffer found = {0};
    buffer_format(&found, "%zu:", s->hub.engine.fleet.totals.gpus);
    EACH(g, s->hub.engine.fleet.gpus)
        if ((*g)->has_dropped) {
            expect_text(why, gpu_state_names[(*g)->state], "unavailable");
            buffer_format(&found, " %s", (*g)->gpu->serial + strlen("serial-"));
        }
    expect_text(why, buffer_text(&found), expected);
}

static const finding *open_finding(simulation *s, finding_kind kind) {
    EACH(f, s->hub.engine.findings.all)
        if ((*f)->kind == kind && !(*f)->closed_at.known)
            return *f;
    return memory_checked(NULL);
}

static void answer(simulation *s, finding_kind kind, answer_kind how) {
    findings_answer(&s->hub.engine.findings, open_finding(s, kind)->id,
                    (finding_answer){.kind = how, .at = EPOCH + (double)s->now});
}

TEST(a_card_that_drops_out_stays_and_one_that_was_replaced_or_moved_does_not) {
    static const struct {
        const char *why, *first, *second, *dropped, *raised;
    } cases[] = {{"dropped", "ab-d", "wxyz", "8: c", "n0"},
                 {"the rest renumbered", "acd", "wxyz", "8: b", "n0"},
                 {"only renumbered", "dcba", "wxyz", "8:", ""},
                 {"replaced", "abNd", "wxyz", "8:", ""},
                 {"one replaced, one dropped", "Nb-d", "wxyz", "8: c", "n0"},
                 {"moved in place of another", "abNd", "wxcz", "8:", ""},
                 {"moved, and another dropped", "a-Nd", "wxyzc", "9: b", "n0"},
                 {"two dropped", "a--d", "wxyz", "8: b c", "n0"}};
    EACH_CASE(c, cases)
        for (int is_hub_down = 0; is_hub_down < 2; is_hub_down++) {
            AUTO(simulation_end) simulation s = {.now = 100};
            show(&s, 10, "abcd", "wxyz");
            if (is_hub_down)
                restart(&s);
            show(&s, 40, c->first, c->second);
            expect_dropped(&s, c->why, c->dropped);
            expect_findings(&s, c->why, "gpu_missing", true, c->raised);
        }
}

TEST(a_dropped_card_is_booked_and_named_until_it_is_back_or_called_repaired) {
    AUTO(simulation_end) simulation s = {.now = 100};
    show(&s, 10, "a", "xy");
    show(&s, 40, "a", "x");
    expect_text("its serial", open_finding(&s, FINDING_GPU_MISSING)->serial, "serial-y");
    AUTO_JSON json_t *found = recorder_ask(&s.hub, "findings");
    expect_text("its words", json_get_text(item_with(found, "node", "n1"), "summary"),
                "n1 shows only 1 of its 2 GPUs (missing: GPU 1)");
    AUTO_JSON json_t *page = recorder_ask(&s.hub, "nodes/n1/evidence");
    expect_words("evidence", json_get_text(page, "markdown"), "| 1 | H100 | GPU-y | serial-y |", NULL);
    AUTO_JSON json_t *report = recorder_ask(&s.hub, "report?by=node&from=0");
    const json_t *booked = item_with(report, "key", "n1");
    double unavailable = json_get_number(booked, "unavailable_gpu_seconds").value;
    assert_true(unavailable >= 40);
    expect_near("both cards' time is booked", booked, "free_gpu_seconds", 2 * 45 - unavailable);
    show(&s, 10, "a", "xy");
    expect_dropped(&s, "back", "3:");
    expect_findings(&s, "back", "gpu_missing", false, "");
    show(&s, 40, "a", "x");
    restart(&s);
    show(&s, 10, "a", "x");
    expect_dropped(&s, "after a restart", "3: y");
    answer(&s, FINDING_GPU_MISSING, ANSWER_ACKNOWLEDGE);
    show(&s, 10, "a", "x");
    restart(&s);
    show(&s, 10, "a", "x");
    expect_dropped(&s, "acknowledged", "3: y");
    expect_findings(&s, "acknowledged", "gpu_missing", false, "n1");
    answer(&s, FINDING_GPU_MISSING, ANSWER_REPAIRED);
    for (int round = 0; round < 2; round++) {
        show(&s, 40, "a", "x");
        expect_dropped(&s, "answered", "2:");
        expect_findings(&s, "answered", "gpu_missing", false, "");
        restart(&s);
    }
    begin_step(&s);
    end_step(&s, STEP);
}

TEST(a_node_is_out_from_the_first_reading_without_a_card) {
    AUTO(simulation_end) simulation s = {.now = 100};
    show(&s, 10, "a", "xy");
    show(&s, STEP, "a", "x");
    expect_findings(&s, "too soon", "gpu_missing", true, "");
    expect_number("only the other node's", known((double)s.hub.engine.fleet.totals.by_state[GPU_FREE]), 1);
    show(&s, STEP, "a", "xy");
    expect_number("back", known((double)s.hub.engine.fleet.totals.by_state[GPU_FREE]), 3);
}

TEST(slices_that_come_and_go_are_no_missing_gpus) {
    AUTO(simulation_end) simulation s = {.now = 100};
    for (int step = 0; step < 30; step++) {
        begin_step(&s);
        node_report *node = add_cards(&s, "n0", "ab");
        for (int id = 0; id < 4 - step / 6; id++)
            reading_slice(s.machines, node, node->devices.items[0], id)->mig_profile = "1g.10gb";
        end_step(&s, STEP);
        expect_dropped(&s, "MIG", "2:");
    }
    expect_findings(&s, "MIG", "gpu_missing", true, "");
}

/* A letter for each node: r is read, s is stale, p has one GPU unread, and the rest have no source. Of those,
 * o is powered off, d is drained by someone, and D is down. */
static void list(simulation *s, int seconds, const char *nodes) {
    for (int spent = 0; spent < seconds; spent += 2 * STEP) {
        begin_step(s);
        for (int n = 0; nodes[n]; n++) {
            node_listing *listing = add_listing(s, n);
            listing->powered_off = nodes[n] == 'o';
            listing->is_set_aside = listing->drained = nodes[n] == 'd';
            listing->down = nodes[n] == 'D';
            if (!strchr("rsp", nodes[n]))
                continue;
            node_report *node = add_machine(s, n);
            node->is_stale = nodes[n] == 's';
            node->devices.items[1]->unread = nodes[n] == 'p';
        }
        end_step(s, 2L * STEP);
    }
}

static void expect_unwatched(simulation *s, const char *why, const char *expected) {
    AUTO_BUFFER buffer found = {0};
    EACH(node, s->hub.engine.fleet.nodes) {
        buffer_add_char(&found, (*node)->is_unwatched ? 'u' : '.');
        assert_false((*node)->is_unwatched && (*node)->healthy);
    }
    expect_text(why, buffer_text(&found), expected);
}

TEST(each_node_that_goes_unread_is_a_finding_unless_it_may_be_dark) {
    AUTO(simulation_end) simulation s = {.now = 100};
    list(&s, 20, "rrrrrrr");
    list(&s, 280, "rsp-odD");
    expect_findings(&s, "too soon", "unwatched", true, "");
    list(&s, 50, "rsp-odD");
    expect_findings(&s, "lasting", "unwatched", true, "n1 n2 n3");
    expect_unwatched(&s, "lasting", ".uuu...");
    restart(&s);
    list(&s, 30, "rsp-odD");
    expect_findings(&s, "restarted", "unwatched", false, "n1 n2 n3");
    expect_unwatched(&s, "restarted", ".uuu...");
    list(&s, 20, "rrrrodD");
    expect_findings(&s, "read again", "unwatched", false, "");
    expect_unwatched(&s, "read again", ".......");
}

TEST(nodes_that_were_never_read_are_one_finding) {
    AUTO(simulation_end) simulation s = {.now = 100};
    list(&s, 10, "r");
    assert_true(findings_add_exemption(&s.hub.engine.findings, span_of("unwatched.node=n4"), &(error){0}));
    list(&s, 200, "r--o-");
    list(&s, 130, "r--o--");
    expect_unwatched(&s, "the last is new", ".uu...");
    AUTO_JSON json_t *found = recorder_ask(&s.hub, "findings");
    expect_text("its words", json_get_text(item_with(found, "kind", "unwatched"), "summary"),
                "only the scheduler reports 4 GPUs on 2 nodes, so no fault there is seen: n1, n2");
    restart(&s);
    list(&s, 30, "r--o");
    expect_findings(&s, "one for all", "unwatched", true, "-");
    expect_unwatched(&s, "restarted", ".uu.");
    list(&s, 20, "rrro-");
    expect_findings(&s, "read", "unwatched", false, "");
}

TEST(a_kubernetes_node_that_is_ready_and_not_read_is_unwatched) {
    AUTO(simulation_end) simulation s = {.now = 100};
    while (s.now < 500) {
        begin_step(&s);
        for (int n = 0; n < 3; n++) {
            node_listing *listing = add_listing(&s, n);
            listing->scheduler = SCHEDULER_KUBERNETES;
            listing->state = "Ready";
        }
        add_machine(&s, 0);
        add_machine(&s, 1)->is_stale = s.now > 120;
        end_step(&s, 4L * STEP);
    }
    expect_unwatched(&s, "read, stale and never read", ".uu");
    AUTO_JSON json_t *found = recorder_ask(&s.hub, "findings?kind=unwatched");
    expect_near("its own, and the scheduler's", found, "total", 2);
    expect_text("its words", json_get_text(item_with(found, "node", "n1"), "summary"),
                "n1 is up, but its GPUs are not read");
}

TEST(an_agent_whose_driver_is_broken_is_unwatched_and_one_with_no_gpus_is_not) {
    static const char *const causes[] = {"driver_mismatch", "driver_stuck", "no_library"};
    AUTO(simulation_end) simulation s = {.now = 100};
    while (s.now < 500) {
        begin_step(&s);
        for (size_t n = 0; n < COUNT_OF(causes); n++) {
            node_report *node = add_cards(&s, arena_format(&s.machines->memory, "n%zu", n), "");
            ARRAY_ADD(&s.machines->memory, node->faults, ((node_fault){causes[n], "see the kernel log"}));
        }
        end_step(&s, 4L * STEP);
    }
    expect_findings(&s, "broken", "unwatched", true, "n0 n1");
    expect_unwatched(&s, "broken", "uu.");
}

TEST(a_node_under_maintenance_is_not_unwatched_until_the_wait_has_passed_after_it) {
    AUTO(simulation_end) simulation s = {.now = 100};
    list(&s, 20, "rr");
    AUTO_JSON json_t *window =
        json_pack("{ss s[s] sf sf}", "id", "1", "nodes", "n0", "from", (double)EPOCH, "until", EPOCH + 500.0);
    maintenance_add(&s.hub.engine.fleet.lasting.maintenance, window);
    list(&s, 370, "ss");
    expect_unwatched(&s, "during the work", ".u");
    list(&s, 200, "ss");
    expect_findings(&s, "soon after", "unwatched", true, "n1");
    list(&s, 150, "ss");
    expect_findings(&s, "long after", "unwatched", true, "n0 n1");
}

RUN(T(a_node_is_out_from_the_first_reading_without_a_card),
    T(a_node_under_maintenance_is_not_unwatched_until_the_wait_has_passed_after_it),
    T(a_kubernetes_node_that_is_ready_and_not_read_is_unwatched),
    T(an_agent_whose_driver_is_broken_is_unwatched_and_one_with_no_gpus_is_not),
    T(a_card_that_drops_out_stays_and_one_that_was_replaced_or_moved_does_not),
    T(a_dropped_card_is_booked_and_named_until_it_is_back_or_called_repaired),
    T(slices_that_come_and_go_are_no_missing_gpus),
    T(each_node_that_goes_unread_is_a_finding_unless_it_may_be_dark),
    T(nodes_that_were_never_read_are_one_finding))
