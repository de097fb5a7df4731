/* The flags that say how GPU time is priced, grouped, judged and kept. */
#pragma once

#include "base/settings.h"
#include "store/store.h"

extern const option billing_options[], finding_options[], store_options[];

/* The prices and groups borrow from the settings. */
bool books_read_billing(settings *s, price_list *prices, map *groups_by_user, error *err);
bool books_read_findings(const settings *s, findings *all, double interval_seconds, error *err);
bool books_read_store(settings *s, store_config *config, error *err);
/* --data, or else the user's state folder. */
const char *books_folder(settings *s);
