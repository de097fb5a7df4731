#include "net/query.h"

#include <event2/http.h>

#include "base/text.h"

const char *query_decode(arena *a, span text, bool plus_is_space) {
    size_t size = 0;
    AUTO_FREE char *decoded = memory_checked(evhttp_uridecode(arena_copy(a, text), plus_is_space, &size));
    return text_or(arena_text(a, (span){decoded, size}), "");
}

parameter_list query_parse(arena *a, span query) {
    parameter_list parameters = {0};
    for (span pair, name; span_next(&query, '&', &pair);)
        if (span_next(&pair, '=', &name))
            ARRAY_ADD(a, parameters, ((parameter){query_decode(a, name, true), query_decode(a, pair, true)}));
    return parameters;
}

const char *query_get(parameter_list parameters, const char *name) {
    const char *value = NULL;
    EACH(p, parameters)
        if (text_equal(p->name, name))
            value = p->value;
    return value;
}

const char *query_take(parameter_list *parameters, const char *name) {
    const char *value = query_get(*parameters, name);
    size_t kept = 0;
    EACH(p, *parameters)
        if (!text_equal(p->name, name))
            parameters->items[kept++] = *p;
    parameters->count = kept;
    return value && *value ? value : NULL;
}
