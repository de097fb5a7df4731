#include "net/tls.h"

#include <errno.h>
#include <gnutls/gnutls.h>
#include <gnutls/x509.h>

#include "base/sysfile.h"

static gnutls_datum_t datum_of(const buffer *text) {
    return (gnutls_datum_t){(unsigned char *)buffer_text(text), (unsigned)text->size};
}

/* These give the cause of a failure, or NULL. */
static const char *load_chain(tls_identity *identity, const char *path) {
    gnutls_x509_crt_t first = NULL;
    if (!sysfile_read(&identity->chain, "%s", path))
        return strerror(errno);
    gnutls_datum_t chain = datum_of(&identity->chain);
    gnutls_x509_crt_init(&first);
    int code = gnutls_x509_crt_import(first, &chain, GNUTLS_X509_FMT_PEM);
    gnutls_x509_crt_deinit(first);
    return code < 0 ? gnutls_strerror(code) : NULL;
}

static const char *load_key(tls_identity *identity, const char *path) {
    gnutls_certificate_credentials_t pair = NULL;
    if (!sysfile_read(&identity->key, "%s", path))
        return strerror(errno);
    gnutls_datum_t chain = datum_of(&identity->chain), key = datum_of(&identity->key);
    gnutls_certificate_allocate_credentials(&pair);
    int code = gnutls_certificate_set_x509_key_mem(pair, &chain, &key, GNUTLS_X509_FMT_PEM);
    gnutls_certificate_free_credentials(pair);
    return code < 0 ? gnutls_strerror(code) : NULL;
}

bool tls_load(tls_identity *identity, const char *cert_file, const char *key_file, error *err) {
    const char *cause = load_chain(identity, cert_file);
    if (cause)
        return error_set(err, "cannot use %s (%s); give --tls-cert a certificate in PEM form", cert_file,
                         cause);
    cause = load_key(identity, key_file);
    return !cause ||
           error_set(
               err,
               "cannot use %s (%s); give --tls-key that certificate's key, in PEM form with no passphrase",
               key_file, cause);
}

void tls_free(tls_identity *identity) {
    buffer_free(&identity->chain);
    buffer_free(&identity->key);
}

bool tls_secrets_equal(span a, span b) {
    return a.size == b.size && gnutls_memcmp(a.at, b.at, a.size) == 0;
}
