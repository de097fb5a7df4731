#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/program.h"

extern const command hub_command, agent_command, top_command, nodes_command, gpus_command, processes_command,
    jobs_command, sources_command, check_command, job_command, compare_command, quotas_command,
    incidents_command, findings_command, ack_command, unack_command, repaired_command, silence_command,
    report_command, provision_command, backup_command, restore_command, forget_command, maintenance_command,
    events_command, reliability_command, evidence_command, statement_command, close_command, credit_command,
    credits_command, refunds_command, budgets_command, regroup_command, free_command, capacity_command,
    token_command, whoami_command, audit_command, unbind_command, services_command, review_command,
    init_command;

static const command *const commands[] = {
    &init_command,     &hub_command,       &agent_command,     &top_command,
    &free_command,     &nodes_command,     &gpus_command,      &processes_command,
    &jobs_command,     &job_command,       &compare_command,   &services_command,
    &quotas_command,   &incidents_command, &findings_command,  &ack_command,
    &unack_command,    &silence_command,   &repaired_command,  &maintenance_command,
    &review_command,   &report_command,    &statement_command, &close_command,
    &credit_command,   &credits_command,   &refunds_command,   &budgets_command,
    &regroup_command,  &capacity_command,  &events_command,    &reliability_command,
    &evidence_command, &whoami_command,    &token_command,     &unbind_command,
    &audit_command,    &sources_command,   &check_command,     &provision_command,
    &backup_command,   &restore_command,   &forget_command,    NULL};

static void print_overview(FILE *out) {
    fputs("gpusight shows who holds each GPU, how well it is used, and which one is sick.\n\n"
          "Usage: gpusight COMMAND [FLAGS]\n\n",
          out);
    for (const command *const *c = commands; *c; c++)
        fprintf(out, "  %-13s%s\n", (*c)->name, (*c)->summary);
    fputs("\nTo start:\n"
          "  gpusight init hub.yml                 find your clusters, and write a config\n"
          "  gpusight hub -H gpu1,gpu2             watch two hosts over SSH\n"
          "  gpusight hub --scrape-file nodes.txt  watch dcgm-exporters\n"
          "  gpusight hub --demo                   explore a simulated fleet\n\n"
          "`gpusight COMMAND --help` lists a command's flags.\n",
          out);
}

static const command *find_command(const char *name) {
    suggestion near = {.typed = span_of(name)};
    for (const command *const *c = commands; *c; c++) {
        if (text_equal((*c)->name, name))
            return *c;
        text_suggest(&near, (*c)->name);
    }
    if (near.nearest)
        log_line("unknown command '%s'; did you mean '%s'?", name, near.nearest);
    else
        log_line("unknown command '%s'; the command comes first, and `gpusight --help` lists them", name);
    return NULL;
}

static option_list list_all_options(arena *a) {
    option_list all = {0};
    for (const command *const *c = commands; *c; c++) {
        option_list own = command_options(a, *c);
        EACH(o, own)
            ARRAY_ADD(a, all, *o);
    }
    return all;
}

static int run(const command *c, char *const words[]) {
    AUTO_ARENA arena a = {0};
    return program_run_command(&(invocation){.command = c,
                                             .called = arena_format(&a, "gpusight %s", c->name),
                                             .options = command_options(&a, c),
                                             .list_all_options = list_all_options,
                                             .words = words});
}

static int dispatch(int argc, char *argv[]) {
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (text_equal(argv[1], "--version") || text_equal(argv[1], "version")) {
        puts("gpusight " GPUSIGHT_VERSION);
        return EXIT_OK;
    }
    bool help = program_asks_for_help(argv[1]) || text_equal(argv[1], "help");
    if (help && argc == 2) {
        print_overview(stdout);
        return EXIT_OK;
    }
    const command *c = find_command(argv[help ? 2 : 1]);
    return c ? run(c, help ? (char *const[]){"--help", NULL} : argv + 2) : EXIT_USAGE;
}

int main(int argc, char *argv[]) {
    return program_main(argc, argv, dispatch);
}
