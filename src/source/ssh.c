/* Hosts read through the user's own ssh. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/address.h"
#include "base/text.h"
#include "base/textfile.h"
#include "source/host_clusters.h"
#include "source/ssh/command.h"
#include "source/ssh/session.h"

extern const source_type ssh_source;

static const option options[] = {{.name = "hosts",
                                  .kind = OPTION_TEXT,
                                  .placeholder = "LIST",
                                  .help = "Watch these hosts over SSH: gpu1,me@gpu2:2222,gpu[03-16]. Write "
                                          "NAME=LIST to put them in the cluster NAME",
                                  .letter = 'H',
                                  .repeats = true,
                                  .takes_pairs = true,
                                  .names_source = true},
                                 {.name = "hostfile",
                                  .kind = OPTION_PATH,
                                  .placeholder = "FILE",
                                  .help = "Watch the hosts in this file over SSH, and reload it when it "
                                          "changes. Write NAME=FILE to put them in the cluster NAME",
                                  .repeats = true,
                                  .takes_pairs = true,
                                  .names_source = true},
                                 {.name = "username",
                                  .kind = OPTION_TEXT,
                                  .placeholder = "USER",
                                  .help = "The SSH user for hosts that are not written as user@host",
                                  .letter = 'l'},
                                 {.name = "ssh-config",
                                  .kind = OPTION_PATH,
                                  .placeholder = "FILE",
                                  .help = "Use this ssh config file instead of the default one"},
                                 {0}};

typedef struct {
    target_list *list;
    const char *user, *config_file;
} lister;

static bool add_host(void *context, span entry, error *err) {
    lister *l = context;
    AUTO_ARENA arena scratch = {0};
    address where;
    span_drop_prefix(&entry, "ssh://");
    if (!address_parse(&scratch, entry, &where, err))
        return false;
    /* Named without the user, so that a host listed under two users is still watched once. */
    const char *name = address_format(&scratch, where.host, where.port);
    return target_list_add(l->list,
                           &(target){.type = &ssh_source,
                                     .name = name,
                                     .node = where.host,
                                     .address = where.host,
                                     .endpoint = name,
                                     .user = text_or(where.user, l->user),
                                     .config_file = l->config_file,
                                     .port = where.port},
                           err);
}

static bool add_hostfile(void *context, const char *path, error *err) {
    lister *l = context;
    AUTO_BUFFER buffer text = {0};
    size_t before = l->list->targets.count;
    target_list_watch(l->list, path);
    if (!textfile_read(path, &text, err))
        return false;
    if (!hostlist_text(buffer_span(&text), add_host, l, err))
        return error_prefix(err, "%s", path);
    return l->list->targets.count > before ||
           error_set(err, "%s lists no host; write one on each line", path);
}

static bool list_targets(const settings *s, target_list *list, error *err) {
    lister l = {
        .list = list, .user = settings_text(s, "username"), .config_file = settings_text(s, "ssh-config")};
    if (l.user && (!span_only(span_of(l.user), LETTERS DIGITS "._-@") || l.user[0] == '-')) {
        error_write(err, "--username: '%s' is not a user name; use letters, digits, dots and dashes", l.user);
        if (!settings_note_key(s, "username", err))
            return false;
    }
    if (l.config_file && !text_equal(l.config_file, "none") && access(l.config_file, R_OK) != 0) {
        error_write(err, "cannot open %s: %s; give --ssh-config a readable file", l.config_file,
                    strerror(errno));
        if (!settings_note_key(s, "ssh-config", err))
            return false;
    }
    size_t before = list->targets.count, mistakes_before = settings_count_mistakes(s);
    if (!host_clusters_read_lists(s, "hosts", list, add_host, &l, err))
        return false;
    if (settings_text(s, "hosts") && list->targets.count == before &&
        settings_count_mistakes(s) == mistakes_before) {
        error_write(err, "--hosts names no host; write it as -H gpu1,gpu2");
        if (!settings_note_key(s, "hosts", err))
            return false;
    }
    return host_clusters_read_files(s, "hostfile", list, add_hostfile, &l, err);
}

static void *start(source *handle, const source_context *context, const target *t) {
    AUTO_ARENA arena a = {0};
    return session_start(handle, context, t, ssh_command(&a, t, t->address));
}

/* Logins are spaced out, since a jump host refuses more than ten at a time. */
const source_type ssh_source = {.kind = "ssh",
                                .options = options,
                                .spacing_seconds = 0.05,
                                .sole = true,
                                .list_targets = list_targets,
                                .start = start,
                                .stop = session_stop};
