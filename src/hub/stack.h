/* The configs that `provision` works out from the hub's flags. The caller frees each. */
#pragma once

#include "base/json.h"
#include "base/settings.h"

json_t *stack_hub_config(const settings *s, const char *folder);
/* NULL if a source's flags are wrong. */
json_t *stack_prometheus_config(settings *s, error *err);
void stack_add_hub_token(json_t *prometheus_config, const settings *s);
