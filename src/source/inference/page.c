#include "source/inference/page.h"

#include <math.h>
#include <stddef.h>
#include <stdlib.h>

#include "base/map.h"
#include "base/text.h"
#include "source/inference/series.h"
#include "source/scrape/exposition.h"

#define LARGEST_PAGE_MIB 16
#define LONGEST_LINE_KIB 64
#define MOST_SERIES 20000
#define LONGEST_NAME_BYTES 512
/* Above it a double cannot count one by one. */
#define LARGEST_COUNT 0x1p53

typedef enum { LABEL_OTHER, LABEL_MODEL, LABEL_PART, LABEL_RANK, LABEL_ROLE, LABEL_BOUND } label_use;

/* Series that differ in any other label, such as why a request ended, add up. */
static const struct {
    const char *name;
    label_use use;
} label_uses[] = {
    {"model_name", LABEL_MODEL}, {"model", LABEL_MODEL},      {"le", LABEL_BOUND},
    {"engine", LABEL_PART},      {"dp_rank", LABEL_PART},     {"version", LABEL_PART},
    {"WorkerId", LABEL_PART},    {"worker_addr", LABEL_PART}, {"tp_rank", LABEL_RANK},
    {"pp_rank", LABEL_RANK},     {"moe_ep_rank", LABEL_RANK}, {"attn_cp_rank", LABEL_RANK},
    {"pid", LABEL_RANK},         {"engine_type", LABEL_ROLE}, {"dynamo_component", LABEL_ROLE},
};

struct server_page {
    arena memory;
    buffer partial, part;
    size_t bytes;
    char skipped[96]; /* the start of the last line, up to its `{`, if that metric is not read */
    size_t skipped_size;
    server_series_list series;
    span last_model, last_part; /* as written, so that a run of series shares their text */
    const char *model_text, *part_text;
    maybe started_at;
    bool is_relayed;
    error refusal;
};

server_page *server_page_new(void) {
    return memory_new(sizeof(server_page));
}

void server_page_free(server_page *p) {
    if (!p)
        return;
    arena_free(&p->memory);
    buffer_free(&p->partial);
    buffer_free(&p->part);
    free(p);
}

static label_use use_of(span name) {
    for (size_t i = 0; i < COUNT_OF(label_uses); i++)
        if (label_uses[i].name[0] == name.at[0] && span_is(name, label_uses[i].name))
            return label_uses[i].use;
    return LABEL_OTHER;
}

static const served_metric *row_for(const server_name *name, const label_set *labels) {
    for (const served_metric *row = name->metric; text_equal(row->name, name->metric->name); row++)
        if (!row->label || span_is(exposition_find(labels, row->label), row->value))
            return row;
    return NULL;
}

static const char *text_of(server_page *p, span written, span *last, const char **text) {
    if (!span_equal(written, *last)) {
        *last = (span){.at = arena_copy(&p->memory, written), .size = written.size};
        *text = exposition_text(&p->memory, written);
    }
    return *text;
}

static bool read_labels(server_page *p, const label_set *labels, server_series *s, error *err) {
    span model = exposition_find(labels, "model_name");
    model = model.size ? model : exposition_find(labels, "model");
    buffer_truncate(&p->part, 0);
    for (const label *each = labels->items; each < labels->items + labels->count; each++) {
        label_use use = each->value.size ? use_of(each->name) : LABEL_RANK;
        if (use == LABEL_PART) {
            buffer_add_text(&p->part, p->part.size ? "/" : "");
            buffer_add(&p->part, each->value);
        }
        if (use == LABEL_ROLE && span_is(each->value, "prefill"))
            s->role = SERVER_PREFILL;
        if (use == LABEL_ROLE && span_is(each->value, "decode"))
            s->role = SERVER_DECODE;
        if (use == LABEL_OTHER)
            s->other_labels += map_hash(each->value, map_hash(each->name, 0));
    }
    if (model.size > LONGEST_NAME_BYTES || p->part.size > LONGEST_NAME_BYTES)
        return error_set(err, "the name of a model or an engine is over the limit of %d bytes; shorten it",
                         LONGEST_NAME_BYTES);
    s->model = text_of(p, model, &p->last_model, &p->model_text);
    s->part = text_of(p, buffer_span(&p->part), &p->last_part, &p->part_text);
    return true;
}

static double count_of(span text) {
    double value = 0;
    return span_number(text, &value) && value >= 0 && value <= LARGEST_COUNT ? value : NAN;
}

static void read_bound(const label_set *labels, server_series *s) {
    if (!span_number(exposition_find(labels, "le"), &s->bound) || !(s->bound >= 0)) {
        s->bound = 0;
        s->value = NAN;
    } else if (s->metric->per_second > 0) {
        s->bound /= s->metric->per_second;
    }
}

static bool read_series(server_page *p, const server_name *name, span line, error *err) {
    sample_line sample;
    label_set labels;
    if (!exposition_split(line, &sample) || !exposition_labels(sample.labels, &labels))
        return error_set(err,
                         "a line of %s is not a valid metric; check the server and any proxy in front of it",
                         name->name);
    server_series s = {.name = name, .metric = row_for(name, &labels), .value = count_of(sample.value)};
    if (!s.metric || (name->is_bare && !exposition_find(&labels, "model_name").size))
        return true;
    if (p->series.count == MOST_SERIES)
        return error_set(err, "the reply is over the limit of %d series; have the server use fewer labels",
                         MOST_SERIES);
    if (!read_labels(p, &labels, &s, err))
        return false;
    if (s.metric->figure == SERVED_FIRST_TOKEN)
        read_bound(&labels, &s);
    p->is_relayed |= name->is_relayed;
    ARRAY_ADD(&p->memory, p->series, s);
    return true;
}

static void read_start(server_page *p, span line) {
    sample_line sample;
    if (exposition_split(line, &sample) && count_of(sample.value) > 0)
        p->started_at = known(count_of(sample.value));
}

static bool check_length(size_t bytes, error *err) {
    return bytes <= LONGEST_LINE_KIB << 10 ||
           error_set(err, "a line of the reply is over the limit of %d KiB; check the port and the path",
                     LONGEST_LINE_KIB);
}

static bool read_line(server_page *p, span line, error *err) {
    if (!check_length(line.size, err))
        return false;
    /* Most of a page is the buckets of other histograms. */
    if (!line.size || line.at[0] == '#' ||
        (p->skipped_size && line.size > p->skipped_size && memcmp(line.at, p->skipped, p->skipped_size) == 0))
        return true;
    const char *brace = memchr(line.at, '{', line.size);
    span written = {.at = line.at, .size = brace ? (size_t)(brace - line.at) : line.size};
    written = span_trim(written);
    const char *blank = written.size ? memchr(written.at, ' ', written.size) : NULL;
    written.size = blank ? (size_t)(blank - written.at) : written.size;
    const server_name *name = server_names_find(written);
    if (name)
        return read_series(p, name, line, err);
    if (span_is(written, "process_start_time_seconds"))
        read_start(p, line);
    else if (brace && brace - line.at < (ptrdiff_t)sizeof p->skipped)
        memcpy(p->skipped, line.at, p->skipped_size = (size_t)(brace - line.at) + 1);
    return true;
}

bool server_page_feed(server_page *p, span piece) {
    error *err = &p->refusal;
    p->bytes += piece.size;
    if (p->bytes > (size_t)LARGEST_PAGE_MIB << 20)
        return error_set(err, "the reply is over the limit of %d MiB; have the server send fewer metrics",
                         LARGEST_PAGE_MIB);
    for (span line; buffer_next_line(&p->partial, &piece, &line); buffer_truncate(&p->partial, 0))
        if (!read_line(p, line, err))
            return false;
    return check_length(p->partial.size, err);
}

const char *server_page_advice(const server_report *report) {
    const server_engine *engine = server_engine_named(report->engine);
    return engine
               ? engine->turning_on
               : "check the path (NIM has /v1/metrics, and trtllm-serve /prometheus/metrics), and that they "
                 "are turned on (--metrics for llama.cpp, --enable-metrics for SGLang)";
}

bool server_page_finish(server_page *p, bool framed, arena *a, server_report *report, error *err) {
    if (p->refusal.message[0])
        return error_set(err, "%s", p->refusal.message);
    if (p->partial.size && !read_line(p, buffer_span(&p->partial), err))
        return false;
    if (!p->series.count)
        return error_set(err, "the reply has no metrics of an inference server; %s",
                         server_page_advice(report));
    if (p->partial.size && !framed)
        return error_set(err, "the reply was cut short; check the server's log and any proxy in between");
    server_report read = *report;
    if (!server_series_add_up(a, p->series, &read, err))
        return false;
    EACH(each, read.models)
        each->model = text_or(each->model, read.model);
    /* A relay may start again while the counters go on. */
    if (!p->is_relayed)
        read.started_at = maybe_or(p->started_at, read.started_at);
    read.is_read = true;
    *report = read;
    return true;
}

void server_page_read(span whole, arena *a, server_report *report) {
    server_page *p = server_page_new();
    error err;
    server_page_feed(p, whole);
    if (!server_page_finish(p, true, a, report, &err))
        report->error = arena_string(a, err.message);
    server_page_free(p);
}
