#include <errno.h>
#include <math.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "base/text_list.h"
#include "cli/check_places.h"
#include "cli/client.h"
#include "cli/hub.h"
#include "cli/unpriced.h"
#include "fleet/picture/given.h"
#include "fleet/picture/present_names.h"
#include "fleet/picture/sight.h"
#include "hub/hub.h"
#include "hub/name_watch.h"
#include "hub/service.h"
#include "hub/sign_in_service.h"
#include "notify/notifier.h"
#include "store/file/data_folder.h"
#include "store/file/format.h"
#include "store/ledger/past_names.h"

#define MOST_NAMED 8

static const option check_options[] = {
    {.name = "send-test",
     .kind = OPTION_SWITCH,
     .help = "Also send a test message to each webhook, Alertmanager and mail receiver"},
    {0}};

/* Sentences must not mix with data. */
static FILE *stream_for_words(const settings *s) {
    return settings_on(s, "json") || settings_on(s, "csv") ? stderr : stdout;
}

/* False unless all took it. */
static bool send_test(hub *h, settings *s) {
    AUTO_ARENA arena a = {0};
    notice_changes unstored = {0};
    const struct passwd *me = getpwuid(getuid());
    FILE *out = stream_for_words(s);
    notifier *n = notifier_new(h->loop.events, &(findings){0}, &unstored, h->view.demo);
    notifier_configure(n, s, &(notice_changes){0}, arena_format(&a, "http://%s", settings_text(s, "listen")));
    AUTO_JSON json_t *outcomes = notifier_send_test(n, me ? me->pw_name : "postmaster");
    bool all_took_it = json_array_size(outcomes);
    if (!all_took_it)
        fputs("There is nobody to send a test to; give --webhook, --alertmanager, --smtp or --route.\n", out);
    EACH_JSON(outcome, outcomes) {
        const char *failure = json_get_text(outcome, "error");
        fprintf(out, "Test message to %s %s: %s%s\n", json_get_text(outcome, "kind"),
                json_get_text(outcome, "name"), failure ? "failed: " : "sent", text_or(failure, ""));
        all_took_it &= !failure;
    }
    notifier_free(n);
    arena_free(&unstored.memory);
    return all_took_it;
}

static void warn_of_limits(const store_config *keeping) {
    error warning;
    asked_limits asked = {.retention_seconds = keeping->retention_seconds, .most_bytes = keeping->most_bytes};
    if (keeping->folder && data_folder_warn_of_limits(keeping->folder, asked, &warning))
        log_line("warning: %s", warning.message);
}

/* A hub starts without these, since it opens them only when it connects. */
static void warn_of_missing_files(const settings *s) {
    static const char *const names[] = {"oidc-ca-file", "prometheus-ca-file", "remote-write-ca-file",
                                        "smtp-password-file"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const setting *file = settings_next(s, names[i], NULL);
        if (file && access(file->text, R_OK) != 0)
            log_line("warning: %s: cannot open %s: %s; check the path and its permissions", file->place,
                     file->text, strerror(errno));
    }
}

static bool is_only_listed(const fleet_node *node) {
    EACH(said, node->sources)
        if (!said->report->listing)
            return false;
    return true;
}

/* False if the scheduler has given out GPUs that its workloads do not explain. */
static bool report_hidden_work(const fleet *f, scheduler of, FILE *out) {
    AUTO_ARENA arena a = {0};
    string_array nodes = {0};
    double given = 0, found = 0;
    EACH(node, f->nodes)
        if ((*node)->listing.scheduler == of && given_unexplained(*node) > 0) {
            ARRAY_ADD(&a, nodes, (*node)->name);
            given += (*node)->balance.given.value;
            found += (*node)->balance.explained;
        }
    if (!nodes.count)
        return true;
    bool is_slurm = of == SCHEDULER_SLURM;
    given = round(1000 * given) / 1000;
    fprintf(out, "%s has given out %.10g GPU%s on %s, but the %s that we can see there hold %.10g.\n",
            is_slurm ? "Slurm" : "Kubernetes", given, given == 1 ? "" : "s", text_list(&a, nodes, MOST_NAMED),
            is_slurm ? "jobs" : "workloads", round(1000 * found) / 1000);
    fputs(
        is_slurm
            ? "  PrivateData=jobs in slurm.conf is the likely cause: it hides others' jobs. Run gpusight as "
              "SlurmUser or, where there is a slurmdbd, as a Slurm operator.\n"
            : "  The likely cause is a ResourceClaim with no running pod, or a pod that takes GPUs in a "
              "way that gpusight does not know.\n",
        out);
    return false;
}

/* False if any node has such a thing. */
static bool report_not_understood(const fleet *f, FILE *out) {
    AUTO_ARENA arena a = {0};
    string_array nodes = {0}, names = {0};
    EACH(node, f->nodes) {
        if ((*node)->listing.not_understood.count)
            ARRAY_ADD(&a, nodes, (*node)->name);
        EACH(name, (*node)->listing.not_understood)
            text_add_once(&a, &names, *name);
    }
    if (nodes.count)
        fprintf(out,
                "Not understood: %s, on %s.\n"
                "  No GPU there counts as free, and work there may be missing from the ledger. Check whether "
                "a newer version of gpusight supports this.\n",
                text_list(&a, names, MOST_NAMED), text_list(&a, nodes, MOST_NAMED));
    return !nodes.count;
}

/* False if some GPUs should be read and are not. */
static bool report_missed_gpus(const hub *h, const fleet *f, const settings *s) {
    bool leaves_nodes_out = settings_on(s, "no-find-exporters") || settings_text(s, "shard");
    AUTO_ARENA arena a = {0};
    string_array nodes = {0};
    size_t gpus = 0;
    EACH(node, f->nodes) {
        /* No agent would read a device that is not understood. */
        bool is_excused = (leaves_nodes_out || (*node)->listing.is_count_unsure) && is_only_listed(*node);
        size_t missed = is_excused ? 0 : sight_of_node(*node).missed;
        gpus += missed;
        if (missed)
            ARRAY_ADD(&a, nodes, (*node)->name);
    }
    if (!gpus)
        return true;
    FILE *out = stream_for_words(s);
    fprintf(out, "Not read: %zu GPU%s, on %s.\n", gpus, gpus == 1 ? "" : "s",
            text_list(&a, nodes, MOST_NAMED));
    const source_state *guess = collector_failed_guess(h->collector);
    if (guess) {
        AUTO_BUFFER buffer why = {0};
        text_add_printable(&why, span_of(guess->error));
        fprintf(out, "  An exporter was looked for at %s: %s\n", guess->name, buffer_text(&why));
    }
    fputs("  Run `gpusight agent` or an exporter on those nodes and check that it lists every GPU, or add "
          "them to --hosts to read them over SSH.\n"
          "  If you need only the scheduler's data for them (jobs, but no GPU metrics), give "
          "--no-find-exporters.\n",
          out);
    return false;
}

/* One that was found is its user's affair, so it fails no check. */
static void report_servers(const fleet *f, FILE *out) {
    AUTO_BUFFER buffer reasons = {0};
    size_t servers = 0, unread = 0;
    EACH(each, f->server_sources)
        EACH(server, (*each)->reading->servers) {
            servers++;
            if (server->is_read || ++unread > MOST_NAMED)
                continue;
            buffer_add_text(&reasons, "  ");
            text_add_printable(&reasons, span_of(server->name));
            buffer_add_text(&reasons, ": ");
            text_add_printable(&reasons, span_of(server->error));
            buffer_add_char(&reasons, '\n');
        }
    if (unread > MOST_NAMED)
        buffer_format(&reasons, "  And %zu more.\n", unread - MOST_NAMED);
    if (servers)
        fprintf(out, "Inference servers read: %zu of %zu.\n%s", servers - unread, servers,
                buffer_text(&reasons));
}

/* A name may be of something that is yet to come, so it fails no check. */
static void report_unmatched_names(const hub *h, const fleet *f, const char *folder, FILE *out) {
    AUTO_ARENA arena a = {0};
    AUTO_NAMES known_names names = {0};
    present_names_add_all(&names, f);
    if (folder) {
        db *d = format_open_at_rest(arena_format(&a, "%s/" STORE_FILE, folder));
        past_names_add_all(&names, d);
        db_close(d);
    }
    string_array warnings =
        name_watch_warnings(&a, &names, h->engine.prices, &h->groups_by_user, f->lasting.separate_clusters);
    EACH(warning, warnings)
        fprintf(out, "%s\n", *warning);
}

/* A hub with no prices at all wants no costs. */
static void report_unpriced(const fleet *f, const price_list *prices, FILE *out) {
    AUTO_ARENA arena a = {0};
    string_array models = unpriced_models(&a, f, prices);
    if (models.count && prices->prices.count)
        fprintf(out, "These GPU models need a price: %s. Until then, their cost is shown as unknown.\n",
                text_list(&a, models, 0));
}

static int run(const command *self, settings *s, error *err) {
    AUTO_CLIENT client c = {.settings = s};
    hub *h = &c.hub;
    store_config keeping;
    AUTO_JSON json_t *list = NULL;
    AUTO_JSON json_t *cluster = NULL;
    if (!client_check_output(s, err) || !options_read_store(s, &keeping, err) ||
        !hub_open(h, s, HUB_ONCE, err) || !service_check(h, s, err))
        return EXIT_USAGE;
    warn_of_missing_files(s);
    if (!settings_stop_collecting(s))
        return EXIT_USAGE;
    warn_of_limits(&keeping);
    if (!hub_try_each_source(h, err))
        return EXIT_FAILED;
    if (client_ask(&c, "sources?limit=1000000000", &list, err) != EXIT_OK ||
        client_ask(&c, "cluster", &cluster, err) != EXIT_OK)
        return EXIT_FAILED;
    json_object_set(list, "coverage", json_object_get(cluster, "coverage"));
    client_print_list(s, "sources", list);
    const fleet *f = hub_picture(h);
    source_list sources = collector_sources(h->collector);
    /* A server that is given to no workload has a failing line of its own. */
    size_t working = 0, listed = f->stray_servers.count;
    EACH(each, sources) {
        listed += !(*each)->is_found_server;
        working += !(*each)->is_found_server && !(*each)->error;
    }
    bool all_work = working && working == listed;
    bool is_for_people = stream_for_words(s) == stdout;
    if (is_for_people)
        printf("\nSources working: %zu of %zu. Nodes up: %zu. GPUs: %zu.\n", working, listed, f->nodes_up,
               f->totals.gpus);
    if (hub_source_origin(s) < 0 && !f->totals.gpus)
        fputs(HUB_NO_SOURCE_ADVICE, stream_for_words(s));
    report_servers(f, stream_for_words(s));
    report_unmatched_names(h, f, keeping.folder, stream_for_words(s));
    report_unpriced(f, h->engine.prices, stream_for_words(s));
    bool reads_all = report_missed_gpus(h, f, s);
    bool explains_all = report_hidden_work(f, SCHEDULER_SLURM, stream_for_words(s));
    explains_all &= report_hidden_work(f, SCHEDULER_KUBERNETES, stream_for_words(s));
    explains_all &= report_not_understood(f, stream_for_words(s));
    /* The demo's mismatch and its unread node are there to be shown. */
    explains_all |= h->view.demo;
    reads_all |= h->view.demo;
    /* A shard may have none of the file's nodes. */
    bool fits_topology = check_places(f, stream_for_words(s)) || settings_text(s, "shard");
    gpu_sight sight = sight_of_fleet(f);
    bool signs_in = sign_in_service_check(s, stream_for_words(s));
    bool is_sent = !settings_on(s, "send-test") || send_test(h, s);
    if (is_for_people)
        printf("GPUs known: %zu. Read: %zu. Held: %zu. Tied to an owner: %zu.\n", sight.known, sight.read,
               sight.held, sight.owned);
    return signs_in && is_sent && all_work && reads_all && explains_all && fits_topology ? EXIT_OK
                                                                                         : EXIT_FAILED;
}

const command check_command = {
    .name = "check",
    .summary = "Check the settings, the sources and sign-in, and say what fails and how to fix it",
    .options = {check_options, output_options, HUB_OPTIONS},
    .reads_sources = true,
    .needs_whole_config = true,
    .run = run};
