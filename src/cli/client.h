/* Asking the API, of a running hub or of sources read once, and printing its answer. */
#pragma once

#include "base/json.h"
#include "cli/command.h"
#include "fleet/fleet.h"

extern const option client_options[], output_options[];

/* These give an exit status. `route` follows /api/v1/. The caller frees `*answer`. */
int client_ask_hub(const settings *s, const char *route, json_t **answer, error *err);
int client_ask_fleet(const fleet *f, const char *route, json_t **answer, error *err);
/* Adds `name=value` to a route. */
void client_add_parameter(buffer *route, const char *name, const char *value);

bool client_check_output(const settings *s, error *err);
/* As a table, or as --json or --csv ask. */
void client_print_list(const settings *s, const char *subject, const json_t *list);
