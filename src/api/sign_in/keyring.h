/* The tokens and sessions in force. They are in memory, so that no request waits for the disk. Any thread may
 * call. */
#pragma once

#include "store/credentials.h"
#include "store/store.h"

#define MOST_CREDENTIALS_A_USER 100

typedef struct keyring keyring;

/* Reads what the store has. NULL if it cannot. */
keyring *keyring_open(store *kept, error *err);
/* Accepts NULL. */
void keyring_free(keyring *k);

/* A copy of the one with this secret, which counts as its use. NULL if there is none, or it has expired. */
const credential *keyring_find(keyring *k, arena *a, span secret, double now);
credential_list keyring_list(keyring *k, arena *a, double now);
/* Fills in its id and digest. A user's oldest session makes room for a new one; false if they have too many
 * tokens. */
bool keyring_add(keyring *k, arena *a, credential *c, const char *secret);
/* Ends the one with this id, and the sessions that it began; or all of a user's. Either may be NULL. */
void keyring_end(keyring *k, const char *id, const char *user);

bool keyring_has_news(keyring *k);
/* Waits for the disk. What it could not write, the next call does. */
bool keyring_save(keyring *k, error *err);
