#include <event2/http.h>
#include <math.h>
#include <pwd.h>
#include <unistd.h>

#include "base/exit_status.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/command.h"
#include "cli/confirm.h"
#include "hub/options.h"
#include "store/file/format.h"
#include "store/records/audit.h"
#include "store/records/forget.h"
#include "store/records/traces.h"
#include "term/table.h"

static const option options[] = {
    {.name = "data",
     .kind = OPTION_PATH,
     .placeholder = "DIR",
     .help = "The hub's data folder, to change the store directly while the hub is stopped"},
    {.name = "with-group",
     .kind = OPTION_SWITCH,
     .help = "Also rename the group with the same name, even if some of its work has no known user"},
    {.name = "dry-run", .kind = OPTION_SWITCH, .help = "Show what would change, and change nothing"},
    {0}};

static string_array consequences(settings *s, const json_t *found) {
    arena *a = &s->memory;
    const char *name = settings_text(s, OPERAND), *group = json_get_text(found, "group");
    string_array lines = {0}, months = json_get_texts(a, found, "closed_months");
    ARRAY_ADD(a, lines, arena_format(a, "Forgetting '%s' touches:", name));
    ARRAY_ADD(a, lines,
              arena_format(a, "  workloads, which keep their figures: %.0f",
                           json_get_number(found, "workloads").value));
    ARRAY_ADD(a, lines,
              arena_format(a, "  tokens and sessions, which end: %.0f",
                           json_get_number(found, "credentials").value));
    ARRAY_ADD(
        a, lines,
        arena_format(a, "  records in the audit log: %.0f", json_get_number(found, "audit_records").value));
    string_array clusters = json_get_texts(a, found, "clusters");
    EACH(cluster, clusters)
        ARRAY_ADD(a, lines, arena_format(a, "  all work under that user name in the cluster %s", *cluster));
    EACH(month, months)
        ARRAY_ADD(a, lines,
                  arena_format(a, "  the closed statement of %s, where only the names change", *month));
    if (text_equal(group, "renamed"))
        ARRAY_ADD(a, lines, arena_format(a, "  the group '%s', which no other user has work in", name));
    else if (group)
        ARRAY_ADD(a, lines,
                  arena_format(a, "The group '%s' has work that is not theirs, so it keeps its name.", name));
    return lines;
}

/* False where nothing is to be changed; `err` is then set, unless that was the wish. */
static bool is_agreed(settings *s, const json_t *found, error *err) {
    string_array lines = consequences(s, found);
    const char *obstacle = json_get_text(found, "waits_for");
    if (obstacle && !settings_on(s, "dry-run"))
        return true; /* the hub refuses, and says why */
    if (!settings_on(s, "dry-run"))
        return confirm(s, lines, err);
    if (obstacle)
        ARRAY_ADD(&s->memory, lines, arena_format(&s->memory, "It must wait until %s has ended.", obstacle));
    AUTO_BUFFER buffer out = {0};
    EACH(line, lines)
        screen_add_line(&(screen){0}, PLAIN, *line, &out);
    fputs(buffer_text(&out), stdout);
    return false;
}

static int say_done(double workloads, const char *alias) {
    printf("Their %.0f workload%s now under the name %s. Backups, and data already sent to other systems, "
           "still have the old name.\n",
           workloads, workloads == 1 ? " is" : "s are", alias);
    return EXIT_OK;
}

static void write_offline(db *d, void *context) {
    const forgotten_user *user = context;
    const struct passwd *login = getpwuid(getuid());
    audit_write(d, &(audit_entry){.at = known(floor(clock_now().at)),
                                  .user = login ? login->pw_name : NULL,
                                  .way = "offline",
                                  .action = "forget_user",
                                  .subject = user->alias});
    forget_write(d, user);
}

static int forget_in_store(settings *s, store *kept, error *err) {
    traces t = {.user = forget_new(&s->memory, settings_text(s, OPERAND), clock_now().at),
                .asks_for_group = settings_on(s, "with-group")};
    db *d = store_begin_reading(kept);
    traces_find(d, &t);
    AUTO_JSON json_t *found = traces_to_json(&t);
    traces_free(&t);
    if (!store_end_reading(kept, d, err) || traces_refusal(&t, err))
        return EXIT_FAILED;
    if (!is_agreed(s, found, err))
        return settings_on(s, "dry-run") ? EXIT_OK : EXIT_FAILED;
    if (!store_end_commit(kept, store_begin_commit(kept, write_offline, &t.user, true), err))
        return EXIT_FAILED;
    return say_done(t.workloads, t.user.alias);
}

static int forget_offline(settings *s, error *err) {
    store_config config = {
        .folder = options_data_folder(s), .retention_seconds = INFINITY, .most_bytes = known(INFINITY)};
    store *kept = store_open(config, err);
    int status = kept ? forget_in_store(s, kept, err) : EXIT_FAILED;
    store_close(kept);
    return status;
}

static int forget_through_hub(settings *s, error *err) {
    AUTO_JSON json_t *found = NULL;
    AUTO_JSON json_t *done = NULL;
    AUTO_FREE char *name = memory_checked(evhttp_uriencode(settings_text(s, OPERAND), -1, 0));
    arena *a = &s->memory;
    const char *with_group = settings_on(s, "with-group") ? "true" : "false";
    int status = client_ask(&(client){.settings = s},
                            arena_format(a, "users/%s/traces?with_group=%s", name, with_group), &found, err);
    if (status)
        return status;
    if (!is_agreed(s, found, err))
        return settings_on(s, "dry-run") ? EXIT_OK : EXIT_FAILED;
    client poster = {.settings = s, .posted = arena_format(a, "{\"with_group\": %s}", with_group)};
    status = client_ask(&poster, arena_format(a, "users/%s/forget", name), &done, err);
    if (json_get_text(done, "warning"))
        log_line("warning: %s", json_get_text(done, "warning"));
    return status ? status : say_done(json_get_number(done, "workloads").value, json_get_text(done, "alias"));
}

static int run(const command *self, settings *s, error *err) {
    bool has_store = access(arena_format(&s->memory, "%s/" STORE_FILE, options_data_folder(s)), F_OK) == 0;
    bool is_offline = settings_next(s, "hub", NULL)->origin == FROM_DEFAULT &&
                      (has_store || settings_text(s, "data")) && !client_finds_hub(s);
    if (is_offline && !has_store) {
        error_write(err, "%s has no store; give --data the hub's folder", options_data_folder(s));
        return EXIT_FAILED;
    }
    return is_offline ? forget_offline(s, err) : forget_through_hub(s, err);
}

const command forget_command = {
    .name = "forget",
    .summary = "Replace a former user's name with an alias in the store, and keep the totals",
    .options = {options, confirm_options, client_options},
    .run = run,
    .operand = "USER"};
