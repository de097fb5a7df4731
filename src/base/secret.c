#include "base/secret.h"

#include <cjose/base64.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <stdlib.h>

#include "base/buffer.h"

const char *secret_new(arena *a, size_t bytes) {
    unsigned char random[32];
    AUTO_BUFFER buffer text = {0};
    if (RAND_bytes(random, sizeof random) != 1)
        abort();
    for (size_t i = 0; i < bytes && i < sizeof random; i++)
        buffer_format(&text, "%02x", random[i]);
    return arena_copy(a, buffer_span(&text));
}

const char *secret_digest(arena *a, span first, span second) {
    unsigned char digest[SHA256_DIGEST_LENGTH];
    AUTO_BUFFER buffer both = {0};
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    buffer_add(&both, first);
    buffer_add(&both, second);
    SHA256((const unsigned char *)buffer_text(&both), both.size, digest);
    cjose_base64url_encode(digest, sizeof digest, &text, &size, NULL);
    return arena_copy(a, (span){memory_checked(text), size});
}
