/* The series that the last page had and this one lacks. A large fleet has millions, so the last page's are in
 * a file, and are compared a family at a time. With no room for that file, none is found. */
#pragma once

#include "base/buffer.h"
#include "source/scrape/exposition.h"

typedef struct gone_series gone_series;

gone_series *gone_new(const char *folder);
/* Accepts NULL. */
void gone_free(gone_series *g);
/* Each sample of a page, with a family's together. */
void gone_note(gone_series *g, const sample_line *line);
void gone_end_page(gone_series *g);
/* Adds a few as lines of a page, perhaps none. False once the families that have ended are all compared.
 * After the end of a page, call it until then before the next begins. */
bool gone_take(gone_series *g, buffer *out);
