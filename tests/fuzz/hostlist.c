#include "fuzz.h"

#include "base/address.h"
#include "source/hostlist.h"
#include "source/scrape/targets.h"

#define MOST_ENTRIES 100

static bool visit(void *context, span entry, error *err) {
    scrape_defaults *defaults = context;
    address parsed;
    /* A host name never becomes an option or a command. */
    if (address_parse(&defaults->list->memory, entry, &parsed, err))
        require(parsed.host[0] != '-' && !strpbrk(parsed.host, " ;$`&|'\"\n"));
    return scrape_add_target(defaults, entry, err) && defaults->list->targets.count < MOST_ENTRIES &&
           defaults->list->memory.taken_bytes < 1 << 20;
}

FUZZ(input) {
    AUTO(target_list_free) target_list list = {0};
    scrape_defaults defaults = scrape_defaults_from(&(settings){0}, &list);
    hostlist_text(input, visit, &defaults, &(error){0});
}
