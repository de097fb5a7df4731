#include "export/remote_write/encode.h"

#include <snappy-c.h>

#include "base/map.h"
#include "base/varint.h"
#include "source/scrape/exposition.h"
#include "write.pb-c.h"

/* Well within Amazon Managed Prometheus's 1 MB. */
#define SERIES_A_REQUEST 1000
#define STALE_MARKER 0x7ff0000000000002ULL

typedef struct {
    string_array extra;
    int64_t milliseconds;
    buffer *out;
    arena memory; /* of one request */
    Prompb__Series *series[SERIES_A_REQUEST];
    size_t count, total;
} encoder;

static void flush(encoder *e) {
    Prompb__Request request = PROMPB__REQUEST__INIT;
    request.n_series = e->count;
    request.series = e->series;
    size_t size = prompb__request__get_packed_size(&request),
           packed_size = snappy_max_compressed_length(size);
    char *plain = arena_alloc(&e->memory, size), *packed = arena_alloc(&e->memory, packed_size);
    prompb__request__pack(&request, (uint8_t *)plain);
    if (e->count && snappy_compress(plain, size, packed, &packed_size) == SNAPPY_OK) {
        varint_put(e->out, (int64_t)e->count);
        varint_put_bytes(e->out, (span){packed, packed_size});
    }
    e->total += e->count;
    e->count = 0;
    arena_free(&e->memory);
}

/* In order of name, with none twice and none empty. */
static void add_label(arena *a, Prompb__Series *series, const char *name, const char *value) {
    size_t place = 0;
    while (place < series->n_labels && strcmp(series->labels[place]->name, name) < 0)
        place++;
    if (!value || (place < series->n_labels && strcmp(series->labels[place]->name, name) == 0))
        return;
    memmove(series->labels + place + 1, series->labels + place,
            (series->n_labels++ - place) * sizeof *series->labels);
    series->labels[place] = ARENA_NEW(a, Prompb__Label);
    *series->labels[place] =
        (Prompb__Label){PROTOBUF_C_MESSAGE_INIT(&prompb__label__descriptor), (char *)name, (char *)value};
}

static void add_series(encoder *e, const sample_line *line, bool is_stale) {
    arena *a = &e->memory;
    label_set labels;
    Prompb__Sample *sample = ARENA_NEW(a, Prompb__Sample), **samples = ARENA_NEW(a, Prompb__Sample *);
    *sample = (Prompb__Sample){PROTOBUF_C_MESSAGE_INIT(&prompb__sample__descriptor), 0, e->milliseconds};
    *samples = sample;
    if (!exposition_labels(line->labels, &labels) || !span_number(line->value, &sample->value))
        return;
    if (is_stale)
        memcpy(&sample->value, &(uint64_t){STALE_MARKER}, sizeof sample->value);
    Prompb__Series *series = e->series[e->count++] = ARENA_NEW(a, Prompb__Series);
    *series =
        (Prompb__Series){PROTOBUF_C_MESSAGE_INIT(&prompb__series__descriptor), 0,
                         arena_alloc(a, (labels.count + e->extra.count + 1) * sizeof(void *)), 1, samples};
    add_label(a, series, "__name__", arena_copy(a, line->name));
    for (size_t i = 0; i < labels.count; i++)
        add_label(a, series, arena_copy(a, labels.items[i].name), exposition_text(a, labels.items[i].value));
    for (size_t i = 0; i + 1 < e->extra.count; i += 2)
        add_label(a, series, e->extra.items[i], e->extra.items[i + 1]);
    if (e->count == SERIES_A_REQUEST)
        flush(e);
}

size_t encode_requests(span page, span earlier, string_array extra, int64_t milliseconds, buffer *out) {
    encoder e = {extra, milliseconds, out};
    AUTO_MAP map sent = {0};
    for (int is_stale = 0; is_stale < 2; is_stale++)
        for (span rest = is_stale ? earlier : page, text; span_next(&rest, '\n', &text);) {
            sample_line line;
            if (!exposition_split(text, &line) || !line.name.size)
                continue;
            span identity = {line.name.at, (size_t)(line.value.at - line.name.at)};
            if (!map_get(&sent, identity))
                add_series(&e, &line, is_stale);
            map_put(&sent, identity, &e);
        }
    flush(&e);
    return e.total;
}
