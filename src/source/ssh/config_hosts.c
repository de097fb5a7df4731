#include "source/ssh/config_hosts.h"

#include <glob.h>
#include <stdlib.h>

#include "base/text_list.h"
#include "base/textfile.h"

/* With any other, a name is a pattern, or would mean something else in a list of hosts. */
#define NAME_CHARACTERS LETTERS DIGITS "._-"

typedef struct {
    arena *memory;
    string_array *names, files_read;
    error *err;
    bool has_failed;
} reader;

/* Empty at the end of the line, or at a comment. */
static span next_argument(span *rest) {
    span argument = {0};
    *rest = span_trim(*rest);
    if (span_drop_prefix(rest, "\""))
        span_next(rest, '"', &argument);
    else if (!span_starts(*rest, "#"))
        argument = span_word(rest);
    return argument;
}

/* NOLINTBEGIN(misc-no-recursion): no file is read twice */
static void read_file(reader *r, const char *path);

static void read_included(reader *r, span typed) {
    const char *pattern = arena_copy(r->memory, typed);
    glob_t found = {0};
    if (pattern[0] != '/' && pattern[0] != '~')
        pattern = ARENA_JOIN(r->memory, "~/.ssh/", pattern);
    if (glob(textfile_resolve(r->memory, NULL, pattern), GLOB_TILDE, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            read_file(r, found.gl_pathv[i]);
    globfree(&found);
}

static void read_line(reader *r, span line) {
    line = span_trim(line);
    span keyword = span_before_first(line, " \t=");
    span rest = span_trim(span_from(line, keyword.size));
    span_drop_prefix(&rest, "=");
    for (span argument; (argument = next_argument(&rest)).size;) {
        bool is_name = span_only(argument, NAME_CHARACTERS) && !span_starts(argument, "-");
        if (span_is_caseless(keyword, "Host") && is_name)
            text_add_once(r->memory, r->names, arena_copy(r->memory, argument));
        if (span_is_caseless(keyword, "Include"))
            read_included(r, argument);
    }
}

static void read_file(reader *r, const char *path) {
    AUTO_BUFFER buffer text = {0};
    AUTO_FREE char *real_path = realpath(path, NULL);
    /* Files may include one another. */
    if (real_path && text_is_among(r->files_read, real_path))
        return;
    text_add_once(r->memory, &r->files_read, arena_string(r->memory, real_path));
    r->has_failed |= !textfile_read(path, &text, r->err);
    for (span rest = buffer_span(&text), line; span_next(&rest, '\n', &line);)
        read_line(r, line);
}
/* NOLINTEND(misc-no-recursion) */

bool ssh_config_hosts(arena *a, const char *path, string_array *names, error *err) {
    reader r = {.memory = a, .names = names, .err = err};
    read_file(&r, path);
    return !r.has_failed;
}
