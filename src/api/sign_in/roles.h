/* From a name to a person: their groups, and their role. */
#pragma once

#include "base/settings.h"
#include "fleet/fleet.h"
#include "model/person.h"

typedef struct {
    const char *group;
    string_array names;
} group_leads;

/* A name may be @group. */
typedef struct {
    string_array admins;
    ARRAY(group_leads) leads;
    visibility visibility;
} roles;

/* Its text is in the settings' memory. */
bool roles_read(settings *s, roles *out, error *err);
/* `groups` are those of their sign-in. All of its text is in `a`. */
person roles_describe(const roles *all, arena *a, const fleet *picture, const char *name,
                      string_array groups);
/* The name that the hub goes by: an address of one of `domains` loses its domain. NULL for what can be
 * nobody's. */
const char *roles_tidy_name(arena *a, const char *given, string_array domains);
