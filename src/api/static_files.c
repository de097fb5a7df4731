/* The dashboard's files. */
#include "api/route_table.h"
#include "base/embedded.h"

extern const embedded_file web_files[];

int answer_file(request *r) {
    static const char *const types[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".js", "text/javascript; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"},
                                           {".svg", "image/svg+xml"}};
    span name = span_is(r->exchange->path, "/") ? span_of("index.html") : span_from(r->exchange->path, 1);
    for (const embedded_file *file = web_files; file->name; file++)
        for (size_t i = 0; i < COUNT_OF(types); i++)
            if (span_is(name, file->name) && span_ends(name, types[i][0])) {
                r->exchange->type = types[i][1];
                buffer_add(r->out, file->content);
                return 200;
            }
    return exchange_fail(r->exchange, 404, "this build lacks that file");
}
