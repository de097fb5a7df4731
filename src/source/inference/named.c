#include "source/inference/named.h"

#include "base/address.h"
#include "base/map.h"
#include "base/text.h"
#include "source/inference/watch.h"
#include "source/scrape/targets.h"

#define USUAL_PORT 8000

static bool add_server(scrape_defaults *defaults, span workload, span url, error *err) {
    target_list *list = defaults->list;
    if (span_has(url, "?model=") || span_has(url, "&model="))
        return error_set(err,
                         "a scrape with model= makes llama.cpp's router load that model and keep it awake; "
                         "name a llama-server that has one model");
    if (!scrape_add_target(defaults, url, err))
        return false;
    target *t = &list->targets.items[list->targets.count - 1];
    server_report *identity = ARENA_NEW(&list->memory, server_report);
    /* A Prometheus's `instance` has no path. */
    const char *instance = address_format(&list->memory, t->address, t->port);
    *identity = (server_report){.name = t->name, .workload = arena_text(&list->memory, workload)};
    /* With no address it is no node's, and every shard reads it. */
    *t = (target){
        .type = &server_source, .name = t->name, .instance = instance, .http = t->http, .server = identity};
    return true;
}

static bool add_pair(scrape_defaults *defaults, span pair, error *err) {
    span workload = {0}, url;
    span_next(&pair, '=', &workload);
    workload = span_trim(workload);
    if (!workload.size || !span_trim(pair).size || span_has(workload, "://"))
        return error_set(err, "write WORKLOAD=URL, as in slurm:4242=http://gpu1:8000/metrics; `gpusight "
                              "jobs` lists the ids");
    while (span_next(&pair, ',', &url))
        if (span_trim(url).size && !add_server(defaults, workload, span_trim(url), err))
            return false;
    return true;
}

static bool check_repeats(const target_list *list, size_t first, error *err) {
    AUTO_MAP map by_name = {0};
    for (size_t i = first; i < list->targets.count; i++) {
        const target *t = &list->targets.items[i], *other = map_get(&by_name, span_of(t->name));
        if (other && !text_equal(other->server->workload, t->server->workload))
            return error_set(err,
                             "--inference gives %s to both %s and %s; a server can belong to only one "
                             "workload, so remove one",
                             t->name, other->server->workload, t->server->workload);
        map_put(&by_name, span_of(t->name), t);
    }
    return true;
}

bool inference_list_named(const settings *s, target_list *list, error *err) {
    scrape_defaults defaults = scrape_defaults_from(s, list);
    size_t first = list->targets.count;
    defaults.port = USUAL_PORT;
    /* The exporters' token is not for users' servers. */
    defaults.http.token_file = settings_text(s, "inference-token-file");
    for (const setting *each = NULL; (each = settings_next(s, "inference", each));)
        if (!add_pair(&defaults, span_of(each->text), err) && !settings_note(s, each, err))
            return false;
    return check_repeats(list, first, err) || settings_note_key(s, "inference", err);
}
