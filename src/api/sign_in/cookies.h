/* The hub's cookies. Browsers send a host's to all of its ports, so each name ends with the hub's. */
#pragma once

#include "api/sign_in/options.h"
#include "net/exchange.h"

#define SESSION_COOKIE "gpusight_session"
#define ATTEMPT_COOKIE "gpusight_attempt"

/* The values of those whose names begin so. */
string_array cookies_get(arena *a, const exchange *e, const char *name);
/* With no value, it is taken away. */
void cookies_set(exchange *e, const sign_in_config *config, const char *name, const char *value,
                 double seconds);
/* As the browser has it, with no last slash. */
const char *cookies_site_url(arena *a, const exchange *e, const sign_in_config *config);
/* Whether a page of another site made the browser send this. */
bool cookies_is_from_elsewhere(const exchange *e, const sign_in_config *config);
