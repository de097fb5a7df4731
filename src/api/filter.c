#include "api/filter.h"

#include <math.h>
#include <stdlib.h>

#include "base/settings.h"
#include "base/text.h"

match_kind filter_take_match(span *name) {
    return span_drop_suffix(name, ".min")    ? MATCH_AT_LEAST
           : span_drop_suffix(name, ".like") ? MATCH_LIKE
           : span_drop_suffix(name, ".has")  ? MATCH_PART
                                             : MATCH_EXACTLY;
}

/* A quote that is not closed yet is dropped, so that a list does not empty while it is typed. */
typed_text filter_read_typed(arena *a, const char *text) {
    span rest = span_trim(span_of(text));
    bool is_whole = span_drop_prefix(&rest, "\"") && span_drop_suffix(&rest, "\"");
    const char *bare = arena_copy(a, span_trim(rest));
    return (typed_text){.text = bare, .part = caseless_part_of(a, bare), .is_whole = is_whole && *bare};
}

static caseless_fit fit_of(const char *own, const typed_text *wanted) {
    caseless_fit fit = caseless_find(own, wanted->part);
    if (!wanted->is_whole || fit == CASELESS_SAME || fit == CASELESS_LACKS)
        return fit;
    AUTO_ARENA arena a = {0};
    fit = caseless_find(arena_copy(&a, span_trim(span_of(own))), wanted->part);
    return fit == CASELESS_SAME ? fit : CASELESS_LACKS;
}

bool filter_has_typed(const char *own, const typed_text *wanted) {
    return fit_of(own, wanted) != CASELESS_LACKS;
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
    } else if (*text) {
        double number = 0;
        if (!span_number(span_of(text), &number))
            return error_set(err, "%s is a number, not '%s'", c->name, text);
        value->number = known(number);
    }
    return true;
}

bool filter_add(arena *a, filter_list *filters, const column *c, match_kind match, const char *text,
                error *err) {
    cell value = {0};
    typed_text typed = {0};
    if (match == MATCH_PART) {
        typed = filter_read_typed(a, text);
    } else if (match == MATCH_LIKE) {
        const char *bare = arena_copy(a, span_trim(span_of(text)));
        typed = (typed_text){.text = bare, .part = caseless_part_of(a, bare), .is_whole = true};
    }
    /* A lone quote is the start of a value, and does not ask for null. */
    bool is_begun = match == MATCH_PART && !*typed.text && span_trim(span_of(text)).size;
    if (!is_begun && !parse_cell(c, text_or(typed.text, text), &value, err))
        return false;
    filter *found = NULL;
    EACH(f, *filters)
        found = f->column == c && f->match == match ? f : found;
    found = found ? found : ARRAY_PUSH(a, *filters);
    found->column = c;
    found->match = match;
    found->takes_all |= is_begun || (text_equal(c->name, "state") && text_equal(value.text, "all"));
    ARRAY_ADD(a, found->values, ((filter_value){.value = value, .typed = typed}));
    return true;
}

cell filter_shown_cell(const column *c, const viewed_item *item) {
    cell own = column_cell(c, item);
    char digits[32];
    if (own.number.value != floor(own.number.value) &&
        snprintf(digits, sizeof digits, "%.15g", own.number.value) > 0)
        own.number.value = strtod(digits, NULL);
    return own;
}

/* A quota's group may be several namespaces, parted by commas. */
static bool lists_typed(const char *own, const typed_text *wanted) {
    AUTO_ARENA arena a = {0};
    span rest = span_of(own);
    for (span one; span_next(&rest, ',', &one);)
        if (filter_has_typed(arena_copy(&a, one), wanted))
            return true;
    return false;
}

static bool text_fits(const filter *f, const char *own, const filter_value *wanted) {
    if (!own || !wanted->value.text || f->match == MATCH_EXACTLY)
        return text_equal(own, wanted->value.text);
    bool is_list = f->match == MATCH_PART && text_equal(f->column->name, "group") && strchr(own, ',');
    return filter_has_typed(own, &wanted->typed) || (is_list && lists_typed(own, &wanted->typed));
}

static bool fits(const filter *f, cell own, const filter_value *wanted) {
    if (f->match == MATCH_AT_LEAST)
        return own.number.known && own.number.value >= wanted->value.number.value;
    EACH(text, own.texts)
        if (text_fits(f, *text, wanted))
            return true;
    return !own.texts.count && text_fits(f, own.text, wanted) &&
           maybe_equal(own.number, wanted->value.number);
}

bool filter_passes(const filter *f, const viewed_item *item) {
    cell own = filter_shown_cell(f->column, item);
    EACH(wanted, f->values)
        if (fits(f, own, wanted))
            return true;
    return f->takes_all;
}

bool filter_mentions(column_list columns, const viewed_item *item, const typed_text *wanted) {
    EACH(c, columns) {
        cell own = (column_is_text(c) || c->kind == COLUMN_TEXTS) && !text_equal(c->name, "unchecked")
                       ? column_cell(c, item)
                       : (cell){0};
        EACH(text, own.texts)
            if (filter_has_typed(*text, wanted))
                return true;
        if (own.text && filter_has_typed(own.text, wanted) &&
            (!span_ends(span_of(c->name), "uuid") || strlen(wanted->text) > 7))
            return true;
    }
    return false;
}

const name_search *filter_open_search(arena *a, column_list columns, const char *text) {
    static const char *const names[] = {"name",     "job_number", "alias",     "uuid",
                                        "mig_uuid", "serial",     "pci_bus_id"};
    static const char *const owners[] = {"user", "group", "namespace"};
    name_search *search = ARENA_NEW(a, name_search);
    *search = (name_search){.wanted = filter_read_typed(a, text)};
    const char *bare = search->wanted.text, *slash = strchr(bare, '/');
    /* An id may have a slash too, after its scheduler's name. */
    bool may_have_owner = slash && !strchr(bare, ':');
    EACH(c, columns) {
        if (text_choice(c->name, names, COUNT_OF(names), SIZE_MAX) != SIZE_MAX)
            ARRAY_ADD(a, search->names, c);
        if (may_have_owner && text_choice(c->name, owners, COUNT_OF(owners), SIZE_MAX) != SIZE_MAX)
            ARRAY_ADD(a, search->owners, c);
        search->id = text_equal(c->name, "id") ? c : search->id;
        search->name = text_equal(c->name, "name") ? c : search->name;
    }
    search->own_part = may_have_owner ? strrchr(bare, '/') + 1 : bare;
    search->is_narrower = may_have_owner || search->wanted.is_whole;
    return search;
}

static caseless_fit nearer(caseless_fit a, caseless_fit b) {
    return a < b ? a : b;
}

maybe filter_distance(const name_search *search, const viewed_item *item) {
    const typed_text *wanted = &search->wanted;
    /* An id has a scheduler's name and a kind in it, so only the whole counts. */
    if (search->id && fit_of(column_cell(search->id, item).text, wanted) == CASELESS_SAME)
        return known(CASELESS_SAME);
    caseless_fit best = CASELESS_LACKS;
    EACH(c, search->names)
        best = nearer(best, fit_of(column_cell(*c, item).text, wanted));
    const char *name = search->name && search->owners.count ? column_cell(search->name, item).text : NULL;
    EACH(c, search->owners) {
        const char *owner = column_cell(*c, item).text;
        if (owner && name)
            best = nearer(best, fit_of(ARENA_JOIN(item->memory, owner, "/", name), wanted));
    }
    return best == CASELESS_LACKS ? UNKNOWN : known(best);
}
