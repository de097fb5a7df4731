/* Reading a YAML (or JSON) document, with the line of everything in it. */
#pragma once

#include <yaml.h>

#include "base/error.h"
#include "base/json.h"

typedef struct {
    yaml_document_t tree;
    bool loaded;
} document;

#define AUTO_DOCUMENT AUTO(document_free)

bool document_load(document *y, span text, error *err);
void document_free(document *y);

/* Nodes are borrowed from the document. Every function takes NULL for a node that is absent. */
yaml_node_t *document_root(document *y);
yaml_node_t *document_get(document *y, const yaml_node_t *mapping, const char *key);
/* NULL past the end. Anything that is not a list counts as a list of itself, and null as an empty one. */
yaml_node_t *document_item(document *y, yaml_node_t *list, size_t index);
bool document_pair(document *y, const yaml_node_t *mapping, size_t index, yaml_node_t **key,
                   yaml_node_t **value);
/* NULL for null, a list or a mapping. */
const char *document_text(const yaml_node_t *node);
bool document_is_mapping(const yaml_node_t *node);
size_t document_line(const yaml_node_t *node);
/* Every scalar becomes text or null. The caller frees it. */
json_t *document_to_json(document *y, yaml_node_t *node);
/* Writes JSON's values as YAML. */
void document_write(const json_t *value, buffer *out);

#define EACH_ITEM(item, y, list)                                                                             \
    for (size_t item##_index = 0; ((item) = document_item(y, list, item##_index)); item##_index++)
