/* What can be told from a machine's name. */
#pragma once

#include "base/span.h"

typedef enum { FITS_NOT, FITS_SHORTENED, FITS_EXACTLY } name_fit;

/* Without its domain. An IP address stays whole. */
span names_shorten(const char *name);
/* Either may be NULL, and then fits nothing. */
name_fit names_fit(const char *a, const char *b);
bool names_are_local(const char *name);
/* A container's id, or a DaemonSet's pod. */
bool names_look_generated(const char *name);
/* Such as vm-1 and vm-2, or lab-a and lab-b. */
bool names_are_of_a_series(const char *a, const char *b);
