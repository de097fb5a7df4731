#include "term/format.h"

#include <math.h>

const char *format_percent(arena *a, maybe ratio) {
    return ratio.known ? arena_format(a, "%.0f%%", ratio.value * 100) : NULL;
}

const char *format_whole(arena *a, maybe number, const char *unit) {
    return number.known ? arena_format(a, "%.0f%s", number.value, unit) : NULL;
}

static const char *unit_for(double bytes, double *size) {
    int power = bytes >= 0x1p40 ? 40 : bytes >= 0x1p30 ? 30 : 20;
    *size = ldexp(1, power);
    return power == 40 ? "TiB" : power == 30 ? "GiB" : "MiB";
}

static const char *in_unit(arena *a, maybe bytes, double size) {
    return bytes.known ? arena_format(a, "%.*f", size > 0x1p20, bytes.value / size) : "-";
}

const char *format_bytes(arena *a, maybe bytes) {
    double size = 0;
    const char *unit = unit_for(bytes.value, &size);
    return bytes.known ? arena_format(a, "%s %s", in_unit(a, bytes, size), unit) : NULL;
}

const char *format_bytes_of(arena *a, maybe used, maybe total) {
    double size = 0;
    const char *unit = unit_for(fmax(used.value, total.value), &size);
    return used.known || total.known
               ? arena_format(a, "%s/%s %s", in_unit(a, used, size), in_unit(a, total, size), unit)
               : NULL;
}

const char *format_duration(arena *a, maybe seconds) {
    long whole = (long)fmin(fmax(0, seconds.value), 1e12);
    if (!seconds.known)
        return NULL;
    if (whole >= 86400)
        return arena_format(a, "%ldd%ldh", whole / 86400, whole % 86400 / 3600);
    if (whole >= 3600)
        return arena_format(a, "%ldh%02ldm", whole / 3600, whole % 3600 / 60);
    return whole >= 60 ? arena_format(a, "%ldm%02lds", whole / 60, whole % 60)
                       : arena_format(a, "%lds", whole);
}
