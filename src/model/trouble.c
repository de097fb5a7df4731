#include "model/trouble.h"

void trouble_add(trouble_list *list, hub_trouble trouble) {
    arena *a = &list->memory;
    ARRAY_ADD(a, list->all,
              ((hub_trouble){arena_string(a, trouble.name), arena_text(a, span_of(trouble.summary)),
                             arena_string(a, trouble.action), trouble.severity, trouble.at_once}));
}
