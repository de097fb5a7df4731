/* Prometheus's relabel_configs. Labels are a JSON object of texts. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* Zeroed, it changes nothing. */
typedef struct {
    arena memory;
    ARRAY(struct relabel_rule) rules;
} relabeller;

/* `config` is one item of the list, and must outlive the relabeller. */
bool relabeller_add(relabeller *r, const json_t *config, error *err);
/* False if the target is dropped. */
bool relabeller_apply(const relabeller *r, json_t *labels);
void relabeller_free(relabeller *r);
