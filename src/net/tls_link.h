/* A client's TLS on a socket that does not block. */
#pragma once

#include <sys/types.h>

#include "base/span.h"

/* No more than this is ever received at once. */
#define TLS_RECEIVED_BYTES (96 << 10)

typedef struct tls_link tls_link;
typedef struct gnutls_certificate_credentials_st tls_credentials;

/* Unless it `checks`, any certificate is accepted. */
tls_link *tls_link_new(tls_credentials *credentials, const char *host, bool checks);
/* Accepts NULL, as does the next. */
void tls_link_free(tls_link *l);
/* Call it when its socket is closed. */
void tls_link_reset(tls_link *l);

typedef enum { TLS_READY, TLS_WAITS_TO_READ, TLS_FAILED } tls_progress;
tls_progress tls_link_shake_hands(tls_link *l, int fd);
bool tls_link_send(tls_link *l, span bytes);
/* As recv. */
ssize_t tls_link_receive(tls_link *l, char bytes[TLS_RECEIVED_BYTES]);

/* NULL if a file cannot be used. Any of them may be NULL. */
tls_credentials *tls_credentials_new(const char *ca_file, const char *cert_file, const char *key_file);
void tls_credentials_free(tls_credentials *credentials);
