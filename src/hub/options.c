#include "hub/options.h"

#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"

const option billing_options[] = {
    {"price", OPTION_TEXT, "LIST",
     "What a GPU-hour costs, by whole words of the model: 'H100=3.50,A100=1.80,*=1'", .repeats = true,
     .takes_pairs = true},
    {"currency", OPTION_TEXT, "CODE", "The prices' currency, if not USD"},
    {"groups", OPTION_TEXT, "NAME=USERS", "Count these users' workloads under this group: vision=ana,ben",
     .repeats = true, .takes_pairs = true},
    {0}};

const option finding_options[] = {
    {"idle-after", OPTION_DURATION, "TIME", "A workload that is idle for this long is a finding", "30m"},
    {"threshold", OPTION_TEXT, "NAME=VALUE", "Change a rule's wait or level, as in hung.after=20m",
     .repeats = true, .takes_pairs = true},
    {"exempt", OPTION_TEXT, "WHO=NAMES",
     "Raise no findings for user=, group= or node=; or idle.user=", .repeats = true, .takes_pairs = true},
    {0}};

const option store_options[] = {
    {"data", OPTION_PATH, "DIR", "Keep history and the ledger here, if not in ~/.local/state/gpusight"},
    {"retention", OPTION_DURATION, "TIME", "Keep history for this long; the ledger is kept for good", "400d"},
    {"max-disk", OPTION_SIZE, "SIZE",
     "Drop the oldest detail past this, such as 50G; else half of the disk that was free"},
    {0}};

bool options_read_billing(settings *s, price_list *prices, map *groups_by_user, error *err) {

    for (const setting *value = NULL; (value = settings_next(s, "price", value));)
        if (!price_list_add(prices, span_of(value->text), err))
            return error_prefix(err, "%s", value->place);
    if (settings_on(s, "demo") && !prices->prices.count)
        price_list_add(prices, span_of("H100=3.50,A100=1.80,L40S=1,*=0.40"), err);
    prices->currency = text_or(prices->currency, "USD");
    for (const setting *value = NULL; (value = settings_next(s, "groups", value));) {
        span users = span_of(value->text), name, user;
        span_next(&users, '=', &name);
        const char *group = arena_text(&s->memory, span_trim(name));
        if (!group || !users.size)
            return error_set(err, "%s: '%s' is not a group; write NAME=USER,USER", value->place, value->text);
        for (span some; span_next(&users, ',', &some);)
            while ((user = span_word(&some)).size) {
                if (map_get(groups_by_user, user) && !text_equal(map_get(groups_by_user, user), group))
                    return error_set(
                        err, "%s: %.*s is in two groups, and time can be billed to only one; drop one",
                        value->place, SPAN_SHOWN(user));
                map_put(groups_by_user, user, group);
            }
    }
    return true;
}

bool options_read_findings(const settings *s, findings *all, double interval_seconds, error *err) {
    findings_configure(all, interval_seconds,
                       settings_text(s, "idle-after") ? settings_number(s, "idle-after") : 1800);
    for (const setting *value = NULL; (value = settings_next(s, "threshold", value));)
        if (!findings_set_threshold(all, span_of(value->text), err))
            return error_prefix(err, "%s", value->place);
    for (const setting *value = NULL; (value = settings_next(s, "exempt", value));)
        if (!findings_add_exemption(all, span_of(value->text), err))
            return error_prefix(err, "%s", value->place);
    return true;
}

const char *options_data_folder(settings *s) {
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    if (settings_text(s, "data"))
        return settings_text(s, "data");
    if (state && state[0] == '/')
        return arena_format(&s->memory, "%s/gpusight", state);
    const struct passwd *user = home && *home ? NULL : getpwuid(getuid());
    return arena_format(&s->memory, "%s/.local/state/gpusight", user ? user->pw_dir : text_or(home, ""));
}

bool options_read_store(settings *s, store_config *config, error *err) {
    const setting *size = settings_next(s, "max-disk", NULL);
    *config = (store_config){settings_on(s, "demo") ? NULL : options_data_folder(s),
                             settings_number(s, "retention"),
                             {size ? size->number : 0, size}};
    return config->retention_seconds > 0 ||
           error_set(err, "--retention: it must be more than nothing; write it as 30d");
}
