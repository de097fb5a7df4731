#include "cli/trouble.h"

#include "base/text.h"

/* The other kinds only find targets, or tell of the past. */
#define READERS "kind=local&kind=ssh&kind=scrape&kind=slurm&kind=kube&kind=prometheus&kind=demo"

const option trouble_options[] = {{.name = "exit-code",
                                   .kind = OPTION_SWITCH,
                                   .help = "Exit with status 1 if a warning or worse is open and not "
                                           "silenced, or with 3 if the state is unknown"},
                                  {0}};

static bool lists_any(client *c, const char *route, const char *otherwise, error *err) {
    AUTO_JSON json_t *list = NULL;
    return client_ask(c, route, &list, err) == EXIT_OK &&
           (json_get_number(list, "total").value > 0 || error_set(err, "cannot tell: %s", otherwise));
}

/* Some node has `value` in that field. With no field, there is some node. */
static bool knows_node(client *c, const char *field, const char *value, error *err) {
    AUTO_BUFFER buffer route = {0};
    buffer_add_text(&route, "nodes?limit=1");
    client_add_clusters(c->settings, &route);
    if (field)
        client_add_parameter(&route, field, value);
    return lists_any(c, buffer_text(&route), "no such node is known; `gpusight nodes` lists them", err);
}

static bool refuse_name(client *c, const char *flag, const char *field, const char *name, error *err) {
    AUTO_BUFFER buffer route = {0};
    AUTO_JSON json_t *list = NULL;
    suggestion near = {.typed = span_of(name)};
    buffer_format(&route, "nodes?limit=1000000000&values=%s", field);
    client_add_clusters(c->settings, &route);
    if (client_ask(c, buffer_text(&route), &list, err) != EXIT_OK)
        return false;
    EACH_JSON(item, json_object_get(list, "items"))
        if (json_get_text(item, "value"))
            text_suggest(&near, json_get_text(item, "value"));
    if (near.nearest)
        return error_set(err, "cannot tell: no %s is named '%.120s'; did you mean '%.120s'?", flag, name,
                         near.nearest);
    return error_set(err, "cannot tell: no %s is named '%.120s'; `gpusight nodes` lists them", flag, name);
}

static bool knows_each(client *c, const char *flag, const char *field, error *err) {
    for (const setting *name = NULL; (name = settings_next(c->settings, flag, name));)
        if (!knows_node(c, field, name->text, err))
            return refuse_name(c, flag, field, name->text, err);
    return true;
}

bool trouble_can_be_seen(client *c, error *err) {
    if (!lists_any(c, "sources?limit=1&up=true&" READERS,
                   "every source is failing, or has not been read yet; `gpusight sources` says which", err))
        return false;
    return knows_each(c, "node", "name", err) && knows_each(c, "place", "places", err) &&
           knows_node(c, NULL, NULL, err);
}

bool trouble_is_in(const json_t *list) {
    EACH_JSON(item, json_object_get(list, "items"))
        if (text_equal(json_get_text(item, "state"), "open") &&
            !json_is_true(json_object_get(item, "silenced")) &&
            !text_equal(json_get_text(item, "severity"), "info"))
            return true;
    return false;
}
