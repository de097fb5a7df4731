#include "serve/tls.h"

#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

static const char *last_cause(void) {
    unsigned long code = ERR_get_error();
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    ERR_clear_error();
    return reason ? reason : "unknown cause";
}

tls *tls_new(const char *cert_file, const char *key_file, error *err) {
    SSL_CTX *context = memory_checked(SSL_CTX_new(TLS_server_method()));
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_default_passwd_cb_userdata(context, ""); /* never prompt */
    if (SSL_CTX_use_certificate_chain_file(context, cert_file) != 1)
        error_write(err, "cannot use %s: %s; give --tls-cert a certificate in PEM form", cert_file,
                    last_cause());
    else if (SSL_CTX_use_PrivateKey_file(context, key_file, SSL_FILETYPE_PEM) != 1 ||
             SSL_CTX_check_private_key(context) != 1)
        error_write(
            err, "cannot use %s: %s; give --tls-key that certificate's key, in PEM form with no passphrase",
            key_file, last_cause());
    else
        return context;
    SSL_CTX_free(context);
    return NULL;
}

void tls_free(tls *t) {
    if (t)
        SSL_CTX_free(t);
}

struct bufferevent *tls_accept(struct event_base *loop, void *t) {
    /* Never NULL, which evhttp would take as leave to speak plain text. */
    return memory_checked(bufferevent_openssl_socket_new(loop, -1, memory_checked(SSL_new(t)),
                                                         BUFFEREVENT_SSL_ACCEPTING, BEV_OPT_CLOSE_ON_FREE));
}

bool tls_secrets_equal(span a, span b) {
    return a.size == b.size && CRYPTO_memcmp(a.at, b.at, a.size) == 0;
}
