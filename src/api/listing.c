#include "api/listing.h"

#include <math.h>
#include <stdlib.h>

#include "base/settings.h"
#include "base/spreadsheet.h"
#include "base/text.h"

#define DEFAULT_LIMIT 1000

/* An item passes if it has any of the values. */
typedef struct {
    const column *column;
    ARRAY(cell) values;
    bool is_least; /* the value is a least, not a match */
    bool takes_all;
} filter;

typedef struct {
    int64_t key;
    const char *text;
    maybe number;
    size_t position;
} row;

struct listing {
    request *request;
    arena *memory;
    ARRAY(row) rows;
    column_list columns, shown;
    ARRAY(filter) filters;
    const column *sort;
    bool descending;
    const char *search;
    long limit, offset;
    bool as_csv;
};

static bool find_column(const listing *l, span name, const column **found, error *err) {
    suggestion near = {name};
    EACH(c, l->columns) {
        span singular = span_of(c->name); /* so that ?node= works on a list of nodes */
        if (span_is(name, c->name) ||
            (c->kind == COLUMN_TEXTS && span_drop_suffix(&singular, "s") && span_equal(name, singular))) {
            *found = c;
            return true;
        }
        text_suggest(&near, c->name);
    }
    static const char *const keywords[] = {"limit", "offset", "sort", "fields", "format"};
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        text_suggest(&near, keywords[i]);
    if (near.nearest)
        return error_set(err, "no field is named '%.*s'; did you mean '%s'?", SPAN_SHOWN(name), near.nearest);
    return error_set(err, "no field is named '%.*s'; use one that the items have", SPAN_SHOWN(name));
}

static bool parse_choice(const column *c, const char *text, cell *value, error *err) {
    AUTO_BUFFER buffer all = {0};
    for (size_t i = 0; i < c->index; i++) {
        if (!c->choices[i])
            continue;
        value->text = span_is_caseless(span_trim(span_of(text)), c->choices[i]) ? c->choices[i] : value->text;
        buffer_format(&all, "%s%s", !all.size ? "" : i + 1 < c->index ? ", " : " or ", c->choices[i]);
    }
    value->text =
        text_equal(c->name, "state") && span_is_caseless(span_of(text), "all") ? "all" : value->text;
    return value->text || error_set(err, "%s is %s, not '%.60s'", c->name, buffer_text(&all), text);
}

/* As it is shown, so that a number that is copied from a reply finds its item. */
static cell shown_cell(const column *c, const void *item) {
    cell own = column_cell(c, item);
    char digits[32];
    if (own.number.value != floor(own.number.value) &&
        snprintf(digits, sizeof digits, "%.15g", own.number.value) > 0)
        own.number.value = strtod(digits, NULL);
    return own;
}

/* An empty value asks for the items where the field is null. */
static bool parse_cell(const column *c, const char *text, cell *value, error *err) {
    bool on = false;
    if (c->choices && *text)
        return parse_choice(c, text, value, err);
    if (column_is_text(c) || c->kind == COLUMN_TEXTS) {
        value->text = *text ? text : NULL;
    } else if (c->kind == COLUMN_FLAG) {
        if (!settings_parse_switch(text, &on))
            return error_set(err, "%s is true or false, not '%s'", c->name, text);
        value->number = known(on);
    } else if (*text && !(value->number.known = span_number(span_of(text), &value->number.value))) {
        return error_set(err, "%s is a number, not '%s'", c->name, text);
    }
    return true;
}

static bool add_filter(listing *l, const parameter *p, error *err) {
    const column *c = NULL;
    cell value = {0};
    span name = span_of(p->name);
    bool is_least = span_drop_suffix(&name, ".min");
    if (!find_column(l, name, &c, err) || !parse_cell(c, p->value, &value, err))
        return false;
    filter *found = NULL;
    EACH(f, l->filters)
        found = f->column == c && f->is_least == is_least ? f : found;
    found = found ? found : ARRAY_PUSH(l->memory, l->filters);
    found->column = c;
    found->is_least = is_least;
    found->takes_all |= text_equal(c->name, "state") && text_equal(value.text, "all");
    ARRAY_ADD(l->memory, found->values, value);
    return true;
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
        l->search = value.size ? p->value : NULL;
        return true;
    }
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

static bool passes(const filter *f, const void *item) {
    cell own = shown_cell(f->column, item);
    if (f->takes_all)
        return true;
    EACH(wanted, f->values)
        if (f->is_least && own.number.known && own.number.value >= wanted->number.value)
            return true;
    if (f->is_least)
        return false;
    EACH(wanted, f->values) {
        EACH(text, own.texts)
            if (text_equal(*text, wanted->text))
                return true;
        if (!own.texts.count && text_equal(own.text, wanted->text) && maybe_equal(own.number, wanted->number))
            return true;
    }
    return false;
}

static bool mentions(const listing *l, const void *item) {
    EACH(c, l->columns) {
        cell own = (column_is_text(c) || c->kind == COLUMN_TEXTS) && !text_equal(c->name, "unchecked")
                       ? column_cell(c, item)
                       : (cell){0};
        EACH(text, own.texts)
            if (strcasestr(*text, l->search))
                return true;
        if (own.text && strcasestr(own.text, l->search) &&
            (!span_ends(span_of(c->name), "uuid") || strlen(l->search) > 7))
            return true;
    }
    return false;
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
    *l = (listing){r, &r->memory, .columns = columns, .limit = DEFAULT_LIMIT};
    EACH(p, r->parameters)
        if (!read_parameter(l, p, err))
            return NULL;
    return l;
}

const char *listing_required(const listing *l, const char *field) {
    EACH(f, l->filters)
        if (text_equal(f->column->name, field) && f->values.count == 1 && !f->is_least)
            return f->values.items[0].text;
    return NULL;
}

bool listing_reads(const listing *l, size_t offset, size_t size) {
    bool reads = l->sort && l->sort->offset - offset < size;
    EACH(f, l->filters)
        reads |= f->column->offset - offset < size;
    return reads;
}

void listing_offer(listing *l, const void *item, int64_t key) {
    EACH(f, l->filters)
        if (!passes(f, item))
            return;
    if (l->search && !mentions(l, item))
        return;
    cell order = l->sort ? shown_cell(l->sort, item) : (cell){0};
    ARRAY_ADD(l->memory, l->rows,
              ((row){key, arena_string(l->memory, order.texts.count ? order.texts.items[0] : order.text),
                     order.number, l->rows.count}));
}

int listing_finish(listing *l, item_fetcher *fetch, void *context, const json_t *more) {
    const request *r = l->request;
    column_list shown = l->shown.count ? l->shown : l->columns;
    string_array names = columns_names(l->memory, shown);
    size_t written = 0;
    if (l->sort && l->rows.count)
        qsort_r(l->rows.items, l->rows.count, sizeof(row), compare_rows, l);
    l->as_csv ? spreadsheet_add_header(names, QUOTE_ALL_TEXT, r->out)
              : buffer_add_text(r->out, "{\"items\":[");
    for (size_t i = (size_t)l->offset; i < l->rows.count && written < (size_t)l->limit; i++) {
        AUTO_ARENA arena a = {0};
        const void *item = fetch(context, &a, l->rows.items[i].key);
        if (!item)
            break; /* the store has failed, and the request says so */
        AUTO_JSON json_t *object = columns_to_json(shown, item);
        buffer_add_text(r->out, written++ && !l->as_csv ? "," : "");
        l->as_csv ? spreadsheet_add_row(names, object, QUOTE_ALL_TEXT, r->out)
                  : json_write(r->out, object, JSON_COMPACT);
    }
    if (l->as_csv) {
        r->exchange->type = "text/csv; charset=utf-8";
        return 200;
    }
    buffer_format(r->out, "],\"total\":%zu%s", l->rows.count, more ? "," : "");
    if (more)
        json_write(r->out, more, JSON_COMPACT | JSON_EMBED);
    return request_end_reply(r);
}

static const void *item_at(void *items, arena *memory, int64_t key) {
    return ((const item_list *)items)->items[key];
}

int listing_answer(request *r, column_list columns, item_list items, const json_t *more) {
    error err;
    listing *l = listing_open(r, columns, &err);
    if (!l)
        return request_refuse(r, &err);
    for (size_t i = 0; i < items.count; i++)
        listing_offer(l, items.items[i], (int64_t)i);
    return listing_finish(l, item_at, &items, more);
}
