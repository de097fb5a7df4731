#include "base/document.h"

#include <ctype.h>

#include "base/text.h"
#include "base/yaml_mistake.h"

static void open_parser(yaml_parser_t *parser, span text) {
    yaml_parser_initialize(parser);
    yaml_parser_set_input_string(parser, (const unsigned char *)text.at, text.size);
}

/* libyaml slows down badly on deep nesting, so this comes before loading. */
static bool check_shape(span text, error *err) {
    AUTO(yaml_parser_delete) yaml_parser_t parser;
    open_parser(&parser, text);
    for (int depth = 0, documents = 0;;) {
        AUTO(yaml_event_delete) yaml_event_t event = {0};
        if (!yaml_parser_parse(&parser, &event))
            return yaml_explain_mistake(&parser, text, err);
        bool opens = event.type == YAML_SEQUENCE_START_EVENT || event.type == YAML_MAPPING_START_EVENT;
        size_t line = event.start_mark.line + 1;
        if (opens && !depth && documents++)
            return error_set(err, "line %zu: a second document starts here; remove the --- above it", line);
        depth += opens - (event.type == YAML_SEQUENCE_END_EVENT || event.type == YAML_MAPPING_END_EVENT);
        if (depth > MAX_NESTING)
            return error_set(err, "line %zu: " TOO_DEEP, line);
        if (event.type == YAML_STREAM_END_EVENT)
            return true;
    }
}

/* People write `[gpu[01-16], gpu20]`, which YAML forbids. While it is parsed, the brackets and commas of
 * such a range are swapped for private-use characters. */
static const char range_marks[] = "[],";
#define STAND_IN_PREFIX "\xEE\x80"

static void hide_ranges(span text, buffer *out) {
    const char *range_end = NULL;
    for (const char *c = text.at, *end = text.at + text.size; c < end; c++) {
        if (*c == '[' && c > text.at && (isalnum((unsigned char)c[-1]) || strchr("-_.", c[-1]))) {
            const char *close = c + 1;
            while (close < end && span_only((span){close, 1}, DIGITS ",-"))
                close++;
            range_end = close < end && *close == ']' ? close : NULL;
        }
        const char *mark = range_end && c <= range_end ? strchr(range_marks, *c) : NULL;
        if (mark)
            buffer_format(out, STAND_IN_PREFIX "%c", 0x80 + (int)(mark - range_marks));
        else
            buffer_add_char(out, *c);
    }
}

static void restore_ranges(yaml_node_t *node) {
    yaml_char_t *value = node->data.scalar.value;
    size_t kept = 0, size = node->data.scalar.length;
    for (size_t i = 0; i < size; i++) {
        bool hidden = i + 2 < size && memcmp(value + i, STAND_IN_PREFIX, 2) == 0 && value[i + 2] >= 0x80 &&
                      value[i + 2] <= 0x82;
        value[kept++] = hidden ? (yaml_char_t)range_marks[value[i += 2] - 0x80] : value[i];
    }
    value[kept] = '\0';
    node->data.scalar.length = kept;
}

/* To YAML they are part of the value, which nobody means. Each takes three bytes. */
static void drop_curly_quotes(yaml_node_t *node) {
    char *value = (char *)node->data.scalar.value;
    size_t size = node->data.scalar.length;
    if (node->data.scalar.style != YAML_PLAIN_SCALAR_STYLE || size < 6 ||
        !text_has_curly_quote((span){value, 3}) || !text_has_curly_quote((span){value + size - 3, 3}) ||
        text_has_curly_quote((span){value + 3, size - 6}))
        return;
    memmove(value, value + 3, size - 6);
    value[node->data.scalar.length = size - 6] = '\0';
    node->data.scalar.style = YAML_DOUBLE_QUOTED_SCALAR_STYLE;
}

bool document_load(document *y, span text, error *err) {
    AUTO_BUFFER buffer prepared = {0};
    hide_ranges(text, &prepared);
    text = buffer_span(&prepared);
    if (!check_shape(text, err))
        return false;
    AUTO(yaml_parser_delete) yaml_parser_t parser;
    open_parser(&parser, text);
    y->loaded = yaml_parser_load(&parser, &y->tree);
    if (!y->loaded)
        return yaml_explain_mistake(&parser, text, err);
    for (yaml_node_t *node = y->tree.nodes.start; node < y->tree.nodes.top; node++)
        if (node->type == YAML_SCALAR_NODE) {
            restore_ranges(node);
            drop_curly_quotes(node);
        }
    return true;
}

void document_free(document *y) {
    if (y->loaded)
        yaml_document_delete(&y->tree);
    y->loaded = false;
}

yaml_node_t *document_root(document *y) {
    return yaml_document_get_root_node(&y->tree);
}

bool document_is_mapping(const yaml_node_t *node) {
    return node && node->type == YAML_MAPPING_NODE;
}

bool document_pair(document *y, const yaml_node_t *mapping, size_t index, yaml_node_t **key,
                   yaml_node_t **value) {
    if (!document_is_mapping(mapping) ||
        mapping->data.mapping.pairs.start + index >= mapping->data.mapping.pairs.top)
        return false;
    *key = yaml_document_get_node(&y->tree, mapping->data.mapping.pairs.start[index].key);
    *value = yaml_document_get_node(&y->tree, mapping->data.mapping.pairs.start[index].value);
    return true;
}

static yaml_node_t *own_value(document *y, const yaml_node_t *mapping, const char *wanted) {
    yaml_node_t *key, *value;
    for (size_t i = 0; document_pair(y, mapping, i, &key, &value); i++)
        if (text_equal(document_text(key), wanted))
            return value;
    return NULL;
}

yaml_node_t *document_get(document *y, const yaml_node_t *mapping, const char *key) {
    /* `<<: *defaults` lends another mapping's keys, and may form a loop. */
    for (int merges = 0; mapping && merges < MAX_NESTING; merges++) {
        yaml_node_t *value = own_value(y, mapping, key);
        if (value)
            return value;
        mapping = own_value(y, mapping, "<<");
    }
    return NULL;
}

yaml_node_t *document_item(document *y, yaml_node_t *list, size_t index) {
    if (!list || list->type != YAML_SEQUENCE_NODE)
        return index == 0 && (document_text(list) || document_is_mapping(list)) ? list : NULL;
    yaml_node_item_t *item = list->data.sequence.items.start + index;
    return item < list->data.sequence.items.top ? yaml_document_get_node(&y->tree, *item) : NULL;
}

const char *document_text(const yaml_node_t *node) {
    if (!node || node->type != YAML_SCALAR_NODE)
        return NULL;
    const char *text = (const char *)node->data.scalar.value;
    bool null = !*text || text_equal(text, "~") || text_equal(text, "null");
    return null && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE ? NULL : text;
}

size_t document_line(const yaml_node_t *node) {
    return node ? node->start_mark.line + 1 : 1;
}

/* Aliases can make a small document a vast or endless tree. */
/* NOLINTNEXTLINE(misc-no-recursion): its depth is bounded */
static json_t *to_json(document *y, yaml_node_t *node, int depth, long *budget) {
    yaml_node_t *key, *value;
    if (!node || node->type == YAML_SCALAR_NODE || depth > MAX_NESTING || --*budget < 0)
        return json_from_text(document_text(node));
    json_t *made = document_is_mapping(node) ? json_object() : json_array();
    for (size_t i = 0; document_pair(y, node, i, &key, &value); i++)
        json_object_set_new(made, text_or(document_text(key), ""), to_json(y, value, depth + 1, budget));
    json_t *merged = json_object_get(made, "<<");
    json_object_update_missing(made, merged);
    EACH_JSON(each, merged)
        json_object_update_missing(made, each);
    for (size_t i = 0; json_is_array(made) && (value = document_item(y, node, i)); i++)
        json_array_append_new(made, to_json(y, value, depth + 1, budget));
    return made;
}

json_t *document_to_json(document *y, yaml_node_t *node) {
    return to_json(y, node, 0, &(long){20000 + 10 * (y->tree.nodes.top - y->tree.nodes.start)});
}

static int add_scalar(yaml_document_t *tree, const char *text, yaml_scalar_style_t style) {
    return yaml_document_add_scalar(tree, NULL, (const yaml_char_t *)text, (int)strlen(text), style);
}

static int add_node(yaml_document_t *tree, const json_t *value) { /* NOLINT(misc-no-recursion) */
    AUTO_BUFFER buffer plain = {0};
    const char *key;
    json_t *member;
    if (!json_is_object(value) && !json_is_array(value)) {
        json_write(&plain, value, 0);
        return json_is_string(value)
                   ? add_scalar(tree, json_string_value(value), YAML_DOUBLE_QUOTED_SCALAR_STYLE)
                   : add_scalar(tree, buffer_text(&plain), YAML_PLAIN_SCALAR_STYLE);
    }
    int node = json_is_object(value) ? yaml_document_add_mapping(tree, NULL, YAML_BLOCK_MAPPING_STYLE)
                                     : yaml_document_add_sequence(tree, NULL, YAML_BLOCK_SEQUENCE_STYLE);
    json_object_foreach((json_t *)value, key, member)
        yaml_document_append_mapping_pair(tree, node, add_scalar(tree, key, YAML_ANY_SCALAR_STYLE),
                                          add_node(tree, member));
    EACH_JSON(item, value)
        yaml_document_append_sequence_item(tree, node, add_node(tree, item));
    return node;
}

static int add_written(void *out, unsigned char *bytes, size_t size) {
    buffer_add(out, (span){(const char *)bytes, size});
    return 1;
}

void document_write(const json_t *value, buffer *out) {
    yaml_document_t tree;
    yaml_emitter_t emitter;
    yaml_document_initialize(&tree, NULL, NULL, NULL, 1, 1);
    add_node(&tree, value);
    yaml_emitter_initialize(&emitter);
    yaml_emitter_set_output(&emitter, add_written, out);
    yaml_emitter_set_width(&emitter, -1);
    yaml_emitter_dump(&emitter, &tree);
    yaml_emitter_delete(&emitter);
}
