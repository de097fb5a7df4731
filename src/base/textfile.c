#include "base/textfile.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/charset.h"
#include "base/map.h"
#include "base/text.h"

#define LARGEST_FILE_MIB 32

static void add_plain(buffer *out, span text) {
    while (text.size) {
        const char *start = text.at;
        uint32_t c = text_next_character(&text);
        bool invisible = c == 0xFEFF || c == 0x200B || c == 0x2060 || (c == 0x1A && !text.size);
        if (c == '\r') {
            span_drop_prefix(&text, "\n");
            buffer_add_char(out, '\n');
        } else if (c == 0xA0 || c == 0x202F || c == 0x3000) {
            buffer_add_char(out, ' ');
        } else if (!invisible) {
            buffer_add(out, (span){start, (size_t)(text.at - start)});
        }
    }
}

bool textfile_decode(span bytes, buffer *out, error *err) {
    AUTO_BUFFER buffer utf8 = {0};
    if (!charset_to_utf8(bytes, &utf8, err))
        return false;
    add_plain(out, buffer_span(&utf8));
    return true;
}

bool textfile_read(const char *path, buffer *out, error *err) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return error_set(err, "cannot open %s: %s; check the path and its permissions", path,
                         strerror(errno));
    AUTO_BUFFER buffer bytes = {0};
    char chunk[16384];
    ssize_t size = 0;
    while (bytes.size <= (size_t)LARGEST_FILE_MIB << 20 && (size = read(file, chunk, sizeof chunk)) > 0)
        buffer_add(&bytes, (span){chunk, (size_t)size});
    int cause = errno;
    close(file);
    if (size < 0)
        return error_set(err, "cannot read %s: %s; give a text file", path, strerror(cause));
    if (size > 0)
        return error_set(err, "%s is over the limit of %d MiB; is it the right file?", path,
                         LARGEST_FILE_MIB);
    return textfile_decode(buffer_span(&bytes), out, err) || error_prefix(err, "%s", path);
}

bool textfile_read_secret(const char *path, buffer *out, error *err) {
    AUTO_BUFFER buffer text = {0};
    if (!textfile_read(path, &text, err))
        return false;
    span secret = span_trim(buffer_span(&text));
    if (!secret.size)
        return error_set(
            err, "%s is empty; put the secret in it, such as the output of `openssl rand -hex 32`", path);
    if (span_has(secret, "\n"))
        return error_set(err, "%s has several lines; leave only the secret in it", path);
    buffer_add(out, secret);
    return true;
}

const char *textfile_resolve(arena *a, const char *file, const char *path) {
    if (!path || !*path)
        return NULL;
    const char *home = getenv("HOME"), *last_slash = file ? strrchr(file, '/') : NULL;
    if (home && span_starts(span_of(path), "~/"))
        return arena_format(a, "%s%s", home, path + 1);
    if (path[0] == '/' || !last_slash)
        return arena_string(a, path);
    return arena_format(a, "%.*s/%s", (int)(last_slash - file), file, path);
}

uint64_t textfile_fingerprint(string_array paths) {
    uint64_t hash = 0;
    EACH(path, paths) {
        struct stat status = {0};
        /* A pipe, such as <(sinfo ...), can be read only once. */
        if (stat(*path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
            continue;
        long facts[] = {(long)status.st_ino, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
        hash = map_hash((span){(const char *)facts, sizeof facts}, hash);
    }
    return hash;
}
