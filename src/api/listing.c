#include "api/listing.h"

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
} filter;

typedef struct {
    const void *item;
    const char *text;
    maybe number;
    size_t position;
} row;

typedef struct {
    arena memory;
    column_list columns, shown;
    ARRAY(filter) filters;
    const column *sort;
    bool descending;
    const char *search;
    long limit, offset;
    bool as_csv;
} listing;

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

/* An empty value asks for the items where the field is null. */
static bool parse_cell(const column *c, const char *text, cell *value, error *err) {
    bool on = false;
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
    found = found ? found : ARRAY_PUSH(&l->memory, l->filters);
    found->column = c;
    found->is_least = is_least;
    ARRAY_ADD(&l->memory, found->values, value);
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
        ARRAY_ADD(&l->memory, l->shown, *c);
    }
    return true;
}

static bool passes(const filter *f, const void *item) {
    cell own = column_cell(f->column, item);
    if (f->is_least)
        return own.number.known && own.number.value >= f->values.items[0].number.value;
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

static size_t choose_rows(listing *l, item_list items, row rows[]) {
    size_t total = 0;
    for (size_t i = 0; i < items.count; i++) {
        bool wanted = true;
        EACH(f, l->filters)
            wanted = wanted && passes(f, items.items[i]);
        cell key = l->sort ? column_cell(l->sort, items.items[i]) : (cell){0};
        if (wanted && (!l->search || mentions(l, items.items[i])))
            rows[total++] =
                (row){items.items[i], key.texts.count ? key.texts.items[0] : key.text, key.number, i};
    }
    if (l->sort)
        qsort_r(rows, total, sizeof *rows, compare_rows, l);
    return total;
}

static int write_page(listing *l, const request *r, const row rows[], size_t total, const json_t *more) {
    column_list shown = l->shown.count ? l->shown : l->columns;
    string_array names = columns_names(&l->memory, shown);
    l->as_csv ? spreadsheet_add_header(names, QUOTE_ALL_TEXT, r->out)
              : buffer_add_text(r->out, "{\"items\":[");
    for (size_t i = (size_t)l->offset; i < total && i - (size_t)l->offset < (size_t)l->limit; i++) {
        AUTO_JSON json_t *object = columns_to_json(shown, rows[i].item);
        buffer_add_text(r->out, i > (size_t)l->offset && !l->as_csv ? "," : "");
        l->as_csv ? spreadsheet_add_row(names, object, QUOTE_ALL_TEXT, r->out)
                  : json_write(r->out, object, JSON_COMPACT);
    }
    if (l->as_csv) {
        r->exchange->type = "text/csv; charset=utf-8";
        return 200;
    }
    buffer_format(r->out, "],\"total\":%zu%s", total, more ? "," : "");
    if (more)
        json_write(r->out, more, JSON_COMPACT | JSON_EMBED);
    return request_end_reply(r);
}

int listing_answer(const request *r, column_list columns, item_list items, const json_t *more) {
    listing l = {.columns = columns, .limit = DEFAULT_LIMIT};
    AUTO_FREE row *rows = memory_new(items.count * sizeof *rows);
    bool valid = true;
    error err;
    EACH(p, r->parameters)
        valid = valid && read_parameter(&l, p, &err);
    int status =
        valid ? write_page(&l, r, rows, choose_rows(&l, items, rows), more) : request_refuse(r, &err);
    arena_free(&l.memory);
    return status;
}
