/* The text of a mail. */
#pragma once

#include "base/json.h"
#include "notify/mail.h"

void letter_for_owner(const json_t *notice, const mail *m, double now, buffer *out);
void letter_for_mailbox(const json_t *notices, bool demo, const mail *m, double now, buffer *out);
