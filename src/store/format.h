/* The store's file: telling it from others, its format's versions, and copying it. */
#pragma once

#include "store/db.h"

#define STORE_FILE "gpusight.db"

const char *format_uri(arena *a, const char *path, const char *parameters);
/* Changes nothing. Passes a file that is not there. */
bool format_check(const char *path, error *err);
/* Makes a new store, or brings an older one up to this release's version. */
bool format_migrate(db *d, error *err);
/* Works while a hub writes. Gives the copy's size. */
bool format_backup(const char *folder, const char *copy, double *bytes, error *err);
/* For the holder of the folder's lock: removes or names what would keep a sound store from opening. */
bool format_clear_leftovers(const char *path, error *err);
/* Puts a backup in place of the folder's store, which is kept beside it. Gives the name of that, or NULL. */
bool format_restore(arena *a, const char *folder, const char *backup, const char **kept, error *err);
