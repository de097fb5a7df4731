#include "hub/provision.h"
#include "cli/command.h"
#include "cli/hub.h"

static const option options[] = {
    {.name = "force", .kind = OPTION_SWITCH, .help = "Overwrite files that have been edited"}, {0}};

static int run(const command *self, settings *s, error *err) {
    if (!options_read_store(s, &(store_config){0}, err) || !settings_stop_collecting(s))
        return EXIT_USAGE;
    return provision_write(s, settings_text(s, OPERAND), err);
}

const command provision_command = {
    .name = "provision",
    .summary = "Write Prometheus, Grafana, systemd and Compose files that are ready to run",
    .options = {options, HUB_OPTIONS},
    .reads_sources = true,
    .needs_whole_config = true,
    .run = run,
    .operand = "DIR",
    .if_missing = "where DIR is the folder to write the files in"};
