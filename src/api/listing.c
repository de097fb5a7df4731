#include "api/listing.h"

#include <stdlib.h>

#include "api/filter.h"
#include "base/spreadsheet.h"
#include "base/text.h"
#include "model/item_writer.h"
#include "model/sheet.h"

#define DEFAULT_LIMIT 1000
#define NO_LIMIT 1000000000
#define SPARE_ROWS 256

typedef struct {
    int64_t key;
    const char *text;
    maybe number;
    size_t position;
} row;

typedef struct {
    const char *value;
    size_t count;
} value_count;

struct listing {
    request *request;
    arena *memory;
    ARRAY(row) rows; /* those that may yet be on the page, or before it */
    arena row_texts;
    size_t total, sorted_count; /* the second, of the first rows */
    column_list columns, shown;
    filter_list filters;
    const column *sort;
    bool descending;
    typed_text mention; /* its text is NULL unless one is asked for */
    const name_search *search;
    const column *counted; /* its values are listed, in place of the items */
    map counts_by_value;
    ARRAY(value_count *) counts;
    long limit, offset;
    bool as_csv, has_late_rows;
    size_t plain_count; /* in place of `rows`, where each item's key is its place */
};

static bool find_column(const listing *l, span name, const column **found, error *err) {
    suggestion near = {.typed = name};
    EACH(c, l->columns) {
        span singular = span_of(c->name); /* so that ?node= works on a list of nodes */
        if (span_is(name, c->name) ||
            (c->kind == COLUMN_TEXTS && span_drop_suffix(&singular, "s") && span_equal(name, singular))) {
            *found = c;
            return true;
        }
        text_suggest(&near, c->name);
    }
    static const char *const keywords[] = {"limit", "offset", "sort", "fields", "format", "search", "values"};
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        text_suggest(&near, keywords[i]);
    if (near.nearest)
        return error_set(err, "no field is named '%.*s'; did you mean '%s'?", SPAN_SHOWN(name), near.nearest);
    return error_set(err, "no field is named '%.*s'; use one that the items have", SPAN_SHOWN(name));
}

static bool add_filter(listing *l, const parameter *p, error *err) {
    const column *c = NULL;
    span name = span_of(p->name);
    match_kind match = filter_take_match(&name);
    return find_column(l, name, &c, err) && filter_add(l->memory, &l->filters, c, match, p->value, err);
}

static bool read_parameter(listing *l, const parameter *p, error *err) {
    span value = span_of(p->value);
    if (text_equal(p->name, "limit") || text_equal(p->name, "offset"))
        return span_integer(value, text_equal(p->name, "limit") ? &l->limit : &l->offset) ||
               error_set(err, "%s is a whole number from 0 up, not '%s'", p->name, p->value);
    if (text_equal(p->name, "sort")) {
        l->descending = span_drop_prefix(&value, "-");
        return find_column(l, value, &l->sort, err);
    }
    if (text_equal(p->name, "format")) {
        l->as_csv = span_is_caseless(value, "csv");
        return l->as_csv || span_is_caseless(value, "json") ||
               error_set(err, "format is json or csv, not '%s'", p->value);
    }
    if (text_equal(p->name, "q")) {
        l->mention = span_trim(value).size ? filter_read_typed(l->memory, p->value) : (typed_text){0};
        return true;
    }
    if (text_equal(p->name, "search")) {
        l->search = span_trim(value).size ? filter_open_search(l->memory, l->columns, p->value) : NULL;
        return true;
    }
    if (text_equal(p->name, "values"))
        return find_column(l, value, &l->counted, err) && l->counted &&
               (column_is_text(l->counted) || l->counted->kind == COLUMN_TEXTS ||
                error_set(err, "values takes a field of text, which %s is not", l->counted->name));
    if (!text_equal(p->name, "fields"))
        return add_filter(l, p, err);
    for (span name; span_next(&value, ',', &name) && l->shown.count < l->columns.count;) {
        const column *c = NULL;
        if (!find_column(l, name, &c, err))
            return false;
        ARRAY_ADD(l->memory, l->shown, *c);
    }
    return true;
}

static int compare_rows(const void *a, const void *b, void *context) {
    const row *first = a, *second = b;
    int order = text_compare(first->text, second->text);
    order = order ? order : maybe_compare(first->number, second->number);
    /* What is unknown comes last in either direction. */
    bool both_known = (first->text && second->text) || (first->number.known && second->number.known);
    if (both_known && ((const listing *)context)->descending)
        order = -order;
    return order ? order : (first->position > second->position) - (first->position < second->position);
}

listing *listing_open(request *r, column_list columns, error *err) {
    listing *l = ARENA_NEW(&r->memory, listing);
    *l = (listing){.request = r, .memory = &r->memory, .columns = columns, .limit = DEFAULT_LIMIT};
    bool is_paged = false;
    EACH(p, r->parameters) {
        if (!read_parameter(l, p, err))
            return NULL;
        is_paged |= text_equal(p->name, "limit") || text_equal(p->name, "offset");
    }
    /* A CSV has no total to show that it was cut. */
    if (l->as_csv && !is_paged)
        l->limit = NO_LIMIT;
    return l;
}

const char *listing_required(const listing *l, const char *field) {
    EACH(f, l->filters)
        if (text_equal(f->column->name, field) && f->values.count == 1 && f->match == MATCH_EXACTLY &&
            column_is_shown(f->column, l->request->viewer))
            return f->values.items[0].value.text;
    return NULL;
}

const char *listing_search(const listing *l) {
    return l->search ? l->search->own_part : NULL;
}

bool listing_reads(const listing *l, bool (*is_such)(const column *c)) {
    EACH(f, l->filters)
        if (is_such(f->column))
            return true;
    return l->sort && is_such(l->sort);
}

size_t listing_page_end(const listing *l, const char *const fields[], const char *falling_field) {
    size_t required = 0;
    for (const char *const *field = fields; *field; field++)
        required += listing_required(l, *field) != NULL;
    bool is_in_order = !l->sort || (l->descending && !l->search && text_equal(l->sort->name, falling_field));
    bool is_narrower = l->search && l->search->is_narrower;
    return required == l->filters.count && is_in_order && !is_narrower && !l->mention.text && !l->counted
               ? (size_t)l->offset + (size_t)l->limit + 1
               : 0;
}

void listing_count_more(listing *l, size_t count) {
    l->total += count;
}

static void drop_rows_past(listing *l, size_t page_end) {
    arena texts = {0};
    qsort_r(l->rows.items, l->rows.count, sizeof(row), compare_rows, l);
    l->rows.count = l->sorted_count = page_end;
    EACH(kept, l->rows)
        kept->text = arena_string(&texts, kept->text);
    arena_free(&l->row_texts);
    l->row_texts = texts;
}

static void add_row(listing *l, row added, size_t position, int64_t key) {
    size_t page_end = (size_t)l->offset + (size_t)l->limit;
    added.position = position;
    added.key = key;
    if (!page_end || (l->sorted_count && compare_rows(&added, &l->rows.items[l->sorted_count - 1], l) > 0))
        return;
    added.text = arena_string(&l->row_texts, added.text);
    ARRAY_ADD(l->memory, l->rows, added);
    if (l->rows.count > 2 * page_end + SPARE_ROWS)
        drop_rows_past(l, page_end);
}

static void count_value(listing *l, const char *value, size_t count) {
    value_count *counted = map_get(&l->counts_by_value, span_of(value));
    if (!counted) {
        counted = ARENA_NEW(l->memory, value_count);
        counted->value = arena_string(l->memory, value);
        map_put(&l->counts_by_value, span_of(counted->value), counted);
        ARRAY_ADD(l->memory, l->counts, counted);
    }
    counted->count += count;
}

const char *listing_field_counted_in_all(const listing *l) {
    bool wants_all = !l->filters.count && !l->search && !l->mention.text && !l->request->viewer;
    return l->counted && wants_all ? l->counted->name : NULL;
}

void listing_count_value(listing *l, const char *value) {
    count_value(l, value, 1);
}

static maybe distance_of(const listing *l, const viewed_item *viewed) {
    return l->search ? filter_distance(l->search, viewed) : known(0);
}

/* Unknown for an item that is not wanted. No filter, search, order or count goes by an item or a field that
 * is hidden. */
static maybe distance_if_wanted(const listing *l, const viewed_item *viewed) {
    if (!viewed->item || !columns_show_item(l->columns, viewed->item, viewed->viewer))
        return UNKNOWN;
    EACH(f, l->filters)
        if (!filter_passes(f, viewed))
            return UNKNOWN;
    return l->mention.text && !filter_mentions(l->columns, viewed, &l->mention) ? UNKNOWN
                                                                                : distance_of(l, viewed);
}

static row row_of(const listing *l, const viewed_item *viewed, maybe distance) {
    cell order = {.number = distance};
    if (l->sort)
        order = l->sort->order ? l->sort->order(viewed->item) : filter_shown_cell(l->sort, viewed);
    return (row){.text = order.texts.count ? order.texts.items[0] : order.text, .number = order.number};
}

void listing_offer(listing *l, const void *item, int64_t key) {
    AUTO_ARENA arena a = {0};
    viewed_item viewed = {.item = item, .viewer = l->request->viewer, .memory = &a};
    maybe distance = distance_if_wanted(l, &viewed);
    if (!distance.known)
        return;
    if (l->counted) {
        cell own = column_cell(l->counted, &viewed);
        EACH(text, own.texts)
            count_value(l, *text, 1);
        if (!own.texts.count)
            count_value(l, own.text, 1);
        return;
    }
    add_row(l, row_of(l, &viewed, distance), l->total++, key);
}

bool listing_counts_values(const listing *l) {
    return l->counted != NULL;
}

bool listing_wants(const listing *l, const void *item) {
    AUTO_ARENA arena a = {0};
    return distance_if_wanted(l, &(viewed_item){.item = item, .viewer = l->request->viewer, .memory = &a})
        .known;
}

size_t listing_keep_position(listing *l) {
    return l->total++;
}

void listing_put_at(listing *l, size_t position, const void *item, int64_t key) {
    AUTO_ARENA arena a = {0};
    viewed_item viewed = {.item = item, .viewer = l->request->viewer, .memory = &a};
    l->has_late_rows = true;
    add_row(l, row_of(l, &viewed, distance_of(l, &viewed)), position, key);
}

static int write_page(listing *l, item_fetcher *fetch, void *context, const json_t *more) {
    const request *r = l->request;
    column_list shown = l->shown.count ? l->shown : l->columns;
    string_array names = l->shown.count ? columns_names(l->memory, shown) : sheet_fields(l->memory, shown);
    const char *currency = text_or(json_get_text(more, "currency"), r->prices->currency);
    size_t written = 0, listed = l->rows.count + l->plain_count;
    arena_absorb(l->memory, &l->row_texts);
    if ((l->sort || l->search || l->has_late_rows) && l->rows.count)
        qsort_r(l->rows.items, l->rows.count, sizeof(row), compare_rows, l);
    if (l->as_csv)
        spreadsheet_add_header(names, r->out);
    else
        buffer_add_text(r->out, "{\"items\":[");
    AUTO(item_writer_free) item_writer *writer = item_writer_new(shown, r->viewer, r->out);
    for (size_t i = (size_t)l->offset; i < listed && written < (size_t)l->limit; i++) {
        AUTO_ARENA arena a = {0};
        const void *item = fetch(context, &a, l->plain_count ? (int64_t)i : l->rows.items[i].key);
        if (!item)
            break; /* the store has failed, and the request says so */
        if (l->as_csv) {
            AUTO_JSON json_t *object = columns_to_json_for(shown, item, r->viewer);
            sheet_add_row(names, object, currency, r->out);
        } else {
            buffer_add_text(r->out, written ? "," : "");
            item_writer_add(writer, item);
        }
        written++;
    }
    if (l->as_csv) {
        r->exchange->type = "text/csv; charset=utf-8";
        return 200;
    }
    buffer_format(r->out, "],\"total\":%zu", l->total);
    if (sheet_has_money(shown) && !json_object_get(more, "currency")) {
        AUTO_JSON json_t *named = JSON_OBJECT({"currency", json_from_text(currency)});
        buffer_add_char(r->out, ',');
        json_write(r->out, named, JSON_COMPACT | JSON_EMBED);
    }
    buffer_add_text(r->out, more ? "," : "");
    if (more)
        json_write(r->out, more, JSON_COMPACT | JSON_EMBED);
    return request_end_reply(r);
}

static const void *item_at(void *items, arena *memory, int64_t key) {
    return ((const item_list *)items)->items[key];
}

#define ITEM value_count
static int write_counts(listing *l) {
    static const column table[] = {TEXT("value", value), COUNT("count", count)};
    item_list items = ITEMS(l->counts);
    map_free(&l->counts_by_value);
    l->shown = columns_all_public(COLUMNS(l->memory, table));
    l->sort = l->shown.items;
    l->descending = false;
    l->total = items.count;
    for (size_t i = 0; i < items.count; i++)
        ARRAY_ADD(l->memory, l->rows,
                  ((row){.key = (int64_t)i, .text = l->counts.items[i]->value, .position = i}));
    return write_page(l, item_at, &items, NULL);
}

int listing_finish(listing *l, item_fetcher *fetch, void *context, const json_t *more) {
    return l->counted ? write_counts(l) : write_page(l, fetch, context, more);
}

/* With nothing to leave out or to put in order, only the page itself need be looked at. */
static bool is_plain(const listing *l) {
    bool hides_items = l->request->viewer && l->columns.audience_of;
    return !l->filters.count && !l->sort && !l->search && !l->mention.text && !l->counted && !hides_items;
}

static int by_key(const void *a, const void *b) {
    return COMPARE(((const row *)a)->key, ((const row *)b)->key);
}

static void offer_all(listing *l, item_source items) {
    for (int64_t key = 0; key < (int64_t)items.count; key++) {
        AUTO_ARENA arena a = {0};
        listing_offer(l, items.fetch(items.context, &a, key), key);
    }
}

shortlist listing_shortlist(request *r, column_list columns, item_source items) {
    listing *l = listing_open(r, columns, &(error){0});
    size_t page_end = l ? (size_t)l->offset + (size_t)l->limit : 0;
    if (!l || items.count <= page_end)
        return (shortlist){0};
    shortlist few = {.rest = l, .fills_page = is_plain(l)};
    if (few.fills_page) {
        l->total = items.count;
        for (size_t key = 0; key < page_end; key++)
            ARRAY_ADD(l->memory, few.keys, key);
    } else {
        offer_all(l, items);
        arena_free(&l->row_texts);
        map_free(&l->counts_by_value);
        ARRAY_SORT(l->rows, by_key);
        EACH(each, l->rows)
            ARRAY_ADD(l->memory, few.keys, (size_t)each->key);
    }
    l->total -= few.keys.count;
    return few;
}

void listing_count_rest(listing *l, const listing *rest) {
    l->total += rest->total;
    EACH(each, rest->counts)
        count_value(l, (*each)->value, (*each)->count);
}

int listing_answer_from(request *r, column_list columns, item_source items, const json_t *more) {
    error err;
    listing *l = listing_open(r, columns, &err);
    if (!l)
        return request_refuse(r, &err);
    if (is_plain(l))
        l->total = l->plain_count = items.count;
    else
        offer_all(l, items);
    return listing_finish(l, items.fetch, items.context, more);
}

int listing_answer(request *r, column_list columns, item_list items, const json_t *more) {
    item_source source = {.count = items.count, .fetch = item_at, .context = &items};
    return listing_answer_from(r, columns, source, more);
}
