#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "base/text_list.h"
#include "cli/command.h"
#include "cli/init_config.h"
#include "cli/init_offers.h"
#include "cli/init_survey.h"
#include "hub/options.h"

static const option options[] = {
    {.name = "yes",
     .kind = OPTION_SWITCH,
     .help = "Ask no questions, and watch this machine's GPUs, Slurm and the current Kubernetes context",
     .letter = 'y'},
    {.name = "hosts",
     .kind = OPTION_TEXT,
     .placeholder = "LIST",
     .help =
         "Watch these hosts over SSH, and do not offer those of the SSH config: gpu1,me@gpu2:2222,gpu[03-16]",
     .letter = 'H',
     .repeats = true},
    {.name = "username",
     .kind = OPTION_TEXT,
     .placeholder = "USER",
     .help = "The SSH user for hosts that are not written as user@host",
     .letter = 'l'},
    {.name = "ssh-config",
     .kind = OPTION_PATH,
     .placeholder = "FILE",
     .help = "Use this SSH config, and not ~/.ssh/config"},
    {.name = "kubeconfig",
     .kind = OPTION_PATH,
     .placeholder = "FILE",
     .help = "Use this kubeconfig, and not KUBECONFIG or ~/.kube/config"},
    {.name = "scrape-port",
     .kind = OPTION_COUNT,
     .placeholder = "PORT",
     .help = "The port of the exporters on Slurm's nodes, if not 9400"},
    {.name = "price",
     .kind = OPTION_TEXT,
     .placeholder = "LIST",
     .help = "What a GPU costs for an hour, by model: 'H100=3.50,*=1'",
     .repeats = true},
    {0}};

/* Before any question, so that nobody answers in vain. */
static bool check_flags(settings *s, const char *path, error *err) {
    const char *folder = dirname(arena_copy(&s->memory, span_of(path)));
    if (lstat(path, &(struct stat){0}) == 0)
        return error_set(err, "%s exists, and init never writes over a file; give another name", path);
    if (access(folder, W_OK | X_OK) != 0)
        return error_set(err, "cannot write in %s: %s; give a file in a folder of yours", folder,
                         strerror(errno));
    const price_list *prices = options_read_prices(s, err);
    price_list_release(prices);
    return prices != NULL;
}

static bool write_new_file(const char *path, const init_plan *plan, error *err) {
    AUTO_BUFFER buffer text = {0};
    init_config_write(plan, &text);
    FILE *file = fopen(path, "wxe");
    if (!file)
        return error_set(err, "cannot make %s: %s; give another name", path, strerror(errno));
    bool is_written = fputs(buffer_text(&text), file) >= 0;
    if (fclose(file) == 0 && is_written)
        return true;
    error_write(err, "cannot write %s: %s; make room on the disk, and try again", path, strerror(errno));
    unlink(path);
    return false;
}

static void print_clusters(const init_plan *plan) {
    AUTO_ARENA arena a = {0};
    string_array clusters = {0};
    bool has_hosts_apart = false;
    if (plan->reads_slurm)
        ARRAY_ADD(&a, clusters, ARENA_JOIN(&a, plan->own_cluster, " (Slurm)"));
    else if (plan->reads_local && plan->own_cluster)
        ARRAY_ADD(&a, clusters, ARENA_JOIN(&a, plan->own_cluster, " (this machine)"));
    EACH(each, plan->contexts)
        ARRAY_ADD(&a, clusters, ARENA_JOIN(&a, each->cluster, " (Kubernetes)"));
    EACH(host, plan->hosts)
        has_hosts_apart |= host->standing == HOST_APART;
    if (has_hosts_apart && plan->hosts_cluster)
        ARRAY_ADD(&a, clusters, ARENA_JOIN(&a, plan->hosts_cluster, " (hosts with no scheduler)"));
    if (clusters.count)
        printf("Clusters: %s.\n", text_list(&a, clusters, 0));
}

/* So that the command can be pasted. */
static const char *for_shell(arena *a, const char *word) {
    AUTO_BUFFER buffer quoted = {0};
    if (span_only(span_of(word), LETTERS DIGITS "._-/:"))
        return word;
    for (const char *c = word; *c; c++)
        buffer_add_text(&quoted, *c == '\'' ? "'\\''" : (char[]){*c, 0});
    return ARENA_JOIN(a, "'", buffer_text(&quoted), "'");
}

static void print_next_step(const init_plan *plan, const char *path, bool all_works) {
    AUTO_ARENA arena a = {0};
    const char *program = for_shell(&a, program_invocation_name);
    path = for_shell(&a, path);
    if (plan->contexts.count && plan->kubeconfig_list)
        program = ARENA_JOIN(&a, "KUBECONFIG=", for_shell(&a, plan->kubeconfig_list), " ", program);
    if (all_works)
        puts("\nEvery source works. Start the hub with:");
    else
        printf("\nNot everything works yet. After fixing what is named above, try again with:\n"
               "  %s check --config %s\n"
               "You can start the hub before that. It keeps trying what fails:\n",
               program, path);
    printf("  %s hub --config %s\n", program, path);
}

static int run(const command *self, settings *s, error *err) {
    arena *a = &s->memory;
    AUTO_BUFFER buffer advice = {0};
    const char *path = settings_text(s, OPERAND);
    init_plan plan = {.username = settings_text(s, "username"),
                      .scrape_port = settings_text(s, "scrape-port")};
    for (const setting *given = NULL; (given = settings_next(s, "price", given));)
        ARRAY_ADD(a, plan.prices, given->text);
    /* What it prints must keep its order among the warnings. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (!check_flags(s, path, err))
        return EXIT_USAGE;
    if (!init_offer_sources(s, &plan, err))
        return EXIT_FAILED;
    puts("\nReading these sources once...");
    if (!init_survey(a, &plan, &advice, err) || !write_new_file(path, &plan, err))
        return EXIT_FAILED;
    printf("Wrote %s.\n", path);
    print_clusters(&plan);
    /* Once there is a price, `check` names them. */
    if (plan.unpriced_models.count && !plan.prices.count)
        printf("These GPU models need a price: %s. Set them under `price` in %s.\n",
               text_list(a, plan.unpriced_models, 0), path);
    printf("%s\n", buffer_text(&advice));
    print_next_step(&plan, path, init_check(path) == EXIT_OK);
    return EXIT_OK;
}

const command init_command = {.name = "init",
                              .summary = "Find what this machine can read, and write a config for the hub",
                              .options = {options},
                              .run = run,
                              .operand = "FILE"};
