/* A node's own total against its workloads and its GPUs: who holds what, and when that is a finding. */
#include "simulated.h"

#include "fleet/capacity/vacancies.h"
#include "words/finding_words.h"

#define POLL 30

static node_listing *list_node(simulation *s, double gpus, double given) {
    node_listing *listing = add_listing(s, 0);
    listing->scheduler = SCHEDULER_SLURM;
    listing->gpus = listing->gpus_offered = gpus;
    listing->gpus_given = known(given);
    return listing;
}

static placement *add_holder(simulation *s, long number, double units, double unit_share) {
    arena *a = &s->scheduler->memory;
    listed_job *job = ARENA_NEW(a, listed_job);
    *job = (listed_job){.id = arena_format(a, "slurm:%ld", number),
                        .scheduler = SCHEDULER_SLURM,
                        .state = WORKLOAD_RUNNING,
                        .name = "train",
                        .user = "ana",
                        .started_at = known(EPOCH)};
    ARRAY_ADD(a, job->placements,
              ((placement){.node = "n0",
                           .units = units,
                           .unit_share = unit_share,
                           .is_fraction = unit_share < 1,
                           .holds = true}));
    ARRAY_ADD(a, s->scheduler->jobs, job);
    return job->placements.items;
}

static void label(simulation *s, node_report *node, size_t index, const char *job) {
    ARRAY_ADD(
        &s->machines->memory, node->claims,
        ((claim){.gpu = node->devices.items[index], .owner = {.scheduler = SCHEDULER_SLURM, .key = job}}));
}

static void step(simulation *s) {
    end_step(s, POLL);
}

/* A picture for which only the machines were read again. */
static void step_without_poll(simulation *s, long seconds) {
    s->machines = reading_new();
    add_machine(s, 0);
    recorder_hear(&s->hub, 0, s->machines, (double)s->now, (double)seconds);
    recorder_tick(&s->hub, (double)s->now);
    s->now += seconds;
}

static const fleet_node *the_node(simulation *s) {
    return s->hub.engine.fleet.nodes.items[0];
}

/* As `slurm:1=1 | unattributed:n0=0.5 | free`, for each GPU or slice. */
static void expect_holders(simulation *s, const char *expected) {
    AUTO_BUFFER buffer text = {0};
    EACH(unit, the_node(s)->units) {
        buffer_add_text(&text, text.size ? " |" : "");
        if (!(*unit)->holds.count)
            buffer_format(&text, " %s", gpu_state_names[(*unit)->state]);
        EACH(held, (*unit)->holds)
            buffer_format(&text, " %s=%.3g", held->workload->record.id, held->share);
    }
    expect_text("holders", buffer_text(&text) + 1, expected);
}

/* NULL expects that none is open. */
static void expect_mismatch(simulation *s, const char *summary) {
    AUTO_ARENA arena a = {0};
    const char *found = NULL;
    EACH(f, s->hub.engine.findings.all)
        if ((*f)->kind == FINDING_MISMATCH && !(*f)->closed_at.known)
            found = finding_summary(&a, *f, NULL);
    expect_text("mismatch", found, summary);
}

static void expect_offered(simulation *s, double gpus) {
    AUTO_ARENA arena a = {0};
    vacancy_list found = vacancies_find(&a, &s->hub.engine.fleet, &(gpu_need){.gpus = 1});
    expect_number("offered", known(found.count ? (double)found.items[0]->fitting.count : 0), gpus);
}

/* NULL for the workload asks for a figure of the node's. */
static void expect_booked(simulation *s, const char *workload, const char *field, double seconds) {
    AUTO_JSON json_t *report = recorder_ask(&s->hub, "report?by=%s&from=0", workload ? "workload" : "node");
    const json_t *item = item_with(report, "key", text_or(workload, "n0"));
    expect_near(text_or(workload, "n0"), item, field, seconds);
}

static void drop_the_wait(simulation *s) {
    s->hub.engine.findings.thresholds.after_seconds[FINDING_MISMATCH] = 0;
}

TEST(hidden_jobs_are_unattributed_with_no_exporter_and_the_rest_is_still_offered) {
    AUTO(simulation_end) simulation s = {0};
    while (s.now <= 600) {
        begin_step(&s);
        if (s.now == 0)
            assert_true(
                findings_add_exemption(&s.hub.engine.findings, span_of("unwatched.node=*"), &(error){0}));
        list_node(&s, 4, 3);
        add_holder(&s, 1, 1, 1);
        step(&s);
        expect_holders(&s, "slurm:1=1 | unattributed:n0=1 | unattributed:n0=1 | free");
    }
    expect_mismatch(&s, "n0 has 3 GPUs allocated according to Slurm, but the jobs that we can see hold 1");
    expect_words("its cause", finding_action(&s.scheduler->memory, s.hub.engine.findings.all.items[0], NULL),
                 "PrivateData=jobs", NULL);
    assert_true(the_node(&s)->healthy);
    expect_offered(&s, 1);
    expect_booked(&s, "slurm:1", "gpu_seconds", 600);
    expect_booked(&s, "unattributed:n0", "gpu_seconds", 1200);
    expect_booked(&s, NULL, "free_gpu_seconds", 600);
    for (int i = 0; i < 3; i++) {
        begin_step(&s);
        list_node(&s, 4, 1);
        add_holder(&s, 1, 1, 1);
        step(&s);
    }
    expect_holders(&s, "slurm:1=1 | free | free | free");
    expect_mismatch(&s, NULL);
}

TEST(the_gpu_in_use_is_the_one_that_is_given_out) {
    AUTO(simulation_end) simulation s = {0};
    begin_step(&s);
    list_node(&s, 2, 1);
    gpu_set(&add_machine(&s, 0)->devices.items[1]->values, GPU_MEMORY_USED, 30 * GIB);
    step(&s);
    expect_holders(&s, "free | unattributed:n0=1");
}

TEST(a_hidden_job_that_its_node_names_counts_once_and_is_no_stray) {
    AUTO(simulation_end) simulation s = {0};
    while (s.now <= 600) {
        begin_step(&s);
        list_node(&s, 2, 1);
        node_report *node = add_machine(&s, 0);
        node->lists_processes = true;
        label(&s, node, 1, "7");
        ARRAY_ADD(&s.machines->memory, node->processes,
                  ((process){.gpu = node->devices.items[1],
                             .pid = 7,
                             .owner = {.scheduler = SCHEDULER_SLURM, .key = "7"}}));
        step(&s);
    }
    expect_holders(&s, "free | slurm:7=1");
    expect_mismatch(&s, "n0 has 1 GPU allocated according to Slurm, but the jobs that we can see hold 0");
    expect_findings(&s, "it was given its GPU", "stray_process", true, "");
}

TEST(a_hidden_fraction_takes_only_its_part_and_the_neighbour_pays_no_more) {
    AUTO(simulation_end) simulation s = {0};
    while (s.now <= 600) {
        begin_step(&s);
        list_node(&s, 3, 1.75);
        add_holder(&s, 1, 1, 0.25)->started_at = known(EPOCH);
        step(&s);
    }
    expect_holders(&s, "slurm:1=0.25 unattributed:n0=0.5 | unattributed:n0=1 | free");
    expect_mismatch(&s,
                    "n0 has 1.75 GPUs allocated according to Slurm, but the jobs that we can see hold 0.25");
    expect_booked(&s, "slurm:1", "gpu_seconds", 150);
    expect_booked(&s, "unattributed:n0", "gpu_seconds", 900);
    expect_booked(&s, NULL, "free_gpu_seconds", 750);
}

TEST(a_hidden_slice_is_the_one_of_its_size) {
    static const char *const profiles[] = {"3g.40gb", "1g.10gb", "2g.20gb"};
    AUTO(simulation_end) simulation s = {0};
    begin_step(&s);
    list_node(&s, 2, 2.0 / 7)->mode = MODE_MIG;
    gpu *device = add_machine(&s, 0)->devices.items[0];
    device->mig_enabled = true;
    for (size_t i = 0; i < COUNT_OF(profiles); i++) {
        gpu *slice = ARENA_NEW(&s.machines->memory, gpu);
        *slice = (gpu){.uuid = device->uuid,
                       .model = "H100",
                       .index = known(0),
                       .instance_id = known((double)i + 1),
                       .mig_profile = profiles[i]};
        ARRAY_ADD(&s.machines->memory, device->slices, slice);
    }
    step(&s);
    expect_holders(&s, "free | free | unattributed:n0=0.286 | free");
}

TEST(a_job_that_is_moved_onto_a_counted_gpu_does_not_take_its_past) {
    AUTO(simulation_end) simulation s = {0};
    while (s.now <= 600) {
        begin_step(&s);
        list_node(&s, 3, s.now < 600 ? 2 : 3);
        if (s.now == 600)
            add_holder(&s, 2, 1, 1)->started_at = known(EPOCH + 600);
        add_holder(&s, 1, 1, 1)->started_at = known(EPOCH);
        step(&s);
    }
    expect_holders(&s, "slurm:2=1 | slurm:1=1 | unattributed:n0=1");
    expect_booked(&s, "slurm:1", "gpu_seconds", 600);
}

TEST(each_other_difference_gives_both_figures) {
    static const struct {
        double gpus, given, held;
        const char *holders, *summary;
    } cases[] = {
        {2, 0, 1, "slurm:1=1 | free", "n0 has 0 GPUs allocated according to Slurm, but its jobs hold 1"},
        {2, 3, 3, "slurm:1=1 | slurm:1=1",
         "n0 has workloads that were given 3 GPUs, and its 2 have no room for 1 of that"},
        {2, 5, 1, "slurm:1=1 | unattributed:n0=1",
         "n0 has 5 GPUs allocated according to Slurm, but the jobs that we can see hold 1"},
        {1, 1, 1, "slurm:1=1 | unavailable", "n0 has 2 GPUs, of which Slurm lists only 1"},
        {2, 1, 1, "slurm:1=1 | free", NULL},
    };
    EACH_CASE(c, cases) {
        AUTO(simulation_end) simulation s = {0};
        while (s.now < 300) {
            begin_step(&s);
            add_machine(&s, 0);
            list_node(&s, c->gpus, c->given);
            add_holder(&s, 1, c->held, 1);
            step(&s);
        }
        expect_holders(&s, c->holders);
        expect_mismatch(&s, c->summary);
    }
}

TEST(what_is_not_understood_is_named_and_nothing_there_is_free) {
    AUTO(simulation_end) simulation s = {0};
    while (s.now <= 300) {
        begin_step(&s);
        node_listing *listing = list_node(&s, 2, 1);
        ARRAY_ADD(&s.scheduler->memory, listing->not_understood, "HIBERNATING");
        ARRAY_ADD(&s.scheduler->memory, listing->not_understood, "{gpus}");
        add_holder(&s, 1, 1, 1);
        step(&s);
    }
    expect_holders(&s, "slurm:1=1 | unavailable");
    expect_offered(&s, 0);
    expect_booked(&s, NULL, "unavailable_gpu_seconds", 300);
    expect_mismatch(&s, "n0 has something that gpusight does not understand, so none of its GPUs counts as "
                        "free: HIBERNATING, {gpus}");
    AUTO_JSON json_t *nodes = recorder_ask(&s.hub, "nodes");
    const json_t *names = json_object_get(item_with(nodes, "name", "n0"), "not_understood");
    expect_text("in the API", json_string_value(json_array_get(names, 0)), "HIBERNATING");
}

TEST(it_waits_for_the_schedulers_own_polls_however_often_the_hub_looks) {
    AUTO(simulation_end) simulation s = {.now = POLL};
    for (int poll = 0; poll < 4; poll++) {
        expect_mismatch(&s, NULL);
        begin_step(&s);
        drop_the_wait(&s);
        add_machine(&s, 0);
        list_node(&s, 2, 1);
        step(&s);
        s.now -= POLL - 1;
        for (int second = 1; second < POLL; second++)
            step_without_poll(&s, 1);
    }
    const char *summary = "n0 has 1 GPU allocated according to Slurm, but the jobs that we can see hold 0";
    expect_mismatch(&s, summary);
    for (int i = 0; i < 20; i++)
        step_without_poll(&s, POLL);
    expect_mismatch(&s, summary); /* a silent scheduler has not taken it back */
}

TEST(a_silent_scheduler_raises_nothing_and_its_gap_is_unknown) {
    AUTO(simulation_end) simulation s = {0};
    begin_step(&s);
    drop_the_wait(&s);
    list_node(&s, 2, 1);
    step(&s);
    for (; s.now <= 900; s.now += POLL)
        recorder_tick(&s.hub, (double)s.now);
    expect_holders(&s, "unknown | unknown");
    expect_mismatch(&s, NULL);
    expect_booked(&s, "unattributed:n0", "gpu_seconds", 3 * POLL); /* until the gap began */
    expect_booked(&s, NULL, "unknown_gpu_seconds", 2 * (900 - 3 * POLL));
}

/* Each total has the job that started just after the jobs were listed. */
TEST(polls_that_all_differ_because_jobs_start_raise_nothing) {
    AUTO(simulation_end) simulation s = {0};
    for (long poll = 0; poll < 600; poll++) {
        begin_step(&s);
        drop_the_wait(&s);
        list_node(&s, 4, 2);
        add_holder(&s, poll, 1, 1);
        end_step(&s, 1);
    }
    expect_findings(&s, "churn", "mismatch", true, "");
}

TEST(hidden_jobs_are_found_beside_others_that_never_stop_changing) {
    AUTO(simulation_end) simulation s = {0};
    while (s.now <= POLL + 1800 + 120) {
        begin_step(&s);
        list_node(&s, 4, 3);
        add_holder(&s, s.now, 1, 1);
        step(&s);
    }
    expect_mismatch(&s, "n0 has 3 GPUs allocated according to Slurm, but the jobs that we can see hold 1");
}

RUN(T(hidden_jobs_are_unattributed_with_no_exporter_and_the_rest_is_still_offered),
    T(the_gpu_in_use_is_the_one_that_is_given_out),
    T(a_hidden_job_that_its_node_names_counts_once_and_is_no_stray),
    T(a_hidden_fraction_takes_only_its_part_and_the_neighbour_pays_no_more),
    T(a_hidden_slice_is_the_one_of_its_size),
    T(a_job_that_is_moved_onto_a_counted_gpu_does_not_take_its_past),
    T(each_other_difference_gives_both_figures), T(what_is_not_understood_is_named_and_nothing_there_is_free),
    T(it_waits_for_the_schedulers_own_polls_however_often_the_hub_looks),
    T(a_silent_scheduler_raises_nothing_and_its_gap_is_unknown),
    T(polls_that_all_differ_because_jobs_start_raise_nothing),
    T(hidden_jobs_are_found_beside_others_that_never_stop_changing))
