#include "base/charset.h"

#include <dlfcn.h>
#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>

#include "base/text.h"

#define ICU_LIBRARY "libicui18n.so." U_ICU_VERSION_SHORT
#define NAME_OF(function) #function
#define ICU(function) ((__typeof__(&(function)))dlsym(icu, NAME_OF(function)))
/* What ICU gives any bytes that merely could be in an encoding. */
#define BARE_CONFIDENCE 10

/* A list of hosts is too short for ICU to tell one 8-bit encoding from another, so it is asked only to tell
 * the forms of Unicode. */
static const char *encoding_of(void *icu, span bytes) {
    UErrorCode status = U_ZERO_ERROR;
    UCharsetDetector *detector = ICU(ucsdet_open)(&status);
    ICU(ucsdet_setText)(detector, bytes.at, (int32_t)bytes.size, &status);
    const UCharsetMatch *match = ICU(ucsdet_detect)(detector, &status);
    const char *name = match && ICU(ucsdet_getConfidence)(match, &status) > BARE_CONFIDENCE
                           ? ICU(ucsdet_getName)(match, &status)
                           : "";
    ICU(ucsdet_close)(detector);
    return span_starts(span_of(name), "UTF-") && !text_equal(name, "UTF-8") ? name : "windows-1252";
}

bool charset_to_utf8(span bytes, buffer *out, error *err) {
    /* ICU is over 30 MB, so it is loaded only when there is something to convert. */
    if (text_is_valid(bytes)) {
        buffer_add(out, bytes);
        return true;
    }
    void *icu = dlopen(ICU_LIBRARY, RTLD_LAZY);
    if (!icu)
        return error_set(err, "this is not UTF-8, and " ICU_LIBRARY
                              " is not here to convert it; save it as UTF-8");
    UErrorCode status = U_ZERO_ERROR;
    size_t room = 3 * bytes.size + 1;
    char *text = buffer_reserve(out, room);
    int32_t size = ICU(ucnv_convert)("UTF-8", encoding_of(icu, bytes), text, (int32_t)room, bytes.at,
                                     (int32_t)bytes.size, &status);
    if (U_FAILURE(status) || strlen(text) != (size_t)size)
        return error_set(err, "this is not a text file; save it as plain text in UTF-8");
    out->size += (size_t)size;
    return true;
}
