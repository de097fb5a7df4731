#include "notify/mail.h"

#include <curl/curl.h>

#include "base/textfile.h"

static size_t give_text(char *room, size_t one, size_t size, void *context) {
    span *rest = context;
    size = size < rest->size ? size : rest->size;
    memcpy(room, rest->at, size);
    *rest = span_from(*rest, size);
    return size;
}

void mail_send(mail *m) {
    AUTO_BUFFER buffer password = {0};
    if (m->password_file && !textfile_read_secret(m->password_file, &password, &m->failure))
        return;
    CURL *curl = memory_checked(curl_easy_init());
    struct curl_slist *recipients = curl_slist_append(NULL, m->to);
    span rest = m->text;
    long status = 0;
    curl_easy_setopt(curl, CURLOPT_URL, m->server);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "smtp,smtps");
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    /* A password is never sent in the clear. */
    curl_easy_setopt(curl, CURLOPT_USE_SSL,
                     (long)(strchr(m->server, '@') ? CURLUSESSL_ALL : CURLUSESSL_NONE));
    if (m->password_file)
        curl_easy_setopt(curl, CURLOPT_PASSWORD, buffer_text(&password));
    curl_easy_setopt(curl, CURLOPT_MAIL_FROM, m->from);
    curl_easy_setopt(curl, CURLOPT_MAIL_RCPT, recipients);
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, give_text);
    curl_easy_setopt(curl, CURLOPT_READDATA, &rest);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, 30L);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    m->sent = code == CURLE_OK;
    m->refused = status >= 550 && status <= 553;
    error_write(&m->failure, "%s", curl_easy_strerror(code));
    curl_easy_cleanup(curl);
    curl_slist_free_all(recipients);
}

bool mail_is_address(const char *text) {
    return span_only(span_of(text), LETTERS DIGITS "._-+@") && strlen(text) < 255;
}
