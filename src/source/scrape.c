/* The exporters that --scrape and --scrape-file name. */
#include "base/buffer.h"
#include "source/host_clusters.h"
#include "source/scrape/target_files.h"
#include <errno.h>
#include <unistd.h>

static const option options[] = {
    {.name = "scrape",
     .kind = OPTION_TEXT,
     .placeholder = "LIST",
     .help = "Scrape these exporters: gpu1,gpu2:9400,https://user:password@gpu3/metrics. Write NAME=LIST to "
             "put them in the cluster NAME",
     .repeats = true,
     .takes_pairs = true,
     .names_source = true},
    {.name = "scrape-file",
     .kind = OPTION_PATH,
     .placeholder = "FILE",
     .help = "Scrape the exporters in this file (a plain list, file_sd or prometheus.yml), and reload it "
             "when it changes. Write NAME=FILE to put them in the cluster NAME",
     .repeats = true,
     .takes_pairs = true,
     .names_source = true},
    {.name = "scrape-port",
     .kind = OPTION_COUNT,
     .placeholder = "PORT",
     .help = "The port for exporters that are discovered, or listed without a port",
     .fallback = "9400"},
    {.name = "no-find-exporters",
     .kind = OPTION_SWITCH,
     .help = "Do not look for exporters on the nodes that Slurm or Kubernetes lists"},
    {.name = "scrape-token-file",
     .kind = OPTION_PATH,
     .placeholder = "FILE",
     .help = "Send exporters the bearer token in this file"},
    {.name = "scrape-ca-file",
     .kind = OPTION_PATH,
     .placeholder = "FILE",
     .help = "Trust this certificate authority for exporters on HTTPS"},
    {.name = "scrape-insecure", .kind = OPTION_SWITCH, .help = "Do not check exporters' certificates"},
    {0}};

static bool add_file(void *defaults, const char *path, error *err) {
    return scrape_add_file(defaults, path, err);
}

static bool list_targets(const settings *s, target_list *list, error *err) {
    scrape_defaults defaults = scrape_defaults_from(s, list);
    if (!settings_check_secret(s, "scrape-token-file", err))
        return false;
    if (defaults.http.ca_file && access(defaults.http.ca_file, R_OK) != 0) {
        error_write(err, "cannot open %s: %s; give --scrape-ca-file a readable file", defaults.http.ca_file,
                    strerror(errno));
        if (!settings_note_key(s, "scrape-ca-file", err))
            return false;
    }
    return host_clusters_read_lists(s, "scrape", list, scrape_add_target, &defaults, err) &&
           host_clusters_read_files(s, "scrape-file", list, add_file, &defaults, err);
}

const source_type scrape_source = {.kind = "scrape", .options = options, .list_targets = list_targets};
