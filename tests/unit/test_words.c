#include "check.h"

#include <regex.h>

#include "base/text_list.h"
#include "model/forgetting.h"
#include "model/gpu_field.h"
#include "store/records/outcomes.h"
#include "words/count_words.h"
#include "words/finding_words.h"
#include "words/outcome_words.h"
#include "words/symptom_words.h"

#define GIB (1024 * MIB)

TEST(a_symptoms_facts_are_spelled_in_their_forms_and_text_stays_text) {
    static const struct {
        symptom_kind kind;
        symptom_fact facts[5];
        const char *clause;
    } cases[] = {{.kind = SYMPTOM_IDLE,
                  .facts = {{.name = "gpus_held", .number = 1}},
                  .clause = "has held 1 GPU idle"},
                 {.kind = SYMPTOM_OVERSIZED,
                  .facts = {{.name = "peak_memory_bytes", .number = 2.5 * GIB},
                            {.name = "gpu_memory_bytes", .number = 80 * GIB},
                            {.name = "utilization", .number = 0.07}},
                  .clause = "has needed only 2.5 of 80 GiB and 7% of its GPU"},
                 {.kind = SYMPTOM_STRAGGLER,
                  .facts = {{.name = "node", .text = "g1"},
                            {.name = "index", .number = 2},
                            {.name = "sm_clock_hertz", .number = 9e8},
                            {.name = "median_sm_clock_hertz", .number = 1.98e9}},
                  .clause = "has waited on g1 GPU 2, at 900 MHz beside its peers' 1980,"},
                 {.kind = SYMPTOM_PORT_FLAPS,
                  .facts = {{.name = "port", .text = "{drops} %s"}, {.name = "drops", .number = 3}},
                  .clause = "has a port that flaps: {drops} %s went down 3 times"},
                 {.kind = SYMPTOM_PORT_DOWN, .clause = "has a port that is down: (not recorded)"}};
    AUTO_ARENA arena a = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        symptom s = {.kind = cases[i].kind, .facts = symptom_list_facts(&a, cases[i].facts)};
        expect_text(symptom_names[s.kind], symptom_clause(&a, &s), cases[i].clause);
    }
}

TEST(a_fault_names_its_victim_only_to_those_who_may_see_it_whatever_its_facts_hold) {
    AUTO_ARENA arena a = {0};
    const symptom_fact port[] = {{.name = "port", .text = "cut during tests"}, {0}};
    finding f = {.kind = FINDING_FABRIC,
                 .symptom = {.kind = SYMPTOM_PORT_DOWN, .node = "g1", .facts = symptom_list_facts(&a, port)},
                 .workload = "slurm:7"};
    ARRAY_ADD(&a, f.workloads, "slurm:7");
    ARRAY_ADD(&a, f.users, "ana");
    const char *whole = "g1 has a port that is down: cut during tests during job 7 (ana)";
    expect_text("an admin", finding_summary(&a, &f, NULL), whole);
    expect_text("its owner", finding_summary(&a, &f, &(person){.name = "ana"}), whole);
    expect_text("another", finding_summary(&a, &f, &(person){.name = "ben"}),
                "g1 has a port that is down: cut during tests");
}

/* Gives each fact that `pattern` names the value 1. */
static void add_ones(arena *a, const char *pattern, symptom *s) {
    for (const char *at = strchr(pattern, '{'); at; at = strchr(at + 1, '{')) {
        const char *name = arena_copy(a, (span){.at = at + 1, .size = strcspn(at + 1, "|}")});
        ARRAY_ADD(a, s->facts, ((symptom_fact){.name = name, .number = 1}));
    }
}

TEST(every_symptom_has_a_singular_and_none_sends_an_owner_to_its_owner) {
    AUTO_ARENA arena a = {0};
    regex_t wrong;
    regcomp(
        &wrong,
        " 1 ((un)?corrected |deferred |retired |separate |like |memory |PCIe |XGMI |NVLink |CRC |replica-)*"
        "((GPU|NVLink|error|page|packet|time|node|fault|user|replica|request|hour|job)s|people)|its owner",
        REG_EXTENDED | REG_NOSUB);
    for (symptom_kind kind = 0; kind < SYMPTOM_COUNT; kind++) {
        symptom s = {.kind = kind};
        add_ones(&a, symptom_kinds[kind].phrase, &s);
        add_ones(&a, symptom_kinds[kind].action, &s);
        const char *said = ARENA_JOIN(&a, symptom_clause(&a, &s), ". ", symptom_action(&a, &s));
        expect_text(symptom_names[kind], regexec(&wrong, said, 0, NULL, 0) == 0 ? said : "", "");
    }
    regfree(&wrong);
    expect_text("one", count_with(&a, 1, "GPU"), "1 GPU");
    expect_text("a part", count_with(&a, 0.5, "GPU"), "0.5 GPUs");
    expect_text("none", count_with(&a, 0, "job"), "0 jobs");
}

TEST(work_that_nothing_names_is_said_to_have_no_known_owner) {
    AUTO_ARENA arena a = {0};
    finding f = {.kind = FINDING_GPU_MISSING,
                 .symptom = {.kind = SYMPTOM_OFF_THE_BUS, .node = "g1"},
                 .workload = "unattributed:g1"};
    expect_text("a victim", finding_summary(&a, &f, NULL),
                "g1 fell off the bus during work with no known owner");
}

TEST(a_victims_name_is_only_for_those_who_may_see_it_and_goes_when_its_user_is_forgotten) {
    AUTO_ARENA arena a = {0};
    finding f = {.kind = FINDING_XID, .workload = "slurm:7"};
    const workload_owner victims[] = {{.workload = "slurm:7", .user = "ana", .name = "ana-train"},
                                      {.workload = "slurm:8", .user = "ben"}};
    for (size_t i = 0; i < COUNT_OF(victims); i++) {
        ARRAY_ADD(&a, f.owners, victims[i]);
        ARRAY_ADD(&a, f.workloads, victims[i].workload);
        ARRAY_ADD(&a, f.users, victims[i].user);
    }
    expect_text("an admin", text_list(&a, finding_workload_names_for(&a, &f, NULL), 0), "ana-train, slurm:8");
    expect_text("ben", text_list(&a, finding_workload_names_for(&a, &f, &(person){.name = "ben"}), 0),
                "slurm:8");
    forget_in_finding(&a, &f, &(forgotten_user){.name = "ana", .alias = "former-1"});
    expect_text("forgotten", finding_workload_names_for(&a, &f, NULL).items[0], "former-1-train");
}

TEST(an_outcome_reads_the_same_after_it_is_stored) {
    static const symptom lost = {.kind = SYMPTOM_OFF_THE_BUS, .node = "g1", .gpu_index = {.known = true}};
    static const symptom silent = {.kind = SYMPTOM_NODE_SILENT, .node = "g2"};
    static const struct {
        workload_outcome outcome;
        const char *summary;
    } cases[] = {
        {.outcome = {.cause = CAUSE_HARDWARE, .symptom = &lost, .node = "g1", .node_count = 2},
         .summary = "This was not your code: g1 GPU 0 fell off the bus. Of its 2 nodes, g1 failed first. "
                    "Run it again."},
        {.outcome = {.cause = CAUSE_CANCELLED, .said.reason = "CANCELLED"},
         .summary = "It was cancelled (CANCELLED)."},
        {.outcome =
             {.cause = CAUSE_GPU_MEMORY, .has_failed = true, .said.exit_code = 1, .memory_share = 0.99},
         .summary =
             "It failed with exit code 1, probably out of GPU memory, which had just risen to 99%. Use "
             "a smaller batch or a larger GPU. No fault of the hardware was seen."},
        {.outcome = {.cause = CAUSE_GPU_MEMORY, .has_failed = true, .memory_share = 1, .is_service = true},
         .summary =
             "It failed, probably out of GPU memory, which had just risen to 100%. Give its server a smaller "
             "KV cache or fewer requests at once, or use a larger GPU. No fault of the hardware was seen."},
        {.outcome = {.cause = CAUSE_GPU_MEMORY,
                     .has_failed = true,
                     .memory_share = 1,
                     .is_service = true,
                     .engine = "llama.cpp"},
         .summary = "It failed, probably out of GPU memory, which had just risen to 100%. Lower its server's "
                    "--ctx-size or --parallel, or use a larger GPU. No fault of the hardware was seen."},
        {.outcome = {.has_failed = true, .said.signal = 9, .node = "g2", .symptom_near_end = &silent},
         .summary = "It was killed by signal 9, first on g2, and why is not known. Near its end, g2 does not "
                    "answer."},
        {.outcome = {.blind_spot = BLIND_TO_XIDS},
         .summary = "No scheduler has said how it ended. No fault of the hardware was seen, but its GPUs' "
                    "Xids were not watched."}};
    AUTO_ARENA arena a = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_JSON json_t *kept = outcome_to_json(&cases[i].outcome);
        workload_outcome read = outcome_from_json(&a, kept);
        expect_text("as judged", outcome_summary(&a, &cases[i].outcome, NULL), cases[i].summary);
        expect_text("as stored", outcome_summary(&a, &read, NULL), cases[i].summary);
    }
}

RUN(T(a_symptoms_facts_are_spelled_in_their_forms_and_text_stays_text),
    T(a_fault_names_its_victim_only_to_those_who_may_see_it_whatever_its_facts_hold),
    T(every_symptom_has_a_singular_and_none_sends_an_owner_to_its_owner),
    T(work_that_nothing_names_is_said_to_have_no_known_owner),
    T(a_victims_name_is_only_for_those_who_may_see_it_and_goes_when_its_user_is_forgotten),
    T(an_outcome_reads_the_same_after_it_is_stored))
