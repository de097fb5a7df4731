#include "base/sysfile.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <math.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/text.h"

#define LARGEST_BYTES (1 << 20)

#define FORMAT_PATH(path, format)                                                                            \
    char path[PATH_MAX];                                                                                     \
    va_list arguments;                                                                                       \
    va_start(arguments, format);                                                                             \
    vsnprintf(path, sizeof path, format, arguments);                                                         \
    va_end(arguments)

bool sysfile_read(buffer *out, const char *path_format, ...) {
    FORMAT_PATH(path, path_format);
    buffer_truncate(out, 0);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return false;
    char bytes[8192];
    ssize_t size = 0;
    while (out->size < LARGEST_BYTES && (size = read(fd, bytes, sizeof bytes)) > 0)
        buffer_add(out, (span){bytes, (size_t)size});
    close(fd);
    if (size < 0)
        buffer_truncate(out, 0);
    return size >= 0;
}

bool sysfile_read_again(kept_file *kept, buffer *out, const char *folder, const char *name) {
    struct statfs where;
    if (!kept->tried) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", folder, name);
        /* Anywhere else, a file may be replaced. */
        bool lasts = statfs(path, &where) == 0 && where.f_type == PROC_SUPER_MAGIC;
        *kept = (kept_file){true, lasts ? open(path, O_RDONLY | O_CLOEXEC) : -1};
    }
    if (kept->fd < 0)
        return sysfile_read(out, "%s/%s", folder, name);
    ssize_t size = 0;
    for (out->size = 0; (size = pread(kept->fd, buffer_reserve(out, 8192), 8192, (off_t)out->size)) > 0;)
        out->size += (size_t)size;
    out->data[out->size] = '\0';
    return size == 0;
}

static int by_name(const void *a, const void *b) {
    return text_compare(*(const char *const *)a, *(const char *const *)b);
}

string_array sysfile_list(arena *a, const char *path_format, ...) {
    FORMAT_PATH(path, path_format);
    string_array names = {0};
    DIR *folder = opendir(path);
    if (!folder)
        return names;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            ARRAY_ADD(a, names, arena_string(a, entry->d_name));
    closedir(folder);
    ARRAY_SORT(names, by_name);
    return names;
}

maybe sysfile_number(span text) {
    span word = span_word(&text);
    double number = 0;
    span_drop_suffix(&word, ":");
    return span_number(word, &number) && isfinite(number) ? known(number) : UNKNOWN;
}

maybe sysfile_keyed_number(span text, const char *key) {
    for (span line; span_next(&text, '\n', &line);)
        if (span_is(span_word(&line), key))
            return sysfile_number(line);
    return UNKNOWN;
}
