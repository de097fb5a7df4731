/* Asking the API, of a running hub or of sources read once, and printing its answer. */
#pragma once

#include "base/dates.h"
#include "cli/command.h"
#include "hub/hub.h"
#include "model/columns.h"

extern const option client_options[], output_options[];

typedef struct {
    const settings *settings;
    const char *posted; /* JSON to send to a hub, or NULL */
    hub hub;            /* its own; zeroed when it asks a running one */
    bool keeps_reading; /* its own sources, and not just once */
    const char *method; /* unless it is GET or POST */
} client;

/* A month for a route. `this` and `last` are left to the hub, whose time zone may be another. NULL for a
 * mistake. */
const char *client_read_month(arena *a, const char *typed, period *when, error *err);

#define AUTO_CLIENT AUTO(client_close)
void client_close(client *c);

/* Whether the hub of its config or its data folder is running. */
bool client_finds_hub(settings *s);
/* False where it should ask a hub. */
bool client_reads_sources(settings *s);
/* These give an exit status. With a source's flags, the first reads those sources once. */
int client_open(client *c, settings *s, error *err);
/* The same for a ledger: a hub's, or one made from sources that know their past. */
int client_open_ledger(client *c, settings *s, period when, error *err);
/* `route` follows /api/v1/. The caller frees `*answer`. */
int client_ask(client *c, const char *route, json_t **answer, error *err);
/* Of its own sources. The rest is still worth printing, so it gives a failure only if nothing could be read.
 */
int client_report_failures(client *c);
/* Prints the reply as it comes. */
int client_print_file(client *c, const char *route, error *err);
http_endpoint client_endpoint(arena *a, const settings *s, const char *route);
/* Whether that reply is a refusal that a MUNGE credential may overcome. */
bool client_is_asked_for_munge(const settings *s, long status, span body);
bool client_add_munge(arena *a, http_endpoint *endpoint, error *err);
/* Adds `name=value` to a route. */
void client_add_parameter(buffer *route, const char *name, const char *value);

bool client_check_output(const settings *s, error *err);
/* Prints a list or one item as --json or --csv ask. False if neither does. */
bool client_print_data(const settings *s, column_list columns, const json_t *answer);
/* The same, or else as a table. */
void client_print_list(const settings *s, const char *subject, const json_t *list);

/* The same key in a config file or a variable is the hub's own name, and filters nothing. */
#define CLUSTER_FILTER                                                                                       \
    {                                                                                                        \
        .name = "cluster", .kind = OPTION_TEXT, .placeholder = "NAME", .help = "Include only this cluster",  \
        .repeats = true                                                                                      \
    }
void client_add_clusters(const settings *s, buffer *route);
