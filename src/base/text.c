#include "base/text.h"

#include <ctype.h>

#define REPLACEMENT_UTF8 "\xEF\xBF\xBD"

uint32_t text_next_character(span *rest) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)rest->at;
    size_t size = bytes[0] < 0x80 ? 1 : bytes[0] < 0xE0 ? 2 : bytes[0] < 0xF0 ? 3 : 4;
    uint32_t character = size == 1 ? bytes[0] : bytes[0] & (0x7FU >> size);
    bool valid = size <= rest->size && (size == 1 || (bytes[0] >= 0xC0 && bytes[0] < 0xF8));
    for (size_t i = 1; valid && i < size; i++) {
        valid = (bytes[i] & 0xC0) == 0x80;
        character = character << 6 | (bytes[i] & 0x3FU);
    }
    valid = valid && character && character >= smallest[size] && character <= 0x10FFFF &&
            (character < 0xD800 || character > 0xDFFF);
    *rest = span_from(*rest, valid ? size : 1);
    return valid ? character : TEXT_REPLACEMENT;
}

/* Eight bytes from 1 to 127. */
static bool begins_with_plain_word(span text) {
    uint64_t word = 0;
    if (text.size >= sizeof word)
        memcpy(&word, text.at, sizeof word);
    return !((word | (word - 0x0101010101010101)) & 0x8080808080808080);
}

bool text_is_valid(span text) {
    while (begins_with_plain_word(text))
        text = span_from(text, sizeof(uint64_t));
    while (text.size) {
        size_t before = text.size;
        if ((signed char)text.at[0] > 0)
            text = span_from(text, 1);
        else if (text_next_character(&text) == TEXT_REPLACEMENT && before - text.size == 1)
            return false;
    }
    return true;
}

static bool steers_a_terminal(uint32_t c) {
    return c < 0x20 || (c >= 0x7F && c < 0xA0) || c == 0x200E || c == 0x200F ||
           (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

static void add_cleaned(buffer *out, span text, bool printable) {
    while (text.size) {
        const char *start = text.at;
        uint32_t character = text_next_character(&text);
        if (character == TEXT_REPLACEMENT || (printable && steers_a_terminal(character)))
            buffer_add_text(out, REPLACEMENT_UTF8);
        else
            buffer_add(out, (span){start, (size_t)(text.at - start)});
    }
}

void text_add_valid(buffer *out, span text) {
    add_cleaned(out, text, false);
}

void text_add_printable(buffer *out, span text) {
    add_cleaned(out, text, true);
}

bool text_equal(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

int text_compare(const char *a, const char *b) {
    return a && b ? strverscmp(a, b) : (a == NULL) - (b == NULL);
}

#define LONGEST_WORD 64

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

/* Edits from one word to the other; swapping two neighbours is one edit. */
static size_t edit_distance(span a, span b) {
    unsigned char cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {0};
    for (size_t i = 0; i <= a.size; i++)
        for (size_t j = 0; j <= b.size; j++) {
            size_t best = i + j;
            if (i && j) {
                bool differ = tolower((unsigned char)a.at[i - 1]) != tolower((unsigned char)b.at[j - 1]);
                best =
                    smaller(smaller(cost[i - 1][j], cost[i][j - 1]) + 1, (size_t)cost[i - 1][j - 1] + differ);
            }
            if (i > 1 && j > 1 && a.at[i - 1] == b.at[j - 2] && a.at[i - 2] == b.at[j - 1])
                best = smaller(best, cost[i - 2][j - 2] + 1U);
            cost[i][j] = (unsigned char)best;
        }
    return cost[a.size][b.size];
}

void text_suggest(suggestion *s, const char *candidate) {
    span known = span_of(candidate);
    if (s->typed.size > LONGEST_WORD || known.size > LONGEST_WORD)
        return;
    size_t distance = edit_distance(s->typed, known);
    bool abbreviates = s->typed.size >= 3 && memmem(known.at, known.size, s->typed.at, s->typed.size);
    if (abbreviates)
        distance = smaller(distance, 2);
    if (distance <= 1 + s->typed.size / 3 && (!s->nearest || distance < s->distance)) {
        s->nearest = candidate;
        s->distance = distance;
    }
}

size_t text_choice(const char *text, const char *const choices[], size_t count, size_t otherwise) {
    for (size_t i = 0; text && i < count; i++)
        if (text_equal(text, choices[i]))
            return i;
    return otherwise;
}

bool text_has_curly_quote(span text) {
    return span_has(text, "“") || span_has(text, "”") || span_has(text, "‘") || span_has(text, "’") ||
           span_has(text, "„");
}
