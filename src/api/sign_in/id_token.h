/* An OpenID provider's signed word on who has signed in. */
#pragma once

#include "base/error.h"
#include "base/json.h"

typedef struct {
    const json_t *keys; /* the provider's JWK set */
    const char *issuer, *client_id, *nonce;
    double now;
} id_token_terms;

/* Its claims, which the caller frees. NULL unless it is signed by one of the keys, and meets the other terms.
 */
json_t *id_token_check(const char *token, const id_token_terms *terms, error *err);
