#include "cli/init_offers.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "base/text_list.h"
#include "base/textfile.h"
#include "cli/init_survey.h"
#include "source/hostlist.h"
#include "source/kube/config.h"
#include "source/ssh/config_hosts.h"
#include "words/count_words.h"

#define MOST_NAMED 8

typedef struct {
    arena *memory;
    init_plan *plan;
    bool takes_defaults; /* --yes */
    bool is_out_of_answers;
    size_t offers;
} asker;

typedef enum { REPLY_NO, REPLY_YES, REPLY_ALL, REPLY_DONE, REPLY_COUNT } reply;

/* REPLY_COUNT for anything else. */
static reply parse_reply(span typed, reply usual) {
    static const char *const words[REPLY_COUNT] = {"no", "yes", "all", "done"};
    if (!typed.size)
        return usual;
    for (reply each = 0; each < REPLY_COUNT; each++)
        if (span_is_caseless(typed, words[each]) || span_is_caseless(typed, (char[]){words[each][0], 0}))
            return each;
    return REPLY_COUNT;
}

/* Only one of a list of questions may be answered with `all` or `done`. */
static reply ask(asker *who, const char *question, reply usual, bool is_of_list) {
    const char *choices = is_of_list ? "[y/N/all/done]" : usual == REPLY_YES ? "[Y/n]" : "[y/N]";
    who->offers++;
    if (who->takes_defaults) {
        printf("%s %s\n", question, usual == REPLY_YES ? "yes" : "no");
        return usual;
    }
    while (!who->is_out_of_answers) {
        AUTO_FREE char *line = NULL;
        printf("%s %s ", question, choices);
        fflush(stdout);
        who->is_out_of_answers = getline(&line, &(size_t){0}, stdin) < 0;
        if (who->is_out_of_answers || !isatty(STDIN_FILENO))
            putchar('\n');
        reply given = who->is_out_of_answers ? REPLY_NO : parse_reply(span_trim(span_of(line)), usual);
        if (given < (is_of_list ? REPLY_COUNT : REPLY_ALL))
            return given;
        puts("Answer y or n.");
    }
    return REPLY_NO;
}

static bool agrees(asker *who, const char *question, reply usual) {
    return ask(who, question, usual, false) == REPLY_YES;
}

static const char *printable(arena *a, const char *text) {
    return text_list(a, (string_array){.items = &text, .count = 1}, 0);
}

static bool is_on_path(arena *a, const char *program) {
    for (span rest = span_of(getenv("PATH")), folder; span_next(&rest, ':', &folder);)
        if (access(ARENA_JOIN(a, arena_copy(a, folder), "/", program), X_OK) == 0)
            return true;
    return false;
}

/* The hub may be started from another folder. */
static const char *absolute(arena *a, const char *path) {
    AUTO_FREE char *folder = getcwd(NULL, 0);
    return !path || path[0] == '/' || !folder ? path : ARENA_JOIN(a, folder, "/", path);
}

static void offer_local(asker *who) {
    arena *a = who->memory;
    local_gpus found = init_find_local_gpus(a);
    if (found.count)
        who->plan->reads_local = agrees(
            who,
            arena_format(a, "This machine has %s (%s). Watch %s?", count_with(a, (double)found.count, "GPU"),
                         text_list(a, found.models, MOST_NAMED), found.count == 1 ? "it" : "them"),
            REPLY_YES);
    else if (found.failure && is_on_path(a, "nvidia-smi"))
        printf("This machine has nvidia-smi, but no GPU could be read: %s\n", printable(a, found.failure));
    else
        puts("This machine has no GPU.");
}

static void offer_slurm(asker *who) {
    if (is_on_path(who->memory, "sinfo") && is_on_path(who->memory, "squeue"))
        who->plan->reads_slurm = agrees(who, "Slurm's commands are installed. Watch Slurm?", REPLY_YES);
    else
        puts("Slurm's commands are not on PATH.");
}

static void offer_contexts(asker *who, const char *given_file) {
    arena *a = who->memory;
    init_plan *plan = who->plan;
    const char *listed = arena_text(a, span_of(getenv("KUBECONFIG")));
    bool is_list = !given_file && listed && strchr(listed, ':');
    kube_context_list contexts = {0};
    string_array servers = {0};
    error err;
    plan->kubeconfig = is_list ? NULL : absolute(a, text_or(given_file, listed));
    plan->kubeconfig_list = is_list ? listed : NULL;
    if (!given_file && !listed && access(textfile_resolve(a, NULL, KUBE_USUAL_CONFIG), F_OK) != 0)
        puts("There is no kubeconfig.");
    else if (!kube_config_list_contexts(a, given_file, &contexts, &err))
        log_line("warning: Kubernetes is left out: %s", err.message);
    else if (!contexts.count)
        puts("The kubeconfig has no context.");
    EACH(each, contexts) {
        const char *name = printable(a, each->name);
        /* Two contexts of one cluster would count its GPUs twice. */
        if (text_is_among(servers, each->server)) {
            printf("The Kubernetes context '%s' is left out, because its cluster is already watched.\n",
                   name);
            continue;
        }
        const char *question = arena_format(a, "The kubeconfig has the context '%s'%s. Watch its cluster?",
                                            name, each->is_current ? ", which is the current one" : "");
        if (!agrees(who, question, each->is_current ? REPLY_YES : REPLY_NO))
            continue;
        ARRAY_ADD(a, servers, each->server);
        ARRAY_ADD(a, plan->contexts, ((planned_context){.context = each->name}));
    }
}

static bool add_host(void *context, span entry, error *err) {
    asker *who = context;
    ARRAY_ADD(who->memory, who->plan->hosts, ((planned_host){.entry = arena_copy(who->memory, entry)}));
    return who->plan->hosts.count <= MAX_NODES ||
           error_set(err, "that is more than the limit of %d nodes", MAX_NODES);
}

static bool add_given_hosts(asker *who, const settings *s, error *err) {
    for (const setting *given = NULL; (given = settings_next(s, "hosts", given));) {
        if (strchr(given->text, '='))
            return error_set(err,
                             "%s: init names the clusters itself; give only hosts, as in gpu1,gpu[03-16]",
                             given->place);
        if (!hostlist_line(span_of(given->text), add_host, who, err))
            return error_prefix(err, "%s", given->place);
    }
    return true;
}

/* ssh finds its config by the account's home folder, whatever HOME says. */
static bool is_found_by_ssh(arena *a, const char *path) {
    const struct passwd *me = getpwuid(getuid());
    return me && text_equal(path, ARENA_JOIN(a, me->pw_dir, "/.ssh/config"));
}

static void offer_hosts(asker *who, const char *given_file) {
    arena *a = who->memory;
    const char *path = absolute(a, text_or(given_file, textfile_resolve(a, NULL, "~/.ssh/config")));
    string_array names = {0};
    error err;
    bool has_config = given_file || access(path, F_OK) == 0;
    who->plan->ssh_config = has_config && !is_found_by_ssh(a, path) ? path : NULL;
    if (who->plan->hosts.count)
        return;
    if (has_config && !ssh_config_hosts(a, path, &names, &err))
        log_line("warning: some SSH hosts may be missing: %s", err.message);
    if (!names.count) {
        puts("Your SSH config names no host.");
        return;
    }
    printf("Your SSH config names %s: %s.\n", count_with(a, (double)names.count, "host"),
           text_list(a, names, MOST_NAMED));
    if (who->takes_defaults) {
        puts("  --yes takes none of them. To watch some, name them: --hosts gpu1,gpu2");
        return;
    }
    reply given = REPLY_NO;
    EACH(name, names) {
        if (given != REPLY_ALL && given != REPLY_DONE)
            given = ask(who, arena_format(a, "  Watch %s over SSH?", *name), REPLY_NO, true);
        if (given == REPLY_YES || given == REPLY_ALL)
            ARRAY_ADD(a, who->plan->hosts, ((planned_host){.entry = *name}));
    }
}

bool init_offer_sources(settings *s, init_plan *plan, error *err) {
    asker who = {.memory = &s->memory, .plan = plan, .takes_defaults = settings_on(s, "yes")};
    if (!add_given_hosts(&who, s, err))
        return false;
    offer_local(&who);
    offer_slurm(&who);
    offer_contexts(&who, settings_text(s, "kubeconfig"));
    offer_hosts(&who, settings_text(s, "ssh-config"));
    if (who.is_out_of_answers)
        return error_set(err, "a question got no answer, so nothing was contacted or written; run it in a "
                              "terminal, or give --yes");
    return plan->reads_local || plan->reads_slurm || plan->contexts.count || plan->hosts.count ||
           error_set(err,
                     "%s, so no file was written. Run init on a Slurm login node or where kubectl works, or "
                     "name SSH hosts with --hosts gpu1,gpu2. To look around first, run `gpusight hub --demo`",
                     who.offers ? "nothing was accepted" : "there is nothing to watch");
}
