/* What each kind of receiver is sent. No I/O. */
#pragma once

#include "base/buffer.h"
#include "store/findings.h"

void message_for_alertmanager(finding_list news, double now, bool demo, buffer *out);
void message_for_webhook(finding_list news, bool demo, buffer *out);
void message_for_owner(const finding *idle, const char *from, const char *to, double now, buffer *out);
