#include <stdio.h>

#include "cli/command.h"
#include "hub/options.h"
#include "store/format.h"
#include "term/format.h"

static const option options[] = {
    {"data", OPTION_PATH, "DIR", "The hub's folder, if not ~/.local/state/gpusight"}, {0}};

static int run(const command *self, settings *s, error *err) {
    double bytes = 0;
    const char *copy = settings_text(s, OPERAND);
    if (!format_backup(options_data_folder(s), copy, &bytes, err))
        return EXIT_FAILED;
    printf("Copied the store to %s (%s). To restore it, put it in an empty folder as " STORE_FILE
           ", and give that to --data.\n",
           copy, format_bytes(&s->memory, known(bytes)));
    return EXIT_OK;
}

const command backup_command = {
    "backup", "Copy the store to a file, even while its hub runs", {options}, false, run, .operand = "FILE"};
