#include "api/sign_in/id_token.h"

#include <cjose/cjose.h>

#include "base/text.h"

#define CLOCK_SLACK_SECONDS 30

/* NULL for an algorithm that is not taken: `none`, and those whose key is no public one. */
static const char *key_type_of(const char *algorithm) {
    static const char *const taken[] = {"RS256", "RS384", "RS512", "PS256", "PS384",
                                        "PS512", "ES256", "ES384", "ES512"};
    if (text_choice(text_or(algorithm, ""), taken, COUNT_OF(taken), COUNT_OF(taken)) == COUNT_OF(taken))
        return NULL;
    return *algorithm == 'E' ? "EC" : "RSA";
}

static bool is_signed_with(cjose_jws_t *signed_token, const json_t *described) {
    cjose_header_t *header = cjose_jws_get_protected(signed_token);
    const char *id = cjose_header_get(header, CJOSE_HDR_KID, NULL);
    AUTO_BUFFER buffer text = {0};
    if (!text_equal(json_get_text(described, "kty"),
                    key_type_of(cjose_header_get(header, CJOSE_HDR_ALG, NULL))) ||
        !text_equal(text_or(json_get_text(described, "use"), "sig"), "sig") ||
        (id && !text_equal(id, json_get_text(described, "kid"))))
        return false;
    json_write(&text, described, JSON_COMPACT);
    cjose_jwk_t *key = cjose_jwk_import(text.data, text.size, NULL);
    bool is_signed = key && cjose_jws_verify(signed_token, key, NULL);
    if (key)
        cjose_jwk_release(key);
    return is_signed;
}

static json_t *read_signed(const char *token, const json_t *keys) {
    cjose_jws_t *signed_token = cjose_jws_import(token, strlen(token), NULL);
    json_t *claims = NULL;
    uint8_t *text = NULL;
    size_t size = 0;
    if (!signed_token)
        return NULL;
    if (key_type_of(cjose_header_get(cjose_jws_get_protected(signed_token), CJOSE_HDR_ALG, NULL)))
        EACH_JSON(key, json_object_get(keys, "keys"))
            if (!claims && is_signed_with(signed_token, key) &&
                cjose_jws_get_plaintext(signed_token, &text, &size, NULL))
                claims = json_loadb((const char *)text, size, JSON_REJECT_DUPLICATES, NULL);
    cjose_jws_release(signed_token);
    return claims;
}

static bool is_addressed_to(const json_t *claims, const char *client_id) {
    const json_t *audience = json_object_get(claims, "aud");
    bool is_named = text_equal(json_string_value(audience), client_id);
    EACH_JSON(each, audience)
        is_named |= text_equal(json_string_value(each), client_id);
    return is_named &&
           text_equal(text_or(json_get_text(claims, "azp"), json_array_size(audience) > 1 ? "" : client_id),
                      client_id);
}

json_t *id_token_check(const char *token, const id_token_terms *terms, error *err) {
    AUTO_JSON json_t *claims = read_signed(token, terms->keys);
    if (!claims)
        error_write(
            err,
            "the ID token is not signed with one of the provider's keys; have it sign with RS256 or ES256");
    else if (!text_equal(json_get_text(claims, "iss"), terms->issuer))
        error_write(err, "the ID token is from another issuer; check --oidc-issuer");
    else if (!is_addressed_to(claims, terms->client_id))
        error_write(err, "the ID token is addressed to another client; check --oidc-client-id");
    else if (!maybe_above(json_get_number(claims, "exp"), terms->now - CLOCK_SLACK_SECONDS))
        error_write(err, "the ID token has expired; check the clocks of the hub and the provider");
    else if (maybe_above(json_get_number(claims, "nbf"), terms->now + CLOCK_SLACK_SECONDS))
        error_write(err, "the ID token is not valid yet; check the clocks of the hub and the provider");
    else if (!text_equal(json_get_text(claims, "nonce"), terms->nonce) || !json_get_text(claims, "sub"))
        error_write(err, "the ID token is not for this sign-in; start again");
    else
        return json_incref(claims);
    return NULL;
}
