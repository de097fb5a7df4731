/* Slurm, through its own commands.
 *
 * They run one after another in one shell. Only the first two are needed: a poll waits a little for the rest,
 * and one that is slower goes on in a shell of its own, to be used by a later poll. */
#include <event2/event.h>
#include <math.h>

#include <stdlib.h>

#include "base/address.h"
#include "base/text.h"
#include "source/clusters.h"
#include "source/scrape/targets.h"
#include "source/slurm/cluster.h"
#include "source/slurm/history.h"
#include "source/slurm/places.h"
#include "source/slurm/shell.h"

/* What is older is a gap, which is read from its job history. */
#define LONGEST_CATCH_UP_SECONDS (7 * 86400)
#define PATIENCE_SECONDS 120
#define ACCOUNTING_PATIENCE_SECONDS 600
#define GRACE_SECONDS 3
/* Limits, shares and the topology change slowly, and accounting is seldom turned on. */
#define POLLS_TO_A_SLOW_CALL 10
/* So that an ended job is told of for long enough to be settled. */
#define POLLS_OF_OVERLAP 3

extern const source_type slurm_source;

static const option options[] = {
    {.name = "slurm",
     .kind = OPTION_SWITCH,
     .help = "Read jobs and nodes from Slurm; its commands must be on PATH",
     .names_source = true},
    {.name = "slurm-host",
     .kind = OPTION_TEXT,
     .placeholder = "HOST",
     .help = "Read Slurm over SSH on this login node; for several clusters, repeat it as NAME=HOST",
     .names_source = true,
     .repeats = true,
     .takes_pairs = true},
    {.name = "slurm-interval",
     .kind = OPTION_DURATION,
     .placeholder = "TIME",
     .help = "The minimum time between queries to Slurm",
     .fallback = "30s"},
    {0}};

typedef enum { SINFO, SQUEUE, SCONTROL, SDIAG, TOPOLOGY, SACCT, SSHARE, QOS, ASSOCIATIONS, CALL_COUNT } call;
static const char *const programs[CALL_COUNT] = {"sinfo", "squeue", "scontrol", "sdiag",   "scontrol",
                                                 "sacct", "sshare", "sacctmgr", "sacctmgr"};

typedef struct poller poller;

typedef struct {
    poller *poller;
    call call;
    bool is_running;
    moment began;
    buffer output; /* the last */
} call_state;

struct poller {
    source *handle;
    const source_context *context;
    const target *target;
    double interval_seconds, began_at;
    double accounted_at[POLLS_OF_OVERLAP]; /* when sacct was last asked and answered, the oldest first */
    struct event *timer;
    slurm_shell *shells[CALL_COUNT];
    char separator[SEPARATOR_SIZE];
    call current; /* that the poll waits for; CALL_COUNT between polls */
    unsigned polls;
    bool has_accounting;
    error accounting_failure;
    call_state calls[CALL_COUNT];
    slurm_cluster cluster;
    slurm_grants grants;
    slurm_totals totals;
    slurm_places places;
};

static bool list_targets(const settings *s, target_list *list, error *err) {
    AUTO(target_list_free) target_list clusters = {0};
    arena *a = &clusters.memory;
    bool is_local = settings_on(s, "slurm");
    for (const setting *host = NULL; (host = settings_next(s, "slurm-host", host));) {
        span text = span_of(host->text);
        const char *name = NULL;
        address where = {0};
        if (!clusters_take_name(a, &text, &name, err) || !address_parse(a, text, &where, err)) {
            if (!settings_note(s, host, err))
                return false;
            continue;
        }
        is_local &= name != NULL;
        ARRAY_ADD(a, clusters.targets,
                  ((target){.type = &slurm_source,
                            .name = where.host,
                            .user = text_or(where.user, settings_text(s, "username")),
                            .config_file = settings_text(s, "ssh-config"),
                            .port = where.port,
                            .details = where.host,
                            .cluster = name}));
    }
    if (is_local)
        ARRAY_ADD(a, clusters.targets, ((target){.type = &slurm_source, .name = "slurm"}));
    if (clusters.targets.count && settings_number(s, "slurm-interval") < 0.1) {
        error_write(
            err, "--slurm-interval: so short an interval would flood the controller; give one such as 30s");
        if (!settings_note_key(s, "slurm-interval", err))
            return false;
    }
    return clusters_add(s, list, &clusters, err) || settings_note_key(s, "slurm-host", err);
}

static void end_poll(poller *p) {
    reading_free(p->cluster.reading);
    slurm_cluster_free(&p->cluster);
    p->current = CALL_COUNT;
    clock_arm(p->timer,
              fmax(p->began_at + p->interval_seconds - clock_now().steady, p->interval_seconds / 2));
}

static void find_exporters(poller *p) {
    AUTO_MAP map sharers = {0};
    target_list found = {0};
    EACH(n, p->cluster.nodes)
        map_put(&sharers, span_of((*n)->address), map_get(&sharers, span_of((*n)->address)) ? (void *)p : *n);
    const settings *s = p->context->settings;
    bool has_listed_exporters = settings_text(s, "scrape") || settings_text(s, "scrape-file");
    EACH(each, p->cluster.nodes) {
        const slurm_node *n = *each;
        if (n->gpus <= 0 || n->is_off)
            continue;
        /* Where nodes share an address, only the exporter's own name says whose it is. */
        bool has_own_address = map_get(&sharers, span_of(n->address)) == n;
        target *t =
            scrape_add_found(s, &found, text_or(n->address, n->name), 0, has_own_address ? n->name : NULL);
        if (!t)
            continue;
        t->found_on = arena_string(&found.memory, n->name);
        t->found_on_alias = arena_string(&found.memory, n->host);
        t->is_guess = true;
        /* The token is for those, and where no exporter runs, any job may listen on its port. */
        if (has_listed_exporters)
            t->http.token_file = NULL;
    }
    source_found(p->handle, &found);
}

static bool is_late(const call_state *c) {
    return c->is_running && clock_now().steady - c->began.steady > GRACE_SECONDS / 2.0;
}

static const char *warning_of(poller *p, arena *a) {
    for (call c = CALL_COUNT; c-- > SCONTROL;)
        if (is_late(&p->calls[c]))
            return arena_format(a,
                                "%s is behind: %s has not answered for %s. The queue is live, and nothing is "
                                "skipped; check %s",
                                c >= SACCT ? "accounting" : "detail", programs[c],
                                clock_spell_duration(a, clock_now().steady - p->calls[c].began.steady),
                                c >= SACCT ? "slurmdbd" : "the controller's load");
    return p->accounting_failure.message[0] ? arena_string(a, p->accounting_failure.message) : NULL;
}

static void deliver(poller *p) {
    slurm_cluster *c = &p->cluster;
    if (is_late(&p->calls[SDIAG]))
        buffer_free(&p->calls[SDIAG].output);
    slurm_recall_starts(c, &p->totals);
    slurm_read_accounting(c, buffer_span(&p->calls[SACCT].output), p->separator);
    slurm_place_jobs(c, &p->grants, buffer_span(&p->calls[SCONTROL].output));
    slurm_add_totals(c, &p->totals);
    slurm_add_places(c, &p->places);
    buffer_free(&p->calls[SCONTROL].output);
    slurm_add_quotas(c, buffer_span(&p->calls[QOS].output), buffer_span(&p->calls[ASSOCIATIONS].output));
    slurm_add_metrics(c, buffer_span(&p->calls[SDIAG].output), buffer_span(&p->calls[SSHARE].output));
    c->reading->warning = text_or(c->reading->warning, warning_of(p, &c->reading->memory));
    c->reading->jobs_known_until = known(p->accounted_at[0]);
    find_exporters(p);
    source_deliver(p->handle, c->reading,
                   fmax(p->interval_seconds, 1.5 * (clock_now().steady - p->began_at)));
    c->reading = NULL;
    p->polls++;
    end_poll(p);
}

static const char *with_separators(arena *a, const poller *p, const char *fields) {
    AUTO_BUFFER buffer list = {0};
    for (span rest = span_of(fields), field; (field = span_word(&rest)).size;)
        buffer_format(&list, "%s%.*s:%s", list.size ? "," : "", SPAN_SHOWN(field), p->separator);
    return arena_copy(a, buffer_span(&list));
}

/* NULL for a call that this poll can do without. */
static const char *arguments_of(arena *a, poller *p) {
    bool slow_turn = p->polls % POLLS_TO_A_SLOW_CALL == 0;
    const char *number = NULL;
    size_t ungranted = p->current == SCONTROL ? slurm_count_ungranted(&p->cluster, &p->grants, &number) : 0;
    switch (p->current) {
    case SINFO:
        return arena_format(a, "-a -h -N -O %s", with_separators(a, p, SINFO_FIELDS));
    case SQUEUE:
        return arena_format(a, "-a -h -r -t all -O %s", with_separators(a, p, SQUEUE_FIELDS));
    case SCONTROL:
        return !ungranted ? NULL
                          : arena_format(a, "-a -d show job %s",
                                         ungranted == 1 && span_only(span_of(number), DIGITS) ? number : "");
    case SDIAG:
        return "";
    case TOPOLOGY:
        return slow_turn ? "show topology" : NULL;
    case SACCT:
        return slow_turn || p->has_accounting || p->accounting_failure.message[0]
                   ? arena_format(
                         a, "-a -X -D -p -n -S now-%.0f -E now --delimiter=%s -o " SACCT_FIELDS,
                         60 + fmin(LONGEST_CATCH_UP_SECONDS, fmax(0, clock_now().at - p->accounted_at[0])),
                         p->separator)
                   : NULL;
    default:
        return !slow_turn             ? NULL
               : p->current == SSHARE ? "-a -P -n -o Account,User,FairShare"
               : p->current == QOS    ? "-P show qos"
                                      : "-P show assoc format=Account,User,ParentName,GrpTRES";
    }
}

static command_handler on_call_end;

/* False for a call that is not due, or that an earlier poll is still waiting for. */
static bool begin_call(poller *p) {
    AUTO_ARENA arena a = {0};
    call_state *c = &p->calls[p->current];
    const char *arguments = c->is_running ? NULL : arguments_of(&a, p);
    if (!arguments)
        return false;
    slurm_shell **shell = p->shells;
    while (*shell && shell_is_busy(*shell))
        shell++;
    *shell = *shell ? *shell : shell_new(p->context->loop, p->target);
    *c = (call_state){
        .poller = p, .call = p->current, .is_running = true, .began = clock_now(), .output = c->output};
    shell_run(*shell, arena_format(&a, "%s %s", programs[p->current], arguments),
              p->current == SACCT ? ACCOUNTING_PATIENCE_SECONDS : PATIENCE_SECONDS, on_call_end, c);
    return true;
}

static void go_on(poller *p) {
    while (p->current < CALL_COUNT && !begin_call(p))
        p->current++;
    if (p->current == CALL_COUNT)
        deliver(p);
}

static void fail_poll(poller *p, command_result result) {
    if (result.status == SHELL_LOST)
        source_fail(p->handle, "%s", result.complaint);
    else if (result.status == 127)
        source_fail(p->handle,
                    "%s is not on PATH; run this where Slurm's commands are, or give --slurm-host LOGIN_NODE",
                    programs[p->current]);
    else
        source_fail(p->handle,
                    "%s failed (%s), so Slurm's data is stale; check the controller with `scontrol ping`",
                    programs[p->current], result.complaint);
    end_poll(p);
}

static void note_accounting(poller *p, command_result result) {
    double asked_at = p->calls[SACCT].began.at;
    p->accounting_failure.message[0] = '\0';
    if (result.status && (p->has_accounting || result.status == SHELL_LOST))
        error_write(
            &p->accounting_failure,
            "accounting is behind: sacct %s. The queue is live, and nothing is skipped; check slurmdbd",
            result.status == SHELL_LOST ? "did not answer" : "failed");
    if (result.status)
        return;
    p->has_accounting = true;

    memmove(p->accounted_at, p->accounted_at + 1, sizeof p->accounted_at - sizeof(double));
    p->accounted_at[POLLS_OF_OVERLAP - 1] = asked_at;
}

static void on_call_end(void *context, command_result result) {
    call_state *c = context;
    poller *p = c->poller;
    c->is_running = false;
    if (result.status && c->call <= SQUEUE) {
        fail_poll(p, result);
        return;
    }
    const char *fields = c->call == SINFO ? SINFO_FIELDS : SQUEUE_FIELDS;
    if (c->call <= SQUEUE && !slurm_is_whole(buffer_span(result.output), p->separator, fields)) {
        source_fail(p->handle,
                    "a line of %s's answer is cut short, so Slurm's data is stale; see whether a wrapper or "
                    "the login node changes what it prints",
                    programs[c->call]);
        end_poll(p);
        return;
    }
    if (c->call == SINFO)
        slurm_read_nodes(&p->cluster, buffer_span(result.output), p->separator);
    if (c->call == SQUEUE) {
        slurm_read_queue(&p->cluster, buffer_span(result.output), p->separator);
        clock_arm(p->timer, p->polls ? fmin(GRACE_SECONDS, p->interval_seconds) : GRACE_SECONDS);
    }
    if (c->call == TOPOLOGY && !result.status)
        slurm_read_places(&p->places, buffer_span(result.output), result.complaint);
    if (c->call == SACCT)
        note_accounting(p, result);
    buffer_free(&c->output);
    if (c->call > SQUEUE && !result.status) {
        c->output = *result.output;
        *result.output = (buffer){0};
    }
    if (c->call == p->current) {
        p->current++;
        go_on(p);
    }
}

static void on_timer(evutil_socket_t fd, short what, void *context) {
    poller *p = context;
    if (p->current < CALL_COUNT) { /* the grace is over */
        while (++p->current < CALL_COUNT)
            begin_call(p);
        deliver(p);
        return;
    }
    p->began_at = clock_now().steady;
    p->current = SINFO;
    p->cluster.reading = reading_new();
    go_on(p);
}

static void *start(source *handle, const source_context *context, const target *t) {
    poller *p = memory_new(sizeof *p);

    *p = (poller){.handle = handle,
                  .context = context,
                  .target = t,
                  .interval_seconds = settings_number(context->settings, "slurm-interval"),
                  .timer = memory_checked(evtimer_new(context->loop, on_timer, p)),
                  .current = CALL_COUNT};
    slurm_make_separator(p->separator);
    for (size_t i = 0; i < POLLS_OF_OVERLAP; i++)
        p->accounted_at[i] = maybe_or(context->recorded_until, known(clock_now().at)).value;
    clock_arm(p->timer, 0);
    return p;
}

static void stop(void *state) {
    poller *p = state;
    end_poll(p);
    for (call c = SINFO; c < CALL_COUNT; c++) {
        shell_free(p->shells[c]);
        buffer_free(&p->calls[c].output);
    }
    slurm_grants_free(&p->grants);
    slurm_totals_free(&p->totals);
    topology_free(&p->places.topology);
    event_free(p->timer);
    free(p);
}

const source_type slurm_source = {.kind = "slurm",
                                  .options = options,
                                  .sole = true,
                                  .list_targets = list_targets,
                                  .start = start,
                                  .stop = stop,
                                  .offers = OFFERS_JOBS | OFFERS_PARTITIONS | OFFERS_JOB_HISTORY,
                                  .history = &slurm_job_history};
