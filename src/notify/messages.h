/* What each kind of receiver is sent. A notice is a finding as the API has it, with its `url`. */
#pragma once

#include "base/dates.h"
#include "model/columns.h"

json_t *message_notice(const finding *f, const char *public_url);
/* What tells its alert from every other. */
json_t *message_labels(const finding *f, bool demo);
/* Takes `labels`. The alert gets its end when it is sent. */
json_t *message_alert(const json_t *notice, json_t *labels, bool is_over);
/* It fires while the hub is well, for a dead man's switch. */
json_t *message_watchdog(const char *public_url, double now);
void message_for_alertmanager(json_t *alerts, double now, buffer *out);
/* `id` is that of the silence to renew, or NULL. */
void message_for_silence(const finding *f, const char *id, period when, buffer *out);
void message_for_webhook(json_t *notices, bool demo, buffer *out);
void message_for_owner(const json_t *notice, const char *from, const char *to, double now, buffer *out);
