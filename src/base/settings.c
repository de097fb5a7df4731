#include "base/settings.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/text_list.h"
#include "base/textfile.h"

void settings_free(settings *s) {
    arena_free(&s->memory);
    *s = (settings){0};
}

bool settings_parse_switch(const char *text, bool *on) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (span_is_caseless(span_of(text), words[i])) {
            *on = i % 2;
            return true;
        }
    return false;
}

bool settings_parse_size(const char *text, double *bytes) {
    static const char units[] = "KMGT";
    char *end = NULL;
    *bytes = strtod(text, &end);
    span unit = span_trim(span_of(end));
    const char *power = unit.size ? strchr(units, toupper((unsigned char)unit.at[0])) : NULL;
    *bytes = ldexp(*bytes, power ? 10 * (int)(power - units + 1) : 0);
    unit = span_from(unit, power != NULL);
    return *bytes >= 1 << 18 && *bytes < 1e18 && (!unit.size || span_only(unit, "iBb"));
}

static bool parse_number(const option *o, const char *text, double *number, error *err) {
    bool on = false;
    long count = 0;
    switch (o->kind) {
    case OPTION_SWITCH:
        if (!settings_parse_switch(text, &on))
            return error_set(err, "'%s' is neither true nor false; write one of those", text);
        *number = on;
        return true;
    case OPTION_COUNT:
        if (!span_integer(span_of(text), &count))
            return error_set(err, "'%s' is not a whole number; write one such as 20", text);
        *number = (double)count;
        return true;
    case OPTION_SIZE:
        return settings_parse_size(text, number) ||
               error_set(err, "'%s' is not a size of 256K or more; write it as 500M or 50G", text);
    case OPTION_DURATION:
        return clock_parse_duration(span_of(text), number, err);
    default:
        if (text_equal(text, "URL") && text_equal(o->placeholder, "URL"))
            return error_set(err, "URL is only a placeholder; replace it with the real address");
        return *text || error_set(err, "the value is empty; give %s", o->placeholder);
    }
}

bool settings_add(settings *s, const option *o, const char *text, setting_origin origin, const char *place,
                  error *err) {
    setting added = {.option = o,
                     .text = arena_string(&s->memory, text),
                     .number = 0,
                     .place = arena_string(&s->memory, place),
                     .origin = origin};
    if (!parse_number(o, text, &added.number, err))
        return error_prefix(err, "%s", place);
    const setting *earlier = settings_next(s, o->name, NULL);
    if (earlier && earlier->origin > origin)
        return true;
    if (earlier && earlier->origin == FROM_CONFIG && origin == FROM_CONFIG && !o->repeats &&
        !text_equal(earlier->text, text))
        return error_set(err, "%s: %s is already set to another value at %s; remove one of the two", place,
                         o->name, earlier->place);

    size_t kept = 0;
    EACH(value, s->values)
        if (!text_equal(value->option->name, o->name) || (o->repeats && value->origin == origin))
            s->values.items[kept++] = *value;
    s->values.count = kept;
    ARRAY_ADD(&s->memory, s->values, added);
    return true;
}

const setting *settings_next(const settings *s, const char *name, const setting *previous) {
    for (size_t i = previous ? (size_t)(previous - s->values.items) + 1 : 0; i < s->values.count; i++)
        if (text_equal(s->values.items[i].option->name, name))
            return &s->values.items[i];
    return NULL;
}

const char *settings_text(const settings *s, const char *name) {
    const setting *value = settings_next(s, name, NULL);
    return value ? value->text : NULL;
}

double settings_number(const settings *s, const char *name) {
    const setting *value = settings_next(s, name, NULL);
    return value ? value->number : 0;
}

bool settings_on(const settings *s, const char *name) {
    return settings_number(s, name) != 0;
}

bool settings_agree(const settings *a, const settings *b, const char *name) {
    const setting *own = settings_next(a, name, NULL), *other = settings_next(b, name, NULL);
    for (; own && other && text_equal(own->text, other->text); own = settings_next(a, name, own))
        other = settings_next(b, name, other);
    return !own && !other;
}

bool settings_note(const settings *s, const setting *value, error *err) {
    if (value)
        error_write_prefix(err, "%s", value->place);
    if (!s || !s->mistakes)
        return false;
    /* Two loaders may read one key. */
    text_add_once(&s->mistakes->memory, &s->mistakes->messages,
                  arena_string(&s->mistakes->memory, err->message));
    *err = (error){0};
    return true;
}

bool settings_note_key(const settings *s, const char *name, error *err) {
    const setting *value = s ? settings_next(s, name, NULL) : NULL;
    if (!value || value->origin != FROM_CONFIG)
        return settings_note(s, NULL, err);
    span rest = span_of(err->message);
    if (span_drop_prefix(&rest, "--") && span_drop_prefix(&rest, name) && span_drop_prefix(&rest, ": "))
        error_write(err, "%s", rest.at);
    return settings_note(s, value, err);
}

bool settings_check_secret(const settings *s, const char *name, error *err) {
    AUTO_BUFFER buffer secret = {0};
    const setting *file = settings_next(s, name, NULL);
    return !file || textfile_read_secret(file->text, &secret, err) || settings_note(s, file, err);
}

size_t settings_count_mistakes(const settings *s) {
    return s->mistakes ? s->mistakes->messages.count : 0;
}

bool settings_stop_collecting(settings *s) {
    bool is_good = !settings_count_mistakes(s);
    s->mistakes = NULL;
    return is_good;
}
