#include "words/symptom_words.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "model/gpu_field.h"
#include "model/money.h"
#include "model/xid.h"

#define GIB (1024 * MIB)
#define MISSING_FACT "(not recorded)"

static const char *say_xid_cause(xid_cause cause) {
    if (cause >= XID_SUSPECT)
        return "a hardware fault";
    if (cause == XID_APPLICATION)
        return "an application's own fault";
    return cause == XID_NOTICE ? "a notice" : "cause unknown";
}

static const char *spell_number(arena *a, const symptom *s, double number, span form) {
    if (span_is(form, "percent"))
        return arena_format(a, "%.0f%%", 100 * number);
    if (span_is(form, "share"))
        return arena_format(a, "%g", round(1000 * number) / 1000);
    if (span_is(form, "mhz"))
        return arena_format(a, "%.0f", number / 1e6);
    if (span_is(form, "gigabits"))
        return arena_format(a, "%g", number * 8 / 1e9);
    if (span_is(form, "gib"))
        return arena_format(a, "%.0f", number / GIB);
    if (span_is(form, "gib_tenths"))
        return arena_format(a, "%.1f", number / GIB);
    if (span_is(form, "duration"))
        return clock_spell_duration(a, number);
    if (span_is(form, "plural"))
        return number > 1 || number == 0 ? "s" : "";
    if (span_is(form, "people"))
        return arena_format(a, "%.0f %s", number, number == 1 ? "person" : "people");
    if (span_is(form, "at_most"))
        return number > 0 ? "at most " : "";
    if (span_is(form, "money")) {
        const symptom_fact *currency = symptom_find_fact(s, span_of("currency"));
        return money_spell(a, known(number), currency ? currency->text : NULL);
    }
    if (span_is(form, "xid_meaning"))
        return xid_find((int)number)->meaning;
    if (span_is(form, "xid_cause"))
        return say_xid_cause(xid_find((int)number)->cause);
    if (span_is(form, "xid_action"))
        return xid_find((int)number)->action;
    if (span_is(form, "trace_of_loss"))
        return number > 0 ? "the GPU driver's errors" : "Xid 79";
    return arena_format(a, "%.0f", number);
}

/* `blank` is `name` or `name|form`. */
static const char *spell_fact(arena *a, const symptom *s, span blank) {
    span name;
    span_next(&blank, '|', &name);
    const symptom_fact *fact = symptom_find_fact(s, name);
    if (span_is(blank, "aside"))
        return fact && fact->text ? arena_format(a, " (%s)", fact->text) : "";
    if (span_is(blank, "gpu"))
        return fact ? arena_format(a, " GPU %.0f", fact->number) : "";
    if (!fact)
        return span_is(blank, "plural") ? "s" : MISSING_FACT;
    return fact->text ? fact->text : spell_number(a, s, fact->number, blank);
}

/* Only the pattern is looked through for braces, so a fact's text stays text. */
static const char *fill_in(arena *a, const char *pattern, const symptom *s) {
    AUTO_BUFFER buffer out = {0};
    span rest = span_of(pattern), piece;
    while (span_next(&rest, '{', &piece)) {
        buffer_add(&out, piece);
        if (rest.size && span_next(&rest, '}', &piece))
            buffer_add_text(&out, spell_fact(a, s, piece));
    }
    return arena_copy(a, buffer_span(&out));
}

const char *symptom_clause(arena *a, const symptom *s) {
    const char *phrase = fill_in(a, symptom_kinds[s->kind].phrase, s);
    if (!s->node)
        return phrase;
    if (s->gpu_index.known)
        return arena_format(a, "%s GPU %.0f %s", s->node, s->gpu_index.value, phrase);
    return arena_format(a, "%s %s", s->node, phrase);
}

const char *symptom_for_admins(arena *a, const symptom *s) {
    return fill_in(a, text_or(symptom_kinds[s->kind].for_admins, ""), s);
}

const char *symptom_action(arena *a, const symptom *s) {
    return fill_in(a, symptom_kinds[s->kind].action, s);
}
