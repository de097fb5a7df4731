#pragma once

#include "base/span.h"

/* Calls `visit` at each element's end, with the names from the root down joined by `/`, and its own text. */
bool xml_walk(span document, void (*visit)(void *context, span path, span text), void *context);
/* The text of the first element of that name, or false. */
bool xml_find(span document, const char *name, char *text, size_t room);
