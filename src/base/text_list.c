#include "base/text_list.h"

#include "base/text.h"

bool text_is_among(string_array texts, const char *text) {
    EACH(each, texts)
        if (text_equal(*each, text))
            return true;
    return false;
}

void text_add_once(arena *a, string_array *texts, const char *text) {
    if (text && !text_is_among(*texts, text))
        ARRAY_ADD(a, *texts, text);
}
