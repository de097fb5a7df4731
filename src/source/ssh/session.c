#include "source/ssh/session.h"

#include <event2/event.h>
#include <math.h>
#include <stdlib.h>

#include "base/address.h"
#include "base/child.h"
#include "base/embedded.h"
#include "source/ssh/diagnosis.h"
#include "source/ssh/sample.h"

#define MARK "@gpusight "
#define LOGIN_SECONDS 30
#define CANCEL_SECONDS 5
#define LEAST_PATIENCE_SECONDS 15
#define MOST_PATIENCE_SECONDS 120
#define DETAIL_SECONDS 60
#define LONGEST_RETRY_SECONDS 30
#define LONGEST_RETRY_AFTER_REFUSAL_SECONDS 300
#define LARGEST_ANSWER_MIB 8

extern const embedded_file sample_script[];

typedef enum { DISCONNECTED, LOGGING_IN, RESTING, ASKING_FIELDS, SAMPLING, CANCELLING } stage;

typedef struct {
    source *handle;
    const source_context *context;
    const target *target;
    arena memory;
    string_array argv;
    struct event *timer;
    child *shell;
    stage stage;
    buffer partial, answer, hostname, waiting_for;
    host_memory host;
    bool knows_fields, in_detail;
    double asked_at, detailed_at, patience_seconds, retry_seconds;
} session;

static void enter(session *s, stage next, double for_seconds) {
    s->stage = next;
    clock_arm(s->timer, for_seconds);
}

static void retry_later(session *s, stage resting, double longest_seconds) {
    s->knows_fields = false; /* the driver may be another by then */
    s->retry_seconds = fmin(fmax(1, s->retry_seconds * 2), longest_seconds);
    enter(s, resting, s->retry_seconds * (1 + clock_jitter() / 4));
}

static void hang_up(session *s, const char *why) {
    source_fail(s->handle, "%s", why);
    child_stop(s->shell);
    s->shell = NULL;
    retry_later(s, DISCONNECTED, LONGEST_RETRY_SECONDS);
}

static void ask(session *s) {
    AUTO_BUFFER buffer command = {0};
    s->asked_at = clock_now().steady;
    s->in_detail = s->detailed_at == 0 || s->asked_at - s->detailed_at >= DETAIL_SECONDS;
    if (s->knows_fields)
        sample_command(&s->host, s->in_detail, &command);
    else
        buffer_add_text(&command, "fields\n");
    buffer_truncate(&s->answer, 0);
    child_write(s->shell, buffer_span(&command));
    enter(s, s->knows_fields ? SAMPLING : ASKING_FIELDS, s->patience_seconds);
}

static void take_fields(session *s) {
    s->host.query =
        smi_query_for(span_has(buffer_span(&s->answer), "field ") ? buffer_span(&s->answer) : span_of(""));
    s->host.full_report_only = false;
    s->knows_fields = true;
    s->detailed_at = 0;
    ask(s);
}

static void take_sample(session *s) {
    moment now = clock_now();
    const char *name = s->target->node;
    sample taken = {.answer = buffer_span(&s->answer),
                    .detail = s->in_detail,
                    .name = name,
                    .alias = buffer_text(&s->hostname),
                    .name_rank = address_is_numeric(name) ? NAME_IS_ADDRESS : NAME_AS_TYPED,
                    .now = now.at};
    reading *r = NULL;
    error err;
    sample_outcome outcome = sample_read(&s->host, &taken, &r, &err);
    buffer_free(&s->answer);
    if (outcome == SAMPLE_ASK_AGAIN) {
        ask(s);
    } else if (outcome == SAMPLE_FAILED) {
        source_fail(s->handle, "%s", err.message);
        retry_later(s, RESTING, LONGEST_RETRY_SECONDS);
    } else {
        double took_seconds = now.steady - s->asked_at;
        source_deliver(s->handle, r, took_seconds);
        s->retry_seconds = 0;
        if (s->in_detail) {
            s->detailed_at = now.steady;
            s->patience_seconds = LEAST_PATIENCE_SECONDS;
        }
        s->patience_seconds = fmin(fmax(s->patience_seconds, 2 * took_seconds), MOST_PATIENCE_SECONDS);
        enter(s, RESTING, s->context->interval_seconds - took_seconds);
    }
}

static void report_hang(session *s) {
    source_fail(s->handle,
                "%s hangs: it timed out after %.0f s and was stopped; look for Xid errors in the host's "
                "kernel log, and reset the GPU or reboot if this continues",
                s->waiting_for.size ? buffer_text(&s->waiting_for) : "nvidia-smi", s->patience_seconds);
    /* It may be only very slow, so the next call gets longer. */
    s->patience_seconds = fmin(s->patience_seconds * 2, MOST_PATIENCE_SECONDS);
    retry_later(s, RESTING, LONGEST_RETRY_SECONDS);
}

static void replace(buffer *b, span text) {
    buffer_truncate(b, 0);
    buffer_add(b, (span){text.at, text.size < 255 ? text.size : 255});
}

static void take_line(session *s, span line) {
    /* Everything else is what the login printed. */
    if (!span_skip_past(&line, MARK))
        return;
    if (s->stage == LOGGING_IN && span_drop_prefix(&line, "hello ")) {
        replace(&s->hostname, span_trim(line));
        ask(s);
    } else if (s->stage == CANCELLING && span_is(line, "cancelled")) {
        report_hang(s);
    } else if (s->stage != ASKING_FIELDS && s->stage != SAMPLING) {
        return;
    } else if (span_drop_prefix(&line, "waiting ")) {
        replace(&s->waiting_for, line);
        clock_arm(s->timer, s->patience_seconds);
    } else if (span_is(line, "end")) {
        (s->stage == SAMPLING ? take_sample : take_fields)(s);
    } else {
        buffer_add(&s->answer, line);
        buffer_add_char(&s->answer, '\n');
    }
}

static void on_output(void *context, span bytes) {
    session *s = context;
    for (span line; buffer_next_line(&s->partial, &bytes, &line); buffer_truncate(&s->partial, 0))
        take_line(s, line);
    if (s->partial.size + s->answer.size > (size_t)LARGEST_ANSWER_MIB << 20) {
        error err;
        error_write(&err, "the host's answer is over the limit of %d MiB; check what its login prints",
                    LARGEST_ANSWER_MIB);
        buffer_free(&s->partial);
        buffer_free(&s->answer);
        hang_up(s, err.message);
    }
}

static void on_exit_of_shell(void *context, int status, const char *complaints) {
    session *s = context;
    error err;
    bool refused = diagnose_ssh(&(ssh_exit){.host = s->target->node,
                                            .status = status,
                                            .complaints = span_of(complaints),
                                            .was_logged_in = s->stage != LOGGING_IN},
                                &err);
    s->shell = NULL;
    source_fail(s->handle, "%s", err.message);
    retry_later(s, DISCONNECTED, refused ? LONGEST_RETRY_AFTER_REFUSAL_SECONDS : LONGEST_RETRY_SECONDS);
}

static void log_in(session *s) {
    static const child_handlers handlers = {on_output, on_exit_of_shell};
    error err;
    buffer_truncate(&s->partial, 0);
    s->shell = child_start(s->context->loop, s->argv.items, &handlers, s, &err);
    if (!s->shell) {
        hang_up(s, err.message);
        return;
    }
    child_write(s->shell, sample_script->content);
    child_write(s->shell, span_of("hello\n"));
    enter(s, LOGGING_IN, LOGIN_SECONDS);
}

static void on_timer(evutil_socket_t fd, short what, void *context) {
    session *s = context;
    switch (s->stage) {
    case DISCONNECTED:
        log_in(s);
        break;
    case LOGGING_IN:
        hang_up(
            s,
            "the login timed out before it gave a shell; log in by hand to see what it waits for, such as a "
            "prompt or a dead home folder");
        break;
    case RESTING:
        ask(s);
        break;
    case ASKING_FIELDS:
    case SAMPLING:
        /* Whether this is answered tells a hung tool from a dead link. */
        child_write(s->shell, span_of("cancel\n"));
        enter(s, CANCELLING, CANCEL_SECONDS);
        break;
    case CANCELLING:
        hang_up(s, "the connection dropped: the host stopped answering; gpusight is reconnecting. If this "
                   "continues, check the host and the network");
        break;
    }
}

void *session_start(source *handle, const source_context *context, const target *t,
                    const char *const argv[]) {
    session *s = memory_new(sizeof *s);
    *s = (session){
        .handle = handle, .context = context, .target = t, .patience_seconds = LEAST_PATIENCE_SECONDS};
    do
        ARRAY_ADD(&s->memory, s->argv, arena_string(&s->memory, *argv));
    while (*argv++);
    s->timer = memory_checked(evtimer_new(context->loop, on_timer, s));
    log_in(s);
    return s;
}

void session_stop(void *state) {
    session *s = state;
    child_stop(s->shell);
    event_free(s->timer);
    buffer_free(&s->partial);
    buffer_free(&s->answer);
    buffer_free(&s->hostname);
    buffer_free(&s->waiting_for);
    host_memory_free(&s->host);
    arena_free(&s->memory);
    free(s);
}
