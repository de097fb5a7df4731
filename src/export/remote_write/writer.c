#include "export/remote_write/writer.h"

#include <errno.h>
#include <event2/event.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/folder.h"
#include "base/log.h"
#include "base/sysfile.h"
#include "base/text.h"
#include "base/varint.h"
#include "export/remote_write/page_reader.h"
#include "net/url.h"
#include "source/remote.h"

#define LONGEST_RETRY_SECONDS 10
#define MOST_UNWRITTEN_BYTES (16 << 20)
#define FILE_BYTES (1 << 20)
/* A long page is worked on for this long, and then left for half as long. */
#define TURN_SECONDS 0.01
#define SMALL_STEP_MILLISECONDS 5000

const option remote_write_options[] = {
    {.name = "remote-write",
     .kind = OPTION_TEXT,
     .placeholder = "URL",
     .help = "Send /metrics to this remote-write endpoint"},
    {.name = "remote-write-interval",
     .kind = OPTION_DURATION,
     .placeholder = "TIME",
     .help = "Send to the remote-write endpoint this often; by default every --interval"},
    {.name = "remote-write-token-file",
     .kind = OPTION_PATH,
     .placeholder = "FILE",
     .help = "Send that server the bearer token in this file"},
    {.name = "remote-write-ca-file",
     .kind = OPTION_PATH,
     .placeholder = "FILE",
     .help = "Trust this certificate authority for that server"},
    {.name = "remote-write-header",
     .kind = OPTION_TEXT,
     .placeholder = "HEADER",
     .help = "Send that server this HTTP header, such as 'X-Scope-OrgID: team'",
     .repeats = true,
     .takes_pairs = true},
    {.name = "remote-write-queue",
     .kind = OPTION_SIZE,
     .placeholder = "SIZE",
     .help = "Queue this much data on disk while the endpoint is down, then drop the oldest",
     .fallback = "1G"},
    {.name = "external-label",
     .kind = OPTION_TEXT,
     .placeholder = "NAME=VALUE",
     .help = "Add this label to every series sent by remote write",
     .repeats = true,
     .takes_pairs = true},
    {.name = "sigv4-region",
     .kind = OPTION_TEXT,
     .placeholder = "REGION",
     .help = "Sign queries and remote writes for Amazon Managed Prometheus"},
    {0}};

/* Some of a page's requests are one file, named by its number, its samples and its size. */
typedef struct queued {
    struct queued *next;
    long number, samples, bytes;
    char *unwritten; /* its contents, if the disk would not take them */
} queued;

struct remote_writer {
    remote_write_config config;
    arena memory;
    http_client *http;
    remote server;
    string_array labels;
    struct event *sampler, *sender;
    page_reader page;
    buffer file;
    double page_began_at; /* on the steady clock */
    bool is_in_page;
    queued *first, *last;
    span unsent; /* of `file`, which is the first's */
    bool is_sending;
    double most_bytes, queued_bytes, retry_seconds, sent_samples, dropped_samples, unwritten_bytes;
    error failure; /* of the last request */
};

static const char *path_of(arena *a, const remote_writer *r, const queued *q) {
    return arena_format(a, "%s/%ld-%ld-%ld", r->config.folder, q->number, q->samples, q->bytes);
}

static void enqueue(remote_writer *r, queued added) {
    queued *q = memcpy(memory_new(sizeof *q), &added, sizeof added);
    *(r->first ? &r->last->next : &r->first) = q;
    r->last = q;
    r->queued_bytes += (double)q->bytes;
}

static void dequeue(remote_writer *r, queued *before) {
    AUTO_ARENA arena a = {0};
    queued **link = before ? &before->next : &r->first, *q = *link;
    unlink(path_of(&a, r, q));
    *link = q->next;
    r->last = r->last == q ? before : r->last;
    r->queued_bytes -= (double)q->bytes;
    r->unwritten_bytes -= q->unwritten ? (double)q->bytes : 0;
    free(q->unwritten);
    free(q);
}

static void on_answer(void *context, const http_answer *answer) {
    remote_writer *r = context;
    long status = answer->result.status;
    bool again = answer->failure && !(status >= 400 && status < 500 && status != 429);
    AUTO_ARENA arena a = {0};
    if (answer->failure && (again ? r->retry_seconds == 0 : r->dropped_samples == 0))
        log_line("remote write to %s: %s (%.*s); %s", url_shown(&a, r->server.url, true), answer->failure,
                 SPAN_SHOWN(span_trim(answer->body)),
                 again ? "it is queued and tried again"
                       : "those samples are dropped; check the URL and the credentials");
    r->retry_seconds = again ? fmin(LONGEST_RETRY_SECONDS, fmax(0.1, 2 * r->retry_seconds)) : 0;
    if (!again) {
        *(answer->failure ? &r->dropped_samples : &r->sent_samples) += (double)varint_take(&r->unsent);
        varint_take_bytes(&r->unsent);
    }
    if (!r->unsent.size)
        dequeue(r, NULL);
    error_write(&r->failure, "%s", text_or(answer->failure, ""));
    clock_arm(r->sender, fmax(r->retry_seconds, again ? answer->result.retry_after_seconds : 0));
}

static bool load_first(remote_writer *r) {
    AUTO_ARENA arena a = {0};
    if (r->first->unwritten) {
        r->unsent = (span){r->first->unwritten, (size_t)r->first->bytes};
        return true;
    }
    FILE *file = fopen(path_of(&a, r, r->first), "re");
    size_t size = (size_t)r->first->bytes;
    r->file.size = 0;
    bool whole = file && size && fread(buffer_reserve(&r->file, size), size, 1, file) == 1;
    r->unsent = (span){r->file.data, whole ? size : 0};
    if (file)
        fclose(file);
    return whole;
}

/* One request at a time, which keeps each series in order. */
static void on_send(evutil_socket_t fd, short what, void *context) {
    remote_writer *r = context;
    while (r->first && !r->unsent.size && !load_first(r)) {
        r->dropped_samples += (double)r->first->samples;
        dequeue(r, NULL);
    }
    r->is_sending = r->first;
    span request = r->unsent;
    varint_take(&request);
    if (r->is_sending)
        remote_post(&r->server, varint_take_bytes(&request), on_answer, r);
}

static void queue_requests(remote_writer *r) {
    AUTO_ARENA arena a = {0};
    encoder *e = &r->page.encoder;
    AUTO_BUFFER buffer requests = e->requests;
    queued q = {.number = r->first ? r->last->number + 1 : 1,
                .samples = (long)e->samples,
                .bytes = (long)requests.size};
    e->requests = (buffer){0};
    e->samples = 0;
    if (access(r->config.folder, F_OK) != 0) /* the disk was full at the start */
        folder_make(r->config.folder, 0700);
    FILE *file = fopen(path_of(&a, r, &q), "we");
    bool written = file && fwrite(buffer_text(&requests), requests.size, 1, file) == 1;
    if ((file && fclose(file) != 0) || !written) {
        unlink(path_of(&a, r, &q));
        q.unwritten = requests.data;
        requests = (buffer){0};
        r->unwritten_bytes += q.unwritten ? (double)q.bytes : 0;
    }
    enqueue(r, q);
    /* The first may be under way, and the last is the present. */
    while (r->queued_bytes > r->most_bytes && r->first->next && r->first->next != r->last) {
        r->dropped_samples += (double)r->first->next->samples;
        dequeue(r, r->first);
    }
    for (queued *before = r->first;
         r->unwritten_bytes > MOST_UNWRITTEN_BYTES && before->next && before->next != r->last;)
        if (before->next->unwritten) {
            r->dropped_samples += (double)before->next->samples;
            dequeue(r, before);
        } else {
            before = before->next;
        }
    if (!r->is_sending)
        on_send(-1, 0, r);
}

static bool begin_page(remote_writer *r, moment now) {
    int64_t milliseconds = (int64_t)(now.at * 1000), last = r->page.encoder.milliseconds;
    r->page_began_at = now.steady;
    /* A receiver refuses what goes back in time, but after a long step it must be told all the same. */
    if (milliseconds <= last && last - milliseconds < SMALL_STEP_MILLISECONDS)
        return false;
    r->page.encoder.milliseconds = milliseconds;
    r->config.begin_page(r->config.context, &r->page.piece, &r->page.rest);
    return true;
}

static void on_sample(evutil_socket_t fd, short what, void *context) {
    remote_writer *r = context;
    moment now = clock_now();
    r->is_in_page = r->is_in_page || begin_page(r, now);
    while (r->is_in_page && clock_now().steady - now.steady < TURN_SECONDS) {
        r->is_in_page = page_reader_step(&r->page);
        if (r->page.encoder.requests.size > (r->is_in_page ? FILE_BYTES : 0))
            queue_requests(r);
    }
    clock_arm(r->sampler, r->is_in_page ? TURN_SECONDS / 2
                                        : fmax(TURN_SECONDS, r->page_began_at + r->config.interval_seconds -
                                                                 clock_now().steady));
}

static bool read_labels(remote_writer *r, const settings *s, error *err) {
    for (const setting *given = NULL; (given = settings_next(s, "external-label", given));) {
        span value = span_of(given->text), name;
        span_next(&value, '=', &name);
        if (!span_only(name, LETTERS DIGITS "_") || strchr(DIGITS, name.at[0]) || !value.size) {
            error_write(err, "'%s' is not a label; write NAME=VALUE, with letters, digits and _ in the name",
                        given->text);
            if (!settings_note(s, given, err))
                return false;
        }
        ARRAY_ADD(&r->memory, r->labels, arena_copy(&r->memory, name));
        ARRAY_ADD(&r->memory, r->labels, arena_text(&r->memory, value));
    }
    const char *const usual[] = {
        "job", "gpusight", "instance", r->config.instance, "shard", settings_text(s, "shard")};
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        ARRAY_ADD(&r->memory, r->labels, arena_string(&r->memory, usual[i]));
    return true;
}

static bool open_queue(remote_writer *r, error *err) {
    AUTO_ARENA arena a = {0};
    if ((!folder_make(r->config.folder, 0700) && errno != ENOSPC && errno != EDQUOT) ||
        (access(r->config.folder, W_OK) != 0 && errno != ENOENT))
        return error_set(
            err, "cannot keep remote write's queue in %s: %s; give --data a folder that you may write to",
            r->config.folder, strerror(errno));
    string_array names = sysfile_list(&a, "%s", r->config.folder);
    EACH(name, names) {
        queued q = {0};
        span rest = span_of(*name), number, samples;
        if (span_next(&rest, '-', &number) && span_next(&rest, '-', &samples) &&
            span_integer(number, &q.number) && span_integer(samples, &q.samples) &&
            span_integer(rest, &q.bytes) && q.bytes < 1L << 32)
            enqueue(r, q);
    }
    return true;
}

static bool read_settings(remote_writer *r, const settings *s, error *err) {
    static const char *const headers[] = {"Content-Type: application/x-protobuf", "Content-Encoding: snappy",
                                          "X-Prometheus-Remote-Write-Version: 0.1.0", NULL};
    return remote_open(&r->server, r->http, s, "remote-write", "", headers, err) && read_labels(r, s, err);
}

bool remote_writer_check(const settings *s, error *err) {
    remote_writer tried = {0};
    bool is_good = !settings_text(s, "remote-write") || read_settings(&tried, s, err);
    remote_close(&tried.server);
    arena_free(&tried.memory);
    return is_good;
}

bool remote_writer_start(struct event_base *loop, const settings *s, remote_write_config config,
                         remote_writer **made, error *err) {
    if (!settings_text(s, "remote-write"))
        return true;
    remote_writer *r = *made = memory_new(sizeof *r);
    config.interval_seconds = settings_text(s, "remote-write-interval")
                                  ? fmax(0.05, settings_number(s, "remote-write-interval"))
                                  : config.interval_seconds;
    *r = (remote_writer){.config = config,
                         .http = http_client_new(loop),
                         .sampler = memory_checked(evtimer_new(loop, on_sample, r)),
                         .sender = memory_checked(evtimer_new(loop, on_send, r)),
                         .most_bytes = settings_number(s, "remote-write-queue")};
    clock_arm(r->sampler, fmin(config.interval_seconds, 5));
    if (!read_settings(r, s, err) || !open_queue(r, err))
        return false;
    r->server.usual.timeout_seconds = 30;
    r->page = (page_reader){.gone = gone_new(config.folder), .encoder = {.extra = r->labels}};
    return true;
}

void remote_writer_write_metrics(const remote_writer *r, metric_writer *w) {
    if (!r)
        return;
    metric_family(w, "gpusight_remote_write_sent_samples_total", "counter", "Samples that the receiver took");
    metric_sample(w, known(r->sent_samples));
    metric_family(w, "gpusight_remote_write_dropped_samples_total", "counter",
                  "Samples that it refused, or that the queue had no room for");
    metric_sample(w, known(r->dropped_samples));
    metric_family(w, "gpusight_remote_write_up", "gauge", "1 unless the last request failed");
    metric_sample(w, known(!r->failure.message[0]));
    metric_family(w, "gpusight_remote_write_queue_bytes", "gauge", "What waits to be sent");
    metric_sample(w, known(r->queued_bytes));
}

void remote_writer_add_trouble(const remote_writer *r, trouble_list *list) {
    AUTO_ARENA arena a = {0};
    if (r && r->failure.message[0])
        trouble_add(list, (hub_trouble){.name = "remote-write",
                                        .summary = arena_format(&a, "remote write to %s keeps failing (%s)",
                                                                url_shown(&a, r->server.url, false),
                                                                r->failure.message),
                                        .action = "Check the receiver, its URL and the credentials.",
                                        .severity = SEVERITY_WARNING});
}

void remote_writer_stop(remote_writer *r) {
    if (!r)
        return;
    for (queued *next; r->first; r->first = next) {
        next = r->first->next;
        free(r->first->unwritten);
        free(r->first);
    }
    remote_close(&r->server);
    http_client_free(r->http);
    event_free(r->sampler);
    event_free(r->sender);
    page_reader_free(&r->page);
    buffer_free(&r->file);
    arena_free(&r->memory);
    free(r);
}
