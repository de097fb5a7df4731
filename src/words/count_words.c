#include "words/count_words.h"

#include "base/text.h"

const char *count_with(arena *a, double count, const char *noun) {
    const char *figure = arena_format(a, "%.10g", count);
    return ARENA_JOIN(a, figure, " ", noun, text_equal(figure, "1") ? "" : "s");
}
