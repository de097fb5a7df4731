/* Tells who is asking. */
#pragma once

#include "api/request.h"
#include "api/sign_in/keyring.h"
#include "api/sign_in/options.h"
#include "api/sign_in/roles.h"
#include "api/sign_in/throttle.h"

#include <stdatomic.h>

/* So that a leaked one can be searched for. */
#define TOKEN_PREFIX "gpusight_"

typedef struct gate {
    sign_in_config config;
    roles roles;
    keyring *keyring;
    throttle throttle;
    atomic_int provider_calls;
    atomic_bool provider_is_slow;
} gate;

/* Fills in the request's caller, on the loop. Gives 0, or the status of the refusal that it has written. */
int gate_identify(request *r);
/* Starts a session, and gives the browser its cookie. The session has its `way`, and any of user,
 * groups and parent. */
void gate_start_session(request *r, credential session, const char *secret);
/* What binds a session to the hub's own token, so that it ends when that is replaced. On the loop. */
const char *gate_bind(request *r, const char *secret);
