#include "cli/option_list.h"

static const option everywhere[] = {{.name = "config",
                                     .kind = OPTION_PATH,
                                     .placeholder = "FILE",
                                     .help = "Read these flags from a YAML file, as `key: value`"},
                                    {0}};

void option_list_add(arena *a, option_list *options, const option *table) {
    for (const option *o = table; o && o->name; o++)
        if (!option_find(*options, span_of(o->name)))
            ARRAY_ADD(a, *options, o);
}

void option_list_add_common(arena *a, option_list *options) {
    option_list_add(a, options, everywhere);
}

const option *option_find(option_list options, span name) {
    EACH(o, options)
        if (span_is(name, (*o)->name))
            return *o;
    return NULL;
}

suggestion option_suggest(option_list options, span typed) {
    suggestion near = {.typed = typed};
    EACH(o, options)
        text_suggest(&near, (*o)->name);
    return near;
}
