/* Slurm, through its own commands in one lasting shell: here, or on a login node. */
#include <event2/event.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/address.h"
#include "base/child.h"
#include "base/text.h"
#include "source/scrape/targets.h"
#include "source/slurm/cluster.h"
#include "source/ssh/command.h"

#define LONGEST_CATCH_UP_SECONDS (7 * 86400)
#define PATIENCE_SECONDS 120
#define LARGEST_OUTPUT_BYTES (1L << 30)
/* Limits and shares change slowly, and accounting is seldom turned on. */
#define POLLS_TO_A_SLOW_CALL 10
/* So that an ended job is told of for long enough to be settled. */
#define POLLS_OF_OVERLAP 3

extern const source_type slurm_source;

static const option options[] = {
    {"slurm", OPTION_SWITCH, NULL, "Read Slurm, with its commands on PATH", .names_source = true},
    {"slurm-host", OPTION_TEXT, "HOST", "Read Slurm over SSH, on this login node", .names_source = true},
    {"slurm-interval", OPTION_DURATION, "TIME", "Ask Slurm no more often than this", "30s"},
    {0}};

typedef enum { SINFO, SQUEUE, SCONTROL, SDIAG, SACCT, SSHARE, QOS, ASSOCIATIONS, CALL_COUNT } call;
static const char *const programs[CALL_COUNT] = {"sinfo", "squeue", "scontrol", "sdiag",
                                                 "sacct", "sshare", "sacctmgr", "sacctmgr"};

typedef struct {
    source *handle;
    const source_context *context;
    const target *target;
    double interval_seconds, began_at;
    double accounted_at[POLLS_OF_OVERLAP]; /* when sacct last answered, the oldest first */
    struct event *timer;
    child *shell;
    char separator[24], ending[32]; /* random, since names can hold anything */
    call current;                   /* CALL_COUNT between polls */
    unsigned polls;
    bool has_accounting;
    buffer outputs[CALL_COUNT];
    slurm_cluster cluster;
    slurm_grants grants;
} poller;

static bool list_targets(const settings *s, target_list *list, error *err) {
    AUTO_ARENA arena a = {0};
    const setting *host = settings_next(s, "slurm-host", NULL);
    address where = {0};
    if (!host && !settings_on(s, "slurm"))
        return true;
    if (host && !address_parse(&a, span_of(host->text), &where, err))
        return error_prefix(err, "%s", host->place);
    if (settings_number(s, "slurm-interval") < 0.1)
        return error_set(err, "--slurm-interval: that would flood the controller; give one such as 30s");
    return target_list_add(list,
                           &(target){&slurm_source, text_or(where.host, "slurm"),
                                     .user = text_or(where.user, settings_text(s, "username")),
                                     .config_file = settings_text(s, "ssh-config"), .port = where.port,
                                     .details = where.host},
                           err);
}

static void end_poll(poller *p) {
    reading_free(p->cluster.reading);
    slurm_cluster_free(&p->cluster);
    for (call c = SINFO; c <= SACCT; c++)
        buffer_free(&p->outputs[c]);
    p->current = CALL_COUNT;
    clock_arm(p->timer,
              fmax(p->began_at + p->interval_seconds - clock_now().steady, p->interval_seconds / 2));
}

static void find_exporters(poller *p) {
    AUTO_MAP map sharers = {0};
    target_list found = {0};
    EACH(n, p->cluster.nodes)
        map_put(&sharers, span_of((*n)->address), map_get(&sharers, span_of((*n)->address)) ? (void *)p : *n);
    /* Where nodes share an address, only the exporter's own name says whose it is. */
    EACH(n, p->cluster.nodes)
        if ((*n)->gpus > 0 && !(*n)->listing.powered_off)
            scrape_add_found(p->context->settings, &found, text_or((*n)->address, (*n)->name), 0,
                             map_get(&sharers, span_of((*n)->address)) == *n ? (*n)->name : NULL);
    source_found(p->handle, &found);
}

static void deliver(poller *p) {
    slurm_cluster *c = &p->cluster;
    slurm_read_accounting(c, buffer_span(&p->outputs[SACCT]), p->separator);
    slurm_place_jobs(c, &p->grants, buffer_span(&p->outputs[SCONTROL]));
    slurm_add_quotas(c, buffer_span(&p->outputs[QOS]), buffer_span(&p->outputs[ASSOCIATIONS]));
    slurm_add_metrics(c, buffer_span(&p->outputs[SDIAG]), buffer_span(&p->outputs[SSHARE]));
    if (p->context->only_schedulers)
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
    case SACCT:
        return slow_turn || p->has_accounting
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

static void make_next_call(poller *p) {
    AUTO_ARENA arena a = {0};
    const char *arguments = NULL;
    while (p->current < CALL_COUNT && !(arguments = arguments_of(&a, p)))
        p->current++;
    if (!arguments) {
        deliver(p);
        return;
    }
    buffer_truncate(&p->outputs[p->current], 0);
    child_write(
        p->shell,
        span_of(arena_format(
            &a,
            "printf %s; { said=$(%s %s 2>&1 >&3 </dev/null); } 3>&1; printf '%s%%s %%.500s%s' $? \"$said\"\n",
            p->ending, programs[p->current], arguments, p->ending, p->ending)));
    clock_arm(p->timer, PATIENCE_SECONDS);
}

static void on_call_end(poller *p, long status, span complaint) {
    buffer *output = &p->outputs[p->current];
    if (status && p->current <= SQUEUE) {
        if (status == 127)
            source_fail(
                p->handle,
                "%s is not on PATH; run this where Slurm's commands are, or give --slurm-host LOGIN_NODE",
                programs[p->current]);
        else
            source_fail(
                p->handle,
                "%s failed (%.*s), so Slurm's data is stale; check the controller with `scontrol ping`",
                programs[p->current], SPAN_SHOWN(span_trim(complaint)));
        end_poll(p);
        return;
    }
    if (status)
        buffer_truncate(output, 0);
    if (p->current == SINFO)
        slurm_read_nodes(&p->cluster, buffer_span(output), p->separator);
    if (p->current == SQUEUE)
        slurm_read_queue(&p->cluster, buffer_span(output), p->separator);
    if (p->current == SACCT && (p->has_accounting = !status)) {
        memmove(p->accounted_at, p->accounted_at + 1, sizeof p->accounted_at - sizeof(double));
        p->accounted_at[POLLS_OF_OVERLAP - 1] = clock_now().at;
    }
    p->current++;
    make_next_call(p);
}

static void lose_shell(poller *p, const char *cause) {
    child_stop(p->shell);
    p->shell = NULL;
    source_fail(p->handle, "%s", cause);
    end_poll(p);
}

/* A call's output is ENDING text ENDING status complaint ENDING, after whatever a login prints. */
static void on_output(void *context, span bytes) {
    poller *p = context;
    if (p->current == CALL_COUNT)
        return;
    buffer *output = &p->outputs[p->current];
    buffer_add(output, bytes);
    span rest = buffer_span(output), parts[3];
    if (output->size > LARGEST_OUTPUT_BYTES) {
        lose_shell(p, "a command's output is over the limit of 1 GiB");
    } else if (span_ends(rest, p->ending) && slurm_record(&rest, p->ending, parts, 3)) {
        char complaint[512];
        long status = 1;
        span_integer(span_word(&parts[2]), &status);
        snprintf(complaint, sizeof complaint, "%.*s", (int)parts[2].size, parts[2].at);
        memmove(output->data, parts[1].at, parts[1].size);
        buffer_truncate(output, parts[1].size);
        on_call_end(p, status, span_of(complaint));
    }
}

static void on_shell_exit(void *context, int status, const char *complaints) {
    error cause;
    error_write(
        &cause,
        "the shell for Slurm's commands ended (%.*s); check that `ssh HOST squeue` works with no prompt",
        SPAN_SHOWN(span_after_last(span_trim(span_of(complaints)), "\n")));
    lose_shell(context, cause.message);
}

static bool open_shell(poller *p) {
    static const child_handlers handlers = {on_output, on_shell_exit};
    AUTO_ARENA arena a = {0};
    const target *t = p->target;
    error err;
    p->shell = child_start(p->context->loop,
                           t->details ? ssh_command(&a, t, t->details) : (const char *const[]){"sh", NULL},
                           &handlers, p, &err);
    if (!p->shell) {
        lose_shell(p, err.message);
        return false;
    }
    /* Over SSH, sites set the PATH only at login. A person's own variables would filter and reshape the
     * output. */
    if (t->details)
        child_write(p->shell, span_of("command -v squeue >/dev/null || PATH=$PATH:/opt/slurm/bin:$(bash -lc "
                                      "'echo \"$PATH\"' </dev/null 2>/dev/null | tail -n 1)\n"));
    child_write(p->shell, span_of("unset _ $(env | grep -E '^(SQUEUE|SINFO|SCONTROL|SACCT)_[A-Z_]*=' | cut "
                                  "-d= -f1); export LC_ALL=C SLURM_TIME_FORMAT=%s\n"));
    return true;
}

static void on_timer(evutil_socket_t fd, short what, void *context) {
    poller *p = context;
    if (p->current < CALL_COUNT) {
        lose_shell(p, "Slurm has not answered for 2 minutes, so its data is stale; check the controller with "
                      "`scontrol ping`");
        return;
    }
    p->began_at = clock_now().steady;
    if (!p->shell && !open_shell(p))
        return;
    p->current = SINFO;
    p->cluster.reading = reading_new();
    make_next_call(p);
}

static void *start(source *handle, const source_context *context, const target *t) {
    poller *p = memory_new(sizeof *p);
    unsigned long long random[2];
    *p = (poller){handle,
                  context,
                  t,
                  settings_number(context->settings, "slurm-interval"),
                  .timer = memory_checked(evtimer_new(context->loop, on_timer, p)),
                  .current = CALL_COUNT};
    evutil_secure_rng_get_bytes(random, sizeof random);
    snprintf(p->separator, sizeof p->separator, "_%012llx_", random[0] >> 16);
    snprintf(p->ending, sizeof p->ending, "END%016llx", random[1]);
    for (size_t i = 0; i < POLLS_OF_OVERLAP; i++)
        p->accounted_at[i] = maybe_or(context->recorded_until, known(clock_now().at)).value;
    clock_arm(p->timer, 0);
    return p;
}

static void stop(void *state) {
    poller *p = state;
    child_stop(p->shell);
    end_poll(p);
    for (call c = SINFO; c < CALL_COUNT; c++)
        buffer_free(&p->outputs[c]);
    slurm_grants_free(&p->grants);
    event_free(p->timer);
    free(p);
}

const source_type slurm_source = {"slurm",      options, 0,    true,
                                  list_targets, start,   stop, OFFERS_JOBS | OFFERS_PARTITIONS};
