/* Reads the config again, and puts into force what can change while the hub runs. */
#pragma once

#include "hub/hub.h"

/* Settings that were in force. What is running may still borrow from them, so they last as long as the hub.
 */
typedef struct loaded_config {
    settings settings;
    map groups_by_user;
    struct loaded_config *earlier;
} loaded_config;

/* Adds to `*latest`. After a mistake it changes nothing. `first` are the settings that the hub began with. */
bool reload_config(hub *h, const settings *first, loaded_config **latest, error *err);
void reload_free(loaded_config *latest);
