#include "base/caseless.h"

#include <stdlib.h>
#include <unicase.h>
#include <uninorm.h>

static bool is_ascii(const char *text) {
    while (*text && (unsigned char)*text < 0x80)
        text++;
    return !*text;
}

/* ASCII, which nearly all names are, is left to strcasestr. */
static const char *fold(arena *a, const char *text) {
    if (is_ascii(text))
        return text;
    size_t size = 0;
    uint8_t *folded = u8_casefold((const uint8_t *)text, strlen(text), NULL, UNINORM_NFC, NULL, &size);
    const char *kept = folded ? arena_copy(a, (span){.at = (const char *)folded, .size = size}) : text;
    free(folded);
    return kept;
}

caseless_part caseless_part_of(arena *a, const char *text) {
    return (caseless_part){.folded = fold(a, text)};
}

caseless_fit caseless_find(const char *text, caseless_part part) {
    if (!text)
        return CASELESS_LACKS;
    AUTO_ARENA arena a = {0};
    const char *own = fold(&a, text), *found = strcasestr(own, part.folded);
    if (found != own)
        return found ? CASELESS_HAS : CASELESS_LACKS;
    return own[strlen(part.folded)] ? CASELESS_BEGINS : CASELESS_SAME;
}
