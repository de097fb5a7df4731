#include "model/partition.h"

#include "base/text.h"

static const char *const modes[] = {"DPX", "TPX", "QPX", "CPX"};

const char *partition_mode(span text) {
    for (size_t i = 0; text.size >= 3 && i < COUNT_OF(modes); i++)
        if (strncasecmp(text.at, modes[i], 3) == 0)
            return modes[i];
    return NULL;
}

int partition_count(const char *model, const char *mode) {
    /* CPX makes one of each compute die. */
    if (text_equal(mode, "CPX"))
        return strcasestr(text_or(model, ""), "MI300A") ? 6 : strcasestr(text_or(model, ""), "MI308") ? 4 : 8;
    return text_equal(mode, "DPX") ? 2 : text_equal(mode, "TPX") ? 3 : text_equal(mode, "QPX") ? 4 : 0;
}
