/* One workload's report card. */
#pragma once

#include "serve/api.h"

/* `id` is anything that runs_find takes. */
int card_answer(const hub_view *hub, const char *id, exchange *e);
