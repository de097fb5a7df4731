/* AWS credentials, found in AWS's usual order and renewed before they expire. They are never logged. */
#pragma once

#include "base/arena.h"
#include "net/http_call.h"

typedef struct aws_credentials aws_credentials;

/* All but the region may be NULL. The text must outlive the credentials. */
typedef struct {
    const char *region, *profile, *role_arn, *access_key, *secret_key;
} aws_wishes;

aws_credentials *aws_credentials_new(http_client *http, aws_wishes wishes);
/* Accepts NULL. */
void aws_credentials_free(aws_credentials *c);
/* Calls `ready`, perhaps at once, with NULL or why there are none. One may wait at a time. */
void aws_credentials_get(aws_credentials *c, void (*ready)(void *context, const char *failure),
                         void *context);
/* Makes the next aws_credentials_get look again, as after a refusal. */
void aws_credentials_expire(aws_credentials *c);
/* Has a request signed with those just got. */
void aws_credentials_sign(const aws_credentials *c, arena *a, const char *service, http_question *question);
/* The service's URL: AWS_ENDPOINT_URL_<SERVICE>, AWS_ENDPOINT_URL, or the region's own. */
const char *aws_endpoint(arena *a, const char *service, const char *region);
