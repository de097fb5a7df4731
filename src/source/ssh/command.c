#include "source/ssh/command.h"

#include <stdlib.h>

const char *const *ssh_command(arena *a, const target *t, const char *host) {
    static const char *const fixed[] = {
        "ssh", "-T", "-a", "-x",
        /* Never a prompt, and no waiting on a dead link. */
        "-oBatchMode=yes", "-oConnectTimeout=10", "-oServerAliveInterval=5", "-oServerAliveCountMax=3",
        /* What a config sets up for a person's own logins would get in the way here. */
        "-oClearAllForwardings=yes", "-oRemoteCommand=none", "-oPermitLocalCommand=no", "-oControlMaster=no",
        /* A quieter ssh would not say why it failed. */
        "-oLogLevel=INFO"};
    string_array argv = {0};
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        ARRAY_ADD(a, argv, fixed[i]);
    const char *const chosen[][2] = {{"-F", t->config_file},
                                     {"-l", t->user},
                                     {"-p", t->port ? arena_format(a, "%d", t->port) : NULL},
                                     {"--", host}};
    for (size_t i = 0; i < COUNT_OF(chosen); i++)
        for (size_t word = 0; word < 2 && chosen[i][1]; word++)
            ARRAY_ADD(a, argv, chosen[i][word]);
    ARRAY_ADD(a, argv, "exec sh"); /* the same in every login shell */
    ARRAY_ADD(a, argv, NULL);
    /* BatchMode does not reach the ssh that a jump host needs, which could then open a password dialog. */
    setenv("SSH_ASKPASS_REQUIRE", "never", 0);
    return argv.items;
}
