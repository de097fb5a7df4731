#include "hub/options.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/text.h"
#include "billing/price_file.h"
#include "model/cluster_name.h"
#include "model/money.h"
#include "model/user_groups.h"
#include "source/clusters.h"
#include "source/topology_text.h"

const option billing_options[] = {
    {.name = "price",
     .kind = OPTION_TEXT,
     .placeholder = "LIST",
     .help = "The price of a GPU-hour for each model, matched by whole words of its name: "
             "'H100=3.50,A100=1.80,*=1'",
     .repeats = true,
     .takes_pairs = true,
     .is_for_sources = true},
    {.name = "prices",
     .kind = OPTION_PATH,
     .placeholder = "FILE",
     .help = "A CSV file of dated prices, with the columns from and price, and optionally model, partition, "
             "qos, cluster, node, instance_type",
     .is_for_sources = true},
    {.name = "budgets",
     .kind = OPTION_TEXT,
     .placeholder = "LIST",
     .help = "What each group may spend in a month: 'vision=5000,*=1000'",
     .repeats = true,
     .takes_pairs = true,
     .is_for_sources = true},
    {.name = "energy-price",
     .kind = OPTION_TEXT,
     .placeholder = "AMOUNT",
     .help = "The price of one kWh of electricity",
     .is_for_sources = true},
    {.name = "carbon-intensity",
     .kind = OPTION_TEXT,
     .placeholder = "GRAMS",
     .help = "The grams of CO2 emitted for one kWh of electricity",
     .is_for_sources = true},
    {.name = "timezone",
     .kind = OPTION_TEXT,
     .placeholder = "ZONE",
     .help = "The time zone for days and months, such as Europe/Paris; by default this machine's"},
    {.name = "currency",
     .kind = OPTION_TEXT,
     .placeholder = "CODE",
     .help = "The currency of the prices; by default USD",
     .is_for_sources = true},
    {.name = "groups",
     .kind = OPTION_TEXT,
     .placeholder = "NAME=USERS",
     .help = "Count these users' workloads under this group, whatever their account: vision=ana,ben",
     .repeats = true,
     .takes_pairs = true,
     .is_for_sources = true},
    {.name = "default-groups",
     .kind = OPTION_TEXT,
     .placeholder = "NAME=USERS",
     .help = "Like --groups, but only for workloads that have no account or namespace",
     .repeats = true,
     .takes_pairs = true,
     .is_for_sources = true},
    {.name = "separate-clusters",
     .kind = OPTION_TEXT,
     .placeholder = "NAMES",
     .help = "Keep these clusters' users and groups apart from those with the same name in other clusters, "
             "and show them as CLUSTER/ana",
     .repeats = true,
     .is_for_sources = true},
    {0}};

const option finding_options[] = {
    {.name = "idle-after",
     .kind = OPTION_DURATION,
     .placeholder = "TIME",
     .help = "Raise a finding when a workload has been idle for this long",
     .fallback = "30m",
     .is_for_sources = true},
    {.name = "threshold",
     .kind = OPTION_TEXT,
     .placeholder = "NAME=VALUE",
     .help = "Change the delay or the limit at which a finding is raised, such as hung.after=20m",
     .repeats = true,
     .takes_pairs = true,
     .is_for_sources = true},
    {.name = "exempt",
     .kind = OPTION_TEXT,
     .placeholder = "WHO=NAMES",
     .help = "Raise no findings for user=NAMES, group=NAMES or node=NAMES; for one kind only, write it as "
             "idle.user=NAMES",
     .repeats = true,
     .takes_pairs = true,
     .is_for_sources = true},
    {0}};

const option place_options[] = {
    {.name = "topology-file",
     .kind = OPTION_PATH,
     .placeholder = "FILE",
     .help =
         "A file that says which nodes share a switch or a block, in the format of Slurm's topology.conf"},
    {0}};

const option store_options[] = {
    {.name = "data",
     .kind = OPTION_PATH,
     .placeholder = "DIR",
     .help = "The folder for history and the ledger; by default ~/.local/state/gpusight"},
    {.name = "retention",
     .kind = OPTION_DURATION,
     .placeholder = "TIME",
     .help = "Keep history for this long, at least one day; the ledger is never deleted",
     .fallback = "400d"},
    {.name = "max-disk",
     .kind = OPTION_SIZE,
     .placeholder = "SIZE",
     .help = "Delete the oldest detailed history when the store grows past this size, such as 50G; by "
             "default half of the space available on its disk"},
    {0}};

static bool read_rate(const settings *s, const char *name, bool is_money, price_list *list, maybe *rate,
                      error *err) {
    const setting *value = settings_next(s, name, NULL);
    span amount = span_of(settings_text(s, name));
    double number = 0;
    if (value && ((is_money && !money_take_currency(&list->memory, &amount, &list->currency, err)) ||
                  !money_parse(amount, '.', &number, err)))
        return settings_note(s, value, err);
    *rate = (maybe){number, value};
    return true;
}

static void add_demo_prices(price_list *prices) {
    error ignored;
    price_list_add(prices, span_of("H100=3.50,A100=1.80,L40S=1,*=0.40"), &ignored);
    /* A week passes the first, and no month the others. */
    if (!prices->budgets.count)
        price_list_add_budgets(prices, span_of("research=500,language=90000,inference=20000"), &ignored);
    prices->kilowatt_hour_price = maybe_or(prices->kilowatt_hour_price, known(0.15));
    prices->kilowatt_hour_grams = maybe_or(prices->kilowatt_hour_grams, known(300));
}

static bool read_prices(const settings *s, price_list *prices, error *err) {
    for (const setting *value = NULL; (value = settings_next(s, "price", value));)
        if (!price_list_add(prices, span_of(value->text), err) && !settings_note(s, value, err))
            return false;
    if (settings_text(s, "prices") && !price_file_read(settings_text(s, "prices"), prices, err) &&
        !settings_note_key(s, "prices", err))
        return false;
    for (const setting *value = NULL; (value = settings_next(s, "budgets", value));)
        if (!price_list_add_budgets(prices, span_of(value->text), err) && !settings_note(s, value, err))
            return false;
    return read_rate(s, "energy-price", true, prices, &prices->kilowatt_hour_price, err) &&
           read_rate(s, "carbon-intensity", false, prices, &prices->kilowatt_hour_grams, err);
}

const price_list *options_read_prices(const settings *s, error *err) {
    price_list *prices = price_list_new(settings_text(s, "currency"));
    if (!read_prices(s, prices, err)) {
        price_list_release(prices);
        return NULL;
    }
    if (settings_on(s, "demo") && !prices->prices.count)
        add_demo_prices(prices);
    EACH(p, prices->prices)
        p->is_of_own_cluster = p->cluster && span_is_caseless(span_of(clusters_own_name(s)), p->cluster);
    prices->currency = text_or(prices->currency, "USD");
    return prices;
}

static bool add_user(arena *a, map *groups_by_user, user_group given, error *err) {
    const user_group *earlier = map_get(groups_by_user, span_of(given.user));
    if (earlier && earlier->is_default != given.is_default)
        return error_set(err, "%.120s is in both `groups` and `default-groups`; remove one", given.user);
    if (earlier && !text_equal(earlier->group, given.group))
        return error_set(err, "%.120s is in two groups, and time can be billed to only one; remove one",
                         given.user);
    user_group *kept = ARENA_NEW(a, user_group);
    *kept = given;
    map_put(groups_by_user, span_of(kept->user), kept);
    return true;
}

static bool read_groups(settings *s, bool is_default, map *groups_by_user, error *err) {
    const char *key = is_default ? "default-groups" : "groups";
    for (const setting *value = NULL; (value = settings_next(s, key, value));) {
        span users = span_of(value->text), name, user;
        span_next(&users, '=', &name);
        const char *group = arena_text(&s->memory, span_trim(name));
        if (!group || !users.size) {
            error_write(err, "'%s' is not a group; write NAME=USER,USER", value->text);
            if (!settings_note(s, value, err))
                return false;
            continue;
        }
        for (span some; span_next(&users, ',', &some);)
            while ((user = span_word(&some)).size) {
                user_group given = {
                    .user = arena_copy(&s->memory, user), .group = group, .is_default = is_default};
                if (!add_user(&s->memory, groups_by_user, given, err) && !settings_note(s, value, err))
                    return false;
            }
    }
    return true;
}

bool options_read_groups(settings *s, map *groups_by_user, error *err) {
    return read_groups(s, false, groups_by_user, err) && read_groups(s, true, groups_by_user, err);
}

bool options_read_separate_clusters(settings *s, string_array *clusters, error *err) {
    for (const setting *value = NULL; (value = settings_next(s, "separate-clusters", value));)
        for (span rest = span_of(value->text), name; span_next(&rest, ',', &name);) {
            name = span_trim(name);
            if (!name.size || !span_only(name, CLUSTER_NAME_CHARACTERS)) {
                error_write(err, "'%.*s' is not a cluster's name; write NAME,NAME", SPAN_SHOWN(name));
                if (!settings_note(s, value, err))
                    return false;
            }
            ARRAY_ADD(&s->memory, *clusters, arena_copy(&s->memory, name));
        }
    return true;
}

bool options_read_findings(const settings *s, findings *all, double interval_seconds, error *err) {
    findings_configure(all, interval_seconds,
                       settings_text(s, "idle-after") ? settings_number(s, "idle-after") : 1800);
    if (settings_on(s, "demo"))
        all->thresholds.after_seconds[FINDING_OVER_BUDGET] = 0;
    for (const setting *value = NULL; (value = settings_next(s, "threshold", value));)
        if (!findings_set_threshold(all, span_of(value->text), err) && !settings_note(s, value, err))
            return false;
    for (const setting *value = NULL; (value = settings_next(s, "exempt", value));)
        if (!findings_add_exemption(all, span_of(value->text), err) && !settings_note(s, value, err))
            return false;
    return true;
}

bool options_read_topology(const settings *s, topology *into, error *err) {
    const char *path = settings_text(s, "topology-file");
    return !path || topology_read_file(path, into, err) || settings_note_key(s, "topology-file", err);
}

const char *options_data_folder(settings *s) {
    return folder_for_state(&s->memory, settings_text(s, "data"));
}

static bool check_retention(const setting *retention, error *err) {
    if (retention->number >= 86400)
        return true;
    span amount = span_trim(span_of(retention->text));
    double months = 0;
    if (span_drop_suffix(&amount, "m") && span_number(span_trim(amount), &months) && months > 0)
        return error_set(
            err, "a retention of '%s' is %g minutes, and the minimum is one day; for %g months, write %.0fd",
            retention->text, months, months, ceil(months * 365 / 12));
    return error_set(
        err, "a retention of '%s' is too short, as the minimum is one day; write it in days, as in 30d",
        retention->text);
}

bool options_read_store(settings *s, store_config *config, error *err) {
    const setting *retention = settings_next(s, "retention", NULL),
                  *size = settings_next(s, "max-disk", NULL);
    *config = (store_config){.folder = settings_on(s, "demo") ? NULL : options_data_folder(s),
                             .retention_seconds = retention->number,
                             .most_bytes = size ? known(size->number) : UNKNOWN};
    return check_retention(retention, err) || settings_note(s, retention, err);
}
