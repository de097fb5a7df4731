/* Tells people of findings. What each receiver has had is kept in the finding, so a restart repeats nothing.
 */
#pragma once

#include "base/settings.h"
#include "fleet/findings/findings.h"
#include "net/http_call.h"

extern const option notify_options[];
typedef struct notifier notifier;

/* NULL if the settings are wrong. */
notifier *notifier_new(struct event_base *loop, const settings *s, findings *all, bool demo, error *err);
/* Call after each round of findings. Never waits. */
void notifier_poke(notifier *n, double interval_seconds);
/* Accepts NULL. */
void notifier_free(notifier *n);
