/* A short list of texts, used as a set. */
#pragma once

#include "base/arena.h"

bool text_is_among(string_array texts, const char *text);
/* Passes over NULL, and borrows the text. */
void text_add_once(arena *a, string_array *texts, const char *text);
