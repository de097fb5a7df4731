#include <stdio.h>

#include "cli/client.h"
#include "cli/hub.h"
#include "hub/hub.h"
#include "hub/service.h"

static int run(const command *self, settings *s, error *err) {
    AUTO_CLIENT client c = {s};
    hub *h = &c.hub;
    store_config keeping;
    AUTO_JSON json_t *list = NULL;
    if (!client_check_output(s, err) || !options_read_store(s, &keeping, err) ||
        !hub_open(h, s, HUB_ONCE, err) || !service_check(h->loop.events, s, err))
        return EXIT_USAGE;
    if (!hub_try_each_source(h, err))
        return EXIT_FAILED;
    const fleet *f = hub_picture(h);
    if (client_ask(&c, "sources?limit=1000000000", &list, err) != EXIT_OK)
        return EXIT_FAILED;
    client_print_list(s, "sources", list);
    size_t working = 0;
    EACH(each, f->sources)
        working += !(*each)->error;
    if (!settings_on(s, "json") && !settings_on(s, "csv"))
        printf("\nSources working: %zu of %zu. Nodes up: %zu. GPUs: %zu.\n", working, f->sources.count,
               f->nodes_up, f->totals.gpus);
    return working && working == f->sources.count ? EXIT_OK : EXIT_FAILED;
}

const command check_command = {"check",
                               "Try each source once, and say what fails and how to fix it",
                               {output_options, HUB_OPTIONS},
                               true,
                               run};
