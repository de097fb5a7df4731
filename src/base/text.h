/* Text from outside: keeping it valid, harmless on a terminal, and in the order people expect. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

#define TEXT_REPLACEMENT 0xFFFDU

/* Takes one character from a non-empty `*rest`. A byte that is not UTF-8 gives TEXT_REPLACEMENT. */
uint32_t text_next_character(span *rest);
/* True for UTF-8 with no NUL. */
bool text_is_valid(span text);
void text_add_valid(buffer *out, span text);
/* Also replaces every character that could move a cursor or reorder a line. */
void text_add_printable(buffer *out, span text);

bool text_has_curly_quote(span text);
/* NULL equals NULL. */
bool text_equal(const char *a, const char *b);
/* gpu2 sorts before gpu10, and NULL last. */
int text_compare(const char *a, const char *b);
static inline const char *text_or(const char *text, const char *otherwise) {
    return text ? text : otherwise;
}

/* The place of `text` among the choices, or `otherwise`. */
size_t text_choice(const char *text, const char *const choices[], size_t count, size_t otherwise);

/* Finds the known word nearest to a misspelt one. */
typedef struct {
    span typed;
    const char *nearest; /* NULL while nothing is near enough */
    size_t distance;
} suggestion;

void text_suggest(suggestion *s, const char *candidate);
