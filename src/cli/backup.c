#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "hub/options.h"
#include "store/file/backup.h"
#include "term/format.h"

static const option options[] = {{.name = "data",
                                  .kind = OPTION_PATH,
                                  .placeholder = "DIR",
                                  .help = "The hub's data folder; by default ~/.local/state/gpusight"},
                                 {0}};

static int run(const command *self, settings *s, error *err) {
    double bytes = 0;
    const char *copy = settings_text(s, OPERAND);
    if (!backup_make(options_data_folder(s), copy, &bytes, err))
        return EXIT_FAILED;
    printf("Copied the store to %s (%s). `gpusight restore` puts it back.\n", copy,
           format_bytes(&s->memory, known(bytes)));
    return EXIT_OK;
}

const command backup_command = {
    .name = "backup",
    .summary = "Back up the hub's store to a file; the hub may keep running",
    .options = {options},
    .run = run,
    .operand = "FILE",
    .if_missing = "where FILE is the backup to create",
    .if_extra = "`gpusight backup` takes only the file to create; give the hub's folder with --data"};

static void warn_of_undone(audit_list changes) {
    EACH(each, changes) {
        const audit_entry *change = *each;
        if (text_equal(change->action, "close_month"))
            log_line("warning: %s was closed after this backup, and is open again",
                     text_or(change->subject, "a month"));
        if (text_equal(change->action, "forget_user"))
            log_line("warning: this backup is from before a user was renamed to %s, so their real name is "
                     "back; run `gpusight forget` to forget them again",
                     text_or(change->subject, "an alias"));
    }
}

static int run_restore(const command *self, settings *s, error *err) {
    const char *folder = options_data_folder(s);
    const struct passwd *login = getpwuid(getuid());
    restoration done = {.user = login ? login->pw_name : NULL};
    if (!backup_restore(&s->memory, folder, settings_text(s, OPERAND), &done, err))
        return EXIT_FAILED;
    printf("Restored %s into %s.\n", settings_text(s, OPERAND), folder);
    if (done.kept)
        printf("The previous store was kept as %s; delete it when you no longer need it.\n", done.kept);
    warn_of_undone(done.later_changes);
    return EXIT_OK;
}

const command restore_command = {
    .name = "restore",
    .summary = "Replace the hub's store with a backup; stop the hub first",
    .options = {options},
    .run = run_restore,
    .operand = "FILE",
    .if_missing = "where FILE was made by `gpusight backup`",
    .if_extra = "`gpusight restore` takes only the backup file; give the hub's folder with --data"};
