#include "cli/arguments.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/document.h"
#include "base/log.h"
#include "base/text.h"
#include "base/textfile.h"
#include "cli/config_keys.h"
#include "source/host_clusters.h"

typedef struct {
    const command *command;
    option_list options;
    settings *settings;
    arena *memory;
    const invocation *call;
} reader;

static bool refuse_flag(const reader *r, const char *word, error *err) {
    span rest = span_of(word), flag;
    span_next(&rest, '=', &flag); /* the value may be a secret */
    span name = flag;
    while (span_drop_prefix(&name, "-"))
        continue;
    const char *nearest = option_suggest(r->options, name).nearest;
    if (nearest)
        return error_set(err, "unknown flag %.*s; did you mean --%s?", SPAN_SHOWN(flag), nearest);
    return error_set(err, "unknown flag %.*s; `%s --help` lists the flags", SPAN_SHOWN(flag),
                     r->call->called);
}

/* `--name`, `--name=value`, `-x` or `-xvalue`. */
static const option *find_flag(const reader *r, const char *word, const char **attached) {
    if (word[1] == '-') {
        const char *equals = strchr(word, '=');
        *attached = equals ? equals + 1 : NULL;
        return option_find(r->options, (span){word + 2, strcspn(word + 2, "=")});
    }
    /* `-listen` is a long flag with a dash missing, not `-l isten`. */
    if (option_find(r->options, (span){word + 1, strcspn(word + 1, "=")}))
        return NULL;
    EACH(o, r->options)
        if (word[1] && (*o)->letter == word[1]) {
            *attached = word[2] ? word + 2 + (word[2] == '=') : NULL;
            return *o;
        }
    return NULL;
}

/* `config` is the file that it is written in, or NULL. A cluster's name before the path stays there. */
static const char *resolve_path(const reader *r, const option *o, const char *config, const char *value) {
    const char *whole = text_or(textfile_resolve(r->memory, config, value), "");
    if (!o->takes_pairs || access(whole, F_OK) == 0)
        return whole;
    const char *path = host_clusters_path_of(value);
    return arena_format(r->memory, "%.*s%s", (int)(path - value), value,
                        text_or(textfile_resolve(r->memory, config, path), ""));
}

static bool takes_commas(const option *o) {
    return text_equal(o->placeholder, "LIST") || text_equal(o->placeholder, "NAMES");
}

static bool may_have_spaces(const option *o) {
    static const char *const kinds[] = {"TEXT", "WORDS", "WHEN", "DATE", "MONTH", "HEADER"};
    return text_choice(o->placeholder, kinds, COUNT_OF(kinds), COUNT_OF(kinds)) < COUNT_OF(kinds);
}

/* What a word that nothing takes was probably meant to be. `last` is the flag just before it, or NULL. */
static const char *advise_on_extra(const reader *r, const char *word, const option *last) {
    const command *c = r->command;
    const char *called = r->call->called;
    arena *a = r->memory;
    bool on = false;
    if (last && last->kind == OPTION_SWITCH && settings_parse_switch(word, &on))
        return arena_format(a, "write --%s alone, or --%s=%s", last->name, last->name, word);
    if (last && may_have_spaces(last))
        return arena_format(a, "if the value of --%s has spaces, put it in quotes", last->name);
    if (last && takes_commas(last))
        return arena_format(a, "join the values of --%s with commas, with no spaces", last->name);
    if (last && last->repeats)
        return arena_format(a, "write --%s again before each value", last->name);
    if (!settings_text(r->settings, "config") &&
        (span_ends(span_of(word), ".yml") || span_ends(span_of(word), ".yaml")))
        return "to read a config file, write --config before it";
    if (c->if_extra)
        return c->if_extra;
    if (c->operand)
        return arena_format(a, "`%s` takes only one %.*s, so run it once for each", called,
                            (int)strcspn(c->operand + (*c->operand == '['), "]"),
                            c->operand + (*c->operand == '['));
    if (last && last->kind != OPTION_SWITCH)
        return arena_format(a, "--%s takes only one value, and `%s` takes only flags", last->name, called);
    return arena_format(a, "`%s` takes only flags, which `%s --help` lists", called, called);
}

static bool read_flags(const reader *r, char *const words[], error *err) {
    const option *last = NULL;
    while (*words) {
        const char *word = *words++, *value = NULL;
        static const option operand = {.name = OPERAND, .kind = OPTION_TEXT, .placeholder = "a value"},
                            object = {.name = OBJECT, .kind = OPTION_TEXT, .placeholder = "a value"};
        const option *plain = r->command->operand && !settings_text(r->settings, OPERAND)       ? &operand
                              : r->command->takes_object && !settings_text(r->settings, OBJECT) ? &object
                                                                                                : NULL;
        if (word[0] != '-' && plain) {
            if (!settings_add(r->settings, plain, word, FROM_FLAG, r->command->operand, err))
                return false;
            last = NULL;
            continue;
        }
        if (word[0] != '-')
            return error_set(err, "unexpected argument '%s'; %s", strchr(word, '@') ? "...@..." : word,
                             advise_on_extra(r, word, last));
        const option *o = find_flag(r, word, &value);
        if (!o)
            return refuse_flag(r, word, err);
        if (!value && o->kind == OPTION_SWITCH)
            value = "true";
        if (!value && (!*words || span_starts(span_of(*words), "--")))
            return error_set(err, "%s needs a value; write it as %s %s", word, word, o->placeholder);
        value = value ? value : *words++;
        last = o;
        if (o->kind == OPTION_PATH)
            value = resolve_path(r, o, NULL, value);
        if (!settings_add(r->settings, o, value, FROM_FLAG, arena_format(r->memory, "--%s", o->name), err))
            return false;
    }
    return true;
}

static bool read_variables_and_defaults(const reader *r, error *err) {
    EACH(each, r->options) {
        const option *o = *each;
        char *name = arena_format(r->memory, "GPUSIGHT_%s", o->name);
        for (char *c = name; *c; c++)
            *c = (char)(*c == '-' ? '_' : toupper((unsigned char)*c));
        const char *value = getenv(name);
        const char *origin = name;
        if (!value && o->variable)
            value = getenv(origin = o->variable);
        if (o->fallback && !settings_add(r->settings, o, o->fallback, FROM_DEFAULT, "the default", err))
            return false;
        if (value && *value && !settings_add(r->settings, o, value, FROM_VARIABLE, origin, err) &&
            !settings_note(r->settings, NULL, err))
            return false;
    }
    return true;
}

static const char *flag_spelling(arena *a, const char *key) {
    span name = span_of(key);
    span_drop_prefix(&name, "--");
    char *spelt = arena_copy(a, name);
    for (char *c = spelt; *c; c++)
        *c = (char)(*c == '_' ? '-' : tolower((unsigned char)*c));
    return spelt;
}

/* False if the reading of the config must stop. */
static bool note_mistake(const reader *r, key_need need, error *err) {
    if (need == KEY_NEEDED)
        return settings_note(r->settings, NULL, err);
    r->settings->has_source_mistakes |= need == KEY_NEEDED_FOR_SOURCES;
    log_line("warning: ignoring a mistake in the config: %s", err->message);
    *err = (error){0};
    return true;
}

static bool note_bad_value(const reader *r, const option *o, error *err) {
    return note_mistake(r, config_key_need(r->call, r->settings, o), err);
}

static const char *place_of(const reader *r, const char *config, const yaml_node_t *node) {
    return arena_format(r->memory, "%s: line %zu", config, document_line(node));
}

static bool add_value(const reader *r, const option *o, const char *text, const char *place, error *err) {
    return settings_add(r->settings, o, text, FROM_CONFIG, place, err) || note_bad_value(r, o, err);
}

static bool refuse_shape(const reader *r, const option *o, const char *place, error *err) {
    error_write(err, "%s: %s takes %s; write it as `%s: %s`", place, o->name,
                o->repeats ? "a text value or a list of them" : "one value", o->name,
                text_or(o->placeholder, "true"));
    return note_bad_value(r, o, err);
}

/* `H100: 3.5` is `H100=3.5`, and `vision: [a, b]` is `vision=a,b`. */
static bool read_pairs(const reader *r, document *y, const option *o, const yaml_node_t *pairs,
                       const char *config, error *err) {
    yaml_node_t *key, *values, *value;
    if (!o->takes_pairs)
        return refuse_shape(r, o, place_of(r, config, pairs), err);
    for (size_t i = 0; document_pair(y, pairs, i, &key, &values); i++) {
        AUTO_BUFFER buffer text = {0};
        /* The blank keeps a cluster's name from being read as part of the user in `user:password@host`. */
        buffer_format(&text, o->names_source ? "%s= " : "%s=", text_or(document_text(key), ""));
        EACH_ITEM(value, y, values)
            buffer_format(&text, "%s%s", value_index ? "," : "", text_or(document_text(value), ""));
        if (!add_value(r, o, buffer_text(&text), place_of(r, config, key), err))
            return false;
    }
    return true;
}

/* `east: [a.txt, b.txt]` is `east=a.txt` and `east=b.txt`. */
static bool read_named_files(const reader *r, document *y, const option *o, const yaml_node_t *pairs,
                             const char *config, error *err) {
    yaml_node_t *key, *files, *file;
    for (size_t i = 0; document_pair(y, pairs, i, &key, &files); i++)
        EACH_ITEM(file, y, files) {
            const char *path = text_or(textfile_resolve(r->memory, config, document_text(file)), ""),
                       *pair = arena_format(r->memory, "%s=%s", text_or(document_text(key), ""), path);
            if (!add_value(r, o, pair, place_of(r, config, file), err))
                return false;
        }
    return true;
}

static bool read_record(const reader *r, document *y, const option *o, const yaml_node_t *pairs,
                        const char *place, error *err) {
    AUTO_BUFFER buffer text = {0};
    yaml_node_t *key, *values, *value;
    for (size_t i = 0; document_pair(y, pairs, i, &key, &values); i++) {
        if (!document_item(y, values, 0))
            buffer_format(&text, "%s=\n", text_or(document_text(key), ""));
        EACH_ITEM(value, y, values)
            buffer_format(&text, "%s=%s\n", text_or(document_text(key), ""),
                          text_or(document_text(value), ""));
    }
    return add_value(r, o, buffer_text(&text), place, err);
}

static bool read_mapping(const reader *r, document *y, const option *o, const yaml_node_t *pairs,
                         const char *config, error *err) {
    if (o->takes_record)
        return read_record(r, y, o, pairs, place_of(r, config, pairs), err);
    if (o->takes_pairs && o->kind == OPTION_PATH)
        return read_named_files(r, y, o, pairs, config, err);
    return read_pairs(r, y, o, pairs, config, err);
}

static bool read_values(const reader *r, document *y, const option *o, const char *config,
                        yaml_node_t *values, error *err) {
    yaml_node_t *value;
    EACH_ITEM(value, y, values) {
        const char *place = place_of(r, config, value), *text = document_text(value);
        if (o->repeats && document_is_mapping(value)) {
            if (!read_mapping(r, y, o, value, config, err))
                return false;
            continue;
        }
        if (!text && value->type == YAML_SCALAR_NODE)
            continue;
        if (!text || (value_index && !o->repeats))
            return refuse_shape(r, o, place, err);
        if (o->kind == OPTION_PATH)
            text = resolve_path(r, o, config, text);
        if (!add_value(r, o, text, place, err))
            return false;
    }
    return true;
}

/* One file can serve every command, so a key is wrong only if no command has it. */
static bool find_unknown_keys(const reader *r, document *y, const char *config, error *err) {
    option_list all = r->call->list_all_options(r->memory);
    yaml_node_t *key, *value;
    for (size_t i = 0; document_pair(y, document_root(y), i, &key, &value); i++) {
        const char *name = flag_spelling(r->memory, document_text(key));
        if (option_find(all, span_of(name)))
            continue;
        key_need need = config_key_judge_unknown(r->call, r->settings, name, document_text(value), err);
        error_write_prefix(err, "%s", place_of(r, config, key));
        if (!note_mistake(r, need, err))
            return false;
    }
    return true;
}

static bool read_config(const reader *r, const char *path, error *err) {
    AUTO_BUFFER buffer text = {0};
    AUTO_DOCUMENT document y = {0};
    if (!textfile_read(path, &text, err))
        return false;
    if (!document_load(&y, buffer_span(&text), err)) {
        if (!r->command->needs_whole_config && option_find(r->options, span_of("data")))
            log_line(
                "the config cannot be read at all; to go on without it, give --data in place of --config");
        return error_prefix(err, "%s", path);
    }
    yaml_node_t *root = document_root(&y), *key, *value;
    if (document_item(&y, root, 0) && !document_is_mapping(root))
        return error_set(
            err, "%s: line %zu: each line of a config must be `key: value`, with a space after the colon",
            path, document_line(root));
    for (size_t i = 0; document_pair(&y, root, i, &key, &value); i++) {
        const option *o = option_find(r->options, span_of(flag_spelling(r->memory, document_text(key))));
        if (o && !read_values(r, &y, o, path, value, err))
            return false;
    }
    return find_unknown_keys(r, &y, path, err);
}

bool arguments_read(const invocation *call, settings *s, error *err) {
    AUTO_ARENA arena a = {0};
    const command *c = call->command;
    reader r = {.command = c, .options = call->options, .settings = s, .memory = &a, .call = call};
    if (!read_flags(&r, call->words, err) || !read_variables_and_defaults(&r, err))
        return false;
    if (c->operand && !c->may_lack_operand && !settings_text(s, OPERAND))
        return error_set(err, "an argument is missing; write `%s %s`%s%s", call->called, c->operand,
                         c->if_missing ? ", " : "", text_or(c->if_missing, ""));
    return !settings_text(s, "config") || read_config(&r, settings_text(s, "config"), err);
}
