#include "source/topology_text.h"

#include "base/text.h"
#include "base/textfile.h"
#include "source/hostlist.h"

#define MOST_PLACES MAX_NODES
#define MOST_LEVELS 32
#define MOST_MENTIONS 1000000
#define LONGEST_NAME_BYTES 255
#define EXAMPLE "write a line as SwitchName=leaf-1 Nodes=gpu[01-16]"

typedef enum { KEY_NAME, KEY_NODES, KEY_SWITCHES, KEY_OF_NO_USE } key_role;

typedef struct {
    const char *name;
    key_role role;
    place_kind kind;
} key;

/* Slurm 26.05, src/plugins/topology: each plugin's *_record.c reads them, and its topology_*.c prints. */
static const key keys[] = {
    {.name = "SwitchName", .role = KEY_NAME, .kind = PLACE_SWITCH},
    {.name = "BlockName", .role = KEY_NAME, .kind = PLACE_BLOCK},
    {.name = "AggregatedBlock", .role = KEY_NAME, .kind = PLACE_BLOCK},
    {.name = "RingName", .role = KEY_NAME, .kind = PLACE_BLOCK},
    {.name = "TorusName", .role = KEY_NAME, .kind = PLACE_BLOCK},
    {.name = "Nodes", .role = KEY_NODES},
    {.name = "Switches", .role = KEY_SWITCHES},
    {.name = "LinkSpeed", .role = KEY_OF_NO_USE},
    {.name = "Level", .role = KEY_OF_NO_USE},
    {.name = "BlockSizes", .role = KEY_OF_NO_USE},
    {.name = "BlockSize", .role = KEY_OF_NO_USE},
    {.name = "BlockIndex", .role = KEY_OF_NO_USE},
    {.name = "RingIndex", .role = KEY_OF_NO_USE},
    {.name = "RingSize", .role = KEY_OF_NO_USE},
    {.name = "Dims", .role = KEY_OF_NO_USE},
};

typedef struct entry entry;
typedef ARRAY(entry *) entry_list;

/* One place. */
struct entry {
    place_label label;
    size_t line, level;
    string_array child_names;
    entry_list children, parents;
    bool is_being_measured, is_measured;
    const void *reached_from; /* the last node or parent that led here */
};

typedef struct {
    topology *topology;
    topology_origin origin;
    arena memory;
    entry_list entries;
    map by_name;
    map by_node; /* from a topology_node's name to the entry_list that names it */
    entry *current;
    size_t line, mentions;
} parser;

static bool count_mention(parser *p, span name, error *err) {
    if (span_has(name, "]") || span_has(name, "=") || span_has(name, ";") || span_has(name, "\"") ||
        span_has(name, "\\") || span_has(name, "*") || text_has_curly_quote(name))
        return error_set(err, "'%.*s' is not a name; write a list as gpu[01-16],gpu20", SPAN_SHOWN(name));
    return ++p->mentions <= MOST_MENTIONS ||
           error_set(err, "the lists have more names than the limit of %d; narrow their ranges",
                     MOST_MENTIONS);
}

static bool add_node(void *context, span name, error *err) {
    parser *p = context;
    if (!count_mention(p, name, err))
        return false;
    const topology_node *node = topology_add_node(p->topology, name, p->line);
    entry_list *named_by = map_get(&p->by_node, span_of(node->name));
    if (!named_by)
        map_put(&p->by_node, span_of(node->name), named_by = ARENA_NEW(&p->memory, entry_list));
    ARRAY_ADD(&p->memory, *named_by, p->current);
    return true;
}

static bool add_child(void *context, span name, error *err) {
    parser *p = context;
    ARRAY_ADD(&p->memory, p->current->child_names, arena_text(&p->memory, name));
    return count_mention(p, name, err);
}

static span without_quotes(span value) {
    static const char *const pairs[][2] = {{"\"", "\""}, {"'", "'"}, {"“", "”"}, {"‘", "’"}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        span inner = value;
        if (span_drop_prefix(&inner, pairs[i][0]) && span_drop_suffix(&inner, pairs[i][1]) &&
            !span_has(inner, pairs[i][1]))
            return span_trim(inner);
    }
    return value;
}

static bool begin_entry(parser *p, const key *k, span name, error *err) {
    if (!name.size)
        return error_set(err, "%s has no name after it; " EXAMPLE, k->name);
    if (p->origin == TOPOLOGY_TYPED && span_before_first(name, " \t=\"").size < name.size)
        return error_set(err, "'%.*s' is not one name; " EXAMPLE, SPAN_SHOWN(name));
    if (p->origin == TOPOLOGY_TYPED && name.size > LONGEST_NAME_BYTES)
        return error_set(err, "a name is over the limit of %d bytes; shorten it", LONGEST_NAME_BYTES);
    if (p->entries.count == MOST_PLACES)
        return error_set(err, "there are more places than the limit of %d", MOST_PLACES);
    const char *text = arena_text(&p->topology->memory, name);
    p->current = map_get(&p->by_name, span_of(text));
    if (p->current)
        return p->origin == TOPOLOGY_PRINTED ||
               error_set(err, "%.*s is on line %zu already; list all its members on one line",
                         SPAN_SHOWN(name), p->current->line);
    p->current = ARENA_NEW(&p->memory, entry);
    *p->current = (entry){.label = {.name = text, .kind = k->kind}, .line = p->line};
    ARRAY_ADD(&p->memory, p->entries, p->current);
    map_put(&p->by_name, span_of(text), p->current);
    return true;
}

static bool refuse_key(span name, error *err) {
    suggestion near = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        text_suggest(&near, keys[i].name);
    if (near.nearest)
        return error_set(err, "'%.*s' is not a key; did you mean %s?", SPAN_SHOWN(name), near.nearest);
    return error_set(err, "'%.*s' is not a key; " EXAMPLE, SPAN_SHOWN(name));
}

static bool take_pair(parser *p, span name, span value, error *err) {
    const key *k = NULL;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (span_is_caseless(name, keys[i].name))
            k = &keys[i];
    if (!k)
        return p->origin == TOPOLOGY_PRINTED || refuse_key(name, err);
    if (k->role == KEY_NAME)
        return begin_entry(p, k, value, err);
    /* Slurm prints "(null)" for a list that it lacks. */
    if (k->role == KEY_OF_NO_USE || span_is(value, "(null)"))
        return true;
    if (!p->current)
        return p->origin == TOPOLOGY_PRINTED ||
               error_set(err, "%s= has no SwitchName= or BlockName= before it; " EXAMPLE, k->name);
    return hostlist_line(value, k->role == KEY_NODES ? add_node : add_child, p, err);
}

/* People put blanks round the sign and after commas, so a value runs up to the word before the next sign. */
static span take_value(span *rest) {
    span value = span_before_first(*rest, "=");
    if (value.size < rest->size) {
        value = span_trim(value);
        value.size -= span_after_last(value, " \t,;").size;
    }
    *rest = span_trim(span_from(*rest, (size_t)(value.at + value.size - rest->at)));
    value = span_trim(value);
    while (span_drop_suffix(&value, ",") || span_drop_suffix(&value, ";"))
        value = span_trim(value);
    return without_quotes(value);
}

static bool take_line(parser *p, span line, error *err) {
    span first = line;
    p->current = NULL;
    if (!line.size || (p->origin == TOPOLOGY_PRINTED && !span_has(line, "=")))
        return true;
    if (span_is_caseless(span_word(&first), "include"))
        return error_set(err, "Include is not supported; put that file's lines here");
    if (span_starts(line, "---") || span_starts(line, "- "))
        return error_set(err, "this is YAML; give the form of topology.conf, which `scontrol show topology` "
                              "prints too");
    while (line.size) {
        span name;
        if (!span_has(line, "="))
            return error_set(err, "'%.*s' has no '='; " EXAMPLE, SPAN_SHOWN(line));
        span_next(&line, '=', &name);
        span value = line.size ? take_value(&line) : line;
        if (!take_pair(p, span_trim(name), value, err))
            return false;
    }
    return true;
}

static bool take_lines(parser *p, span text, error *err) {
    AUTO_BUFFER buffer joined = {0};
    span line;
    for (size_t number = 1; span_next(&text, '\n', &line); number++) {
        if (!joined.size)
            p->line = number;
        line = span_trim(span_before_first(line, "#"));
        bool goes_on = span_drop_suffix(&line, "\\");
        buffer_add(&joined, line);
        if (goes_on && text.size) {
            buffer_add(&joined, span_of(" "));
            continue;
        }
        if (!take_line(p, span_trim(buffer_span(&joined)), err))
            return error_prefix(err, "line %zu", p->line);
        buffer_truncate(&joined, 0);
    }
    return true;
}

static bool refuse_child(const parser *p, const entry *parent, const char *name, error *err) {
    suggestion near = {.typed = span_of(name)};
    EACH(other, p->entries)
        if (*other != parent)
            text_suggest(&near, (*other)->label.name);
    if (near.nearest)
        return error_set(err,
                         "line %zu: the switch %.*s has no line of its own; add one, or did you mean %s?",
                         parent->line, SPAN_SHOWN(near.typed), near.nearest);
    return error_set(err,
                     "line %zu: the switch %.*s has no line of its own; add one, or list nodes in Nodes=",
                     parent->line, SPAN_SHOWN(near.typed));
}

static bool link_entries(parser *p, error *err) {
    EACH(each, p->entries) {
        entry *parent = *each;
        EACH(name, parent->child_names) {
            entry *child = map_get(&p->by_name, span_of(*name));
            if (!child && p->origin == TOPOLOGY_TYPED)
                return refuse_child(p, parent, *name, err);
            if (!child || child->reached_from == parent)
                continue;
            child->reached_from = parent;
            ARRAY_ADD(&p->memory, parent->children, child);
            ARRAY_ADD(&p->memory, child->parents, parent);
        }
    }
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most MOST_LEVELS deep */
static bool measure(entry *e, size_t depth, error *err) {
    if (e->is_measured)
        return true;
    e->is_being_measured = true;
    EACH(each, e->children) {
        entry *child = *each;
        if (child->is_being_measured)
            return error_set(err,
                             "line %zu: %s is under itself, by way of %s; take it out of Switches=", e->line,
                             child->label.name, e->label.name);
        if (depth < MOST_LEVELS && !measure(child, depth + 1, err))
            return false;
        if (child->level >= e->level)
            e->level = child->level + 1;
        if (depth + e->level > MOST_LEVELS)
            return error_set(err, "line %zu: switches are nested deeper than the limit of %d levels", e->line,
                             MOST_LEVELS);
    }
    e->is_being_measured = false;
    e->is_measured = true;
    return true;
}

static int by_level(const void *a, const void *b) {
    const entry *first = *(entry *const *)a, *second = *(entry *const *)b;
    if (first->level != second->level)
        return first->level < second->level ? -1 : 1;
    return (first->line > second->line) - (first->line < second->line);
}

static void reach(parser *p, const topology_node *node, entry_list entries, entry_list *reached) {
    EACH(e, entries)
        if ((*e)->reached_from != node) {
            (*e)->reached_from = node;
            ARRAY_ADD(&p->memory, *reached, *e);
        }
}

static bool are_the_same(const entry_list *a, const entry_list *b) {
    return a->count == b->count && memcmp(a->items, b->items, a->count * sizeof *a->items) == 0;
}

static bool place_nodes(parser *p, error *err) {
    entry_list reached = {0};
    const entry_list *last_named_by = NULL;
    place_labels places = {0};
    EACH(each, p->topology->nodes) {
        topology_node *node = *each;
        const entry_list *named_by = map_get(&p->by_node, span_of(node->name));
        /* Neighbours share one list. */
        if (last_named_by && are_the_same(named_by, last_named_by)) {
            node->places = places;
            continue;
        }
        reached.count = 0;
        reach(p, node, *named_by, &reached);
        for (size_t i = 0; i < reached.count && reached.count <= MAX_PLACES_OF_A_NODE; i++)
            reach(p, node, reached.items[i]->parents, &reached);
        if (reached.count > MAX_PLACES_OF_A_NODE)
            return error_set(err,
                             "line %zu: %.*s is in more places than the limit of %d; write switches that "
                             "join the same leaves as one",
                             node->line, SPAN_SHOWN(span_of(node->name)), MAX_PLACES_OF_A_NODE);
        ARRAY_SORT(reached, by_level);
        places = (place_labels){0};
        ARRAY_RESERVE(&p->topology->memory, places, reached.count);
        EACH(e, reached)
            ARRAY_ADD(&p->topology->memory, places, (*e)->label);
        node->places = places;
        last_named_by = named_by;
    }
    return true;
}

bool topology_parse(span text, topology_origin origin, topology *into, error *err) {
    parser p = {.topology = into, .origin = origin};
    bool is_good = take_lines(&p, text, err) && link_entries(&p, err);
    EACH(e, p.entries)
        is_good = is_good && measure(*e, 1, err);
    is_good = is_good && place_nodes(&p, err);
    into->place_count = p.entries.count;
    map_free(&p.by_name);
    map_free(&p.by_node);
    arena_free(&p.memory);
    return is_good;
}

bool topology_read_file(const char *path, topology *into, error *err) {
    AUTO_BUFFER buffer text = {0};
    if (!textfile_read(path, &text, err))
        return error_prefix(err, "--topology-file");
    if (!topology_parse(buffer_span(&text), TOPOLOGY_TYPED, into, err))
        return error_prefix(err, "%s", path);
    return into->nodes.count || error_set(err, "%s names no node; " EXAMPLE, path);
}
