#include "cli/config_keys.h"

#include "base/clock.h"
#include "base/text.h"

/* A wrong key counts as a typing error if at most one letter in so many differs from a real key. */
#define LETTERS_A_TYPO 3

static bool is_in_own_tables(const command *c, const option *wanted) {
    for (size_t i = 0; i < COUNT_OF(c->options); i++)
        for (const option *o = c->options[i]; o && o->name; o++)
            if (o == wanted)
                return true;
    return false;
}

static bool is_given(const settings *s, const char *name, setting_origin weakest) {
    const setting *value = settings_next(s, name, NULL);
    return value && value->origin >= weakest;
}

key_need config_key_need(const invocation *call, const settings *s, const option *o) {
    if (call->command->needs_whole_config)
        return KEY_NEEDED;
    if (is_given(s, o->name, FROM_VARIABLE) || text_equal(o->name, "config"))
        return KEY_NOT_NEEDED;
    return o->is_for_sources || !is_in_own_tables(call->command, o) ? KEY_NEEDED_FOR_SOURCES : KEY_NEEDED;
}

static bool may_be_a_location(const char *value) {
    double number = 0;
    bool on = false;
    return value && !span_number(span_of(value), &number) && !settings_parse_switch(value, &on) &&
           !clock_parse_duration(span_of(value), &number, &(error){0});
}

static bool would_use_default_location(const invocation *call, const settings *s) {
    const option *data = option_find(call->options, span_of("data"));
    if (!data || is_given(s, "data", FROM_CONFIG) || is_given(s, "hub", FROM_CONFIG))
        return false;
    /* A command that lists --data opens the folder. Any other uses it only to find the hub's address. */
    return data->help || !is_given(s, "listen", FROM_CONFIG);
}

key_need config_key_judge_unknown(const invocation *call, const settings *s, const char *key,
                                  const char *value, error *err) {
    AUTO_ARENA arena a = {0};
    suggestion own = option_suggest(call->options, span_of(key)),
               any = option_suggest(call->list_all_options(&a), span_of(key));
    bool is_own = own.nearest && own.distance <= any.distance;
    if (any.nearest)
        error_write(err, "unknown key '%s'; did you mean '%s'?", key, is_own ? own.nearest : any.nearest);
    else
        error_write(err, "unknown key '%s'; the keys are the long flags that `%s --help` lists", key,
                    call->command->needs_whole_config ? call->called : "gpusight hub");
    if (call->command->needs_whole_config)
        return KEY_NEEDED;

    key_need need = any.nearest ? KEY_NOT_NEEDED : KEY_NEEDED_FOR_SOURCES;
    if (is_own) {
        const option *meant = option_find(call->options, span_of(own.nearest));
        if (meant->repeats || !is_given(s, meant->name, FROM_CONFIG))
            need = config_key_need(call, s, meant);
    }
    /* `folder:` is far from `data:`, and to ignore it would be to act on another hub's store. */
    bool is_typo = any.nearest && any.distance * LETTERS_A_TYPO <= strlen(key);
    if (is_typo || !may_be_a_location(value) || !would_use_default_location(call, s))
        return need;
    error_write(
        err,
        "unknown key '%s'; if it names the hub's folder, write it as `data`%s. Otherwise correct or remove "
        "it",
        key, option_find(call->options, span_of("hub")) ? ", and if it is the hub's address, as `hub`" : "");
    return KEY_NEEDED;
}
