#include <stdio.h>

#include "base/text.h"
#include "cli/client.h"

static const option options[] = {{.name = "json", .kind = OPTION_SWITCH, .help = "Print the API's JSON"},
                                 {0}};

static void add_names(buffer *out, const char *title, const json_t *names) {
    EACH_JSON(name, names) {
        buffer_add_text(out, name_at ? ", " : title);
        text_add_printable(out, span_of(json_string_value(name)));
    }
}

static int run(const command *self, settings *s, error *err) {
    AUTO_BUFFER buffer out = {0};
    AUTO_JSON json_t *me = NULL;
    int status = client_ask(&(client){.settings = s}, "me", &me, err);
    if (status || client_print_data(s, (column_list){0}, me))
        return status;
    const char *const fields[][2] = {{"Name:    ", "name"},
                                     {"\nRole:    ", "role"},
                                     {"\nSees:    ", "visibility"},
                                     {"\nWay in:  ", "way"}};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        buffer_add_text(&out, fields[i][0]);
        text_add_printable(&out, span_of(json_get_text(me, fields[i][1])));
    }
    add_names(&out, "\nGroups:  ", json_object_get(me, "groups"));
    add_names(&out, "\nLeads:   ", json_object_get(me, "leads"));
    if (json_get_text(me, "notice")) {
        buffer_add_text(&out, "\n\n");
        text_add_printable(&out, span_of(json_get_text(me, "notice")));
    }
    puts(buffer_text(&out));
    return EXIT_OK;
}

const command whoami_command = {.name = "whoami",
                                .summary = "Show which user you are signed in as, and your role",
                                .options = {options, client_options},
                                .run = run};
