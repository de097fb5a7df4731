/* The server's certificate and key. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define TLS_VERSIONS "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"

/* In PEM form. */
typedef struct {
    buffer chain, key;
} tls_identity;

/* Checks that the two belong together. */
bool tls_load(tls_identity *identity, const char *cert_file, const char *key_file, error *err);
void tls_free(tls_identity *identity);
/* Takes as long wherever they differ. */
bool tls_secrets_equal(span a, span b);
