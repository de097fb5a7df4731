/* Something that is wrong with the hub itself. */
#pragma once

#include "model/finding.h"

typedef struct {
    const char *name; /* lasts while it does */
    const char *summary, *action;
    finding_severity severity;
    bool at_once;
} hub_trouble;

typedef struct {
    arena memory;
    ARRAY(hub_trouble) all;
} trouble_list;

/* Copies it. */
void trouble_add(trouble_list *list, hub_trouble trouble);
