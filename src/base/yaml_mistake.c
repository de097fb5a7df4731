#include "base/yaml_mistake.h"

#include <ctype.h>

#include "base/arena.h"
#include "base/text.h"

static span line_at(span text, size_t number) {
    span line = span_of("");
    while (number-- > 0)
        if (!span_next(&text, '\n', &line))
            return span_of("");
    return line;
}

/* What is plainly wrong with one line, or NULL. */
static const char *slip_in(arena *a, span line) {
    span content = span_trim(line);
    if (!content.size || content.at[0] == '#')
        return NULL;
    if (memchr(line.at, '\t', (size_t)(content.at - line.at)) || span_starts(content, "-\t"))
        return "it is indented with a tab; indent with spaces, not tabs";
    if (text_has_curly_quote(content))
        return "it has a curly quote, as word processors make; type a straight \" or ' in its place";
    span key = span_before_first(content, ":"), value = span_from(content, key.size);
    if (span_only(key, LETTERS "_-") && value.size > 1 && value.at[1] != ' ' && value.at[1] != '\t' &&
        !span_starts(value, "://"))
        return arena_format(a, "a space is missing after the colon; write `%.*s: %.*s`", SPAN_SHOWN(key),
                            SPAN_SHOWN(span_from(value, 1)));
    if (content.at[0] == '-' && content.size > 1 && isalpha((unsigned char)content.at[1]))
        return "a space is missing after the dash; add one";
    key = span_trim(span_before_first(content, "="));
    return key.size < content.size && span_only(key, LETTERS "_-")
               ? "it has = where YAML has a colon; write `key: value`"
               : NULL;
}

static const char *advice_for(const yaml_parser_t *parser) {
    /* By libyaml's words for the problem, or for what it was reading. */
    static const struct {
        const char *words, *advice;
    } known_ones[] = {
        {"escape", "a backslash between double quotes starts an escape; use single quotes"},
        {"quoted scalar", "a quote is not closed; close it"},
        {"flow sequence", "a [ is not closed, or a comma is missing between its items; add it"},
        {"flow mapping", "a { is not closed, or a comma is missing between its items; add it"},
        {"flow node",
         "a bracket is not closed, or an item in it starts with a mark; close it, or put the item in quotes"},
        {"alias", "a value that starts with * names an anchor; put it in quotes"},
        {"tab character", "it has a tab; use spaces"},
        {"cannot start any token", "a value starts with a tab, @, % or `; put it in quotes"},
        {"mapping values", "it is indented more than the key above it, or its value has a colon; line it up, "
                           "or put the value in quotes"},
        {"simple key", "it has no colon; write `key: value`, or start a comment with #"},
        {"block", "it does not line up with the lines above it, or has text after a closing quote; fix its "
                  "indentation or its quotes"},
        {"characters", "it has an invisible control character; type it again"}};
    for (size_t i = 0; i < COUNT_OF(known_ones); i++)
        if (span_has(span_of(parser->problem), known_ones[i].words) ||
            span_has(span_of(parser->context), known_ones[i].words))
            return known_ones[i].advice;
    return "this is not YAML; check its indentation, colons, brackets and quotes";
}

bool yaml_explain_mistake(const yaml_parser_t *parser, span text, error *err) {
    AUTO_ARENA arena a = {0};
    size_t line = parser->problem_mark.line + 1,
           begun = parser->context ? parser->context_mark.line + 1 : line, above = line - 1;
    for (size_t i = 0; parser->error == YAML_READER_ERROR && i < parser->problem_offset && i < text.size; i++)
        line += text.at[i] == '\n';
    for (span before; above > 1 && line - above < 20 &&
                      (!(before = span_trim(line_at(text, above))).size || before.at[0] == '#');)
        above--;
    /* The parser often stumbles a line after the slip. */
    const size_t suspects[] = {line, above, begun};
    for (size_t i = 0; i < COUNT_OF(suspects); i++) {
        const char *slip = slip_in(&a, line_at(text, suspects[i]));
        if (slip)
            return error_set(err, "line %zu: %s", suspects[i], slip);
    }
    bool is_unclosed = begun != line && !span_has(span_of(parser->context), "block");
    return error_set(err, "line %zu: %s", is_unclosed ? begun : line, advice_for(parser));
}
