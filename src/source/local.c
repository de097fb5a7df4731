/* This machine, read with the SSH source's script through its own sh. */
#include <unistd.h>

#include "source/ssh/session.h"

extern const source_type local_source;

static const option options[] = {{"local", OPTION_SWITCH, NULL,
                                  "Watch this machine; the default with no other source",
                                  .names_source = true},
                                 {0}};

static bool list_targets(const settings *s, target_list *list, error *err) {
    char name[256] = "localhost";
    gethostname(name, sizeof name - 1);
    return !settings_on(s, "local") ||
           target_list_add(list, &(target){&local_source, name, .node = name}, err);
}

static void *start(source *handle, const source_context *context, const target *t) {
    return session_start(handle, context, t, (const char *const[]){"sh", NULL});
}

const source_type local_source = {"local", options, 0, true, list_targets, start, session_stop};
