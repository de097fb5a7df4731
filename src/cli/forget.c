#include <event2/http.h>
#include <math.h>
#include <unistd.h>

#include "base/exit_status.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/command.h"
#include "hub/options.h"
#include "store/forget.h"
#include "store/format.h"

static const option options[] = {{"data", OPTION_PATH, "DIR", "The hub's folder, to do it while no hub runs"},
                                 {0}};

static int forget_offline(settings *s, forgetting *job, error *err) {
    store *kept = store_open((store_config){options_data_folder(s), INFINITY, known(INFINITY)}, err);
    bool written = kept && store_end_commit(kept, store_begin_commit(kept, forget_write, job, true), err);
    store_close(kept);
    return written && (job->runs > 0 || error_set(err, NOBODY_MESSAGE, job->user.name)) ? EXIT_OK
                                                                                        : EXIT_FAILED;
}

static int run(const command *self, settings *s, error *err) {
    AUTO_JSON json_t *answer = NULL;
    forgetting job = {forget_new(&s->memory, settings_text(s, OPERAND))};
    AUTO_FREE char *name = memory_checked(evhttp_uriencode(job.user.name, -1, 0));
    bool has_store = access(arena_format(&s->memory, "%s/" STORE_FILE, options_data_folder(s)), F_OK) == 0;
    bool is_offline = settings_next(s, "hub", NULL)->origin == FROM_DEFAULT &&
                      (has_store || settings_text(s, "data")) && !client_finds_hub(s);
    if (is_offline && !has_store) {
        error_write(err, "%s has no store; give --data the hub's folder", options_data_folder(s));
        return EXIT_FAILED;
    }
    int status = is_offline ? forget_offline(s, &job, err)
                            : client_ask(&(client){s, "{}"},
                                         arena_format(&s->memory, "users/%s/forget", name), &answer, err);
    if (!status)
        printf("Their %.0f workloads are now those of %s. Backups, and what was sent elsewhere, still have "
               "the name.\n",
               answer ? json_get_number(answer, "workloads").value : job.runs,
               text_or(json_get_text(answer, "alias"), job.user.alias));
    return status;
}

const command forget_command = {"forget",
                                "Replace a departed person's name in the store, and keep the totals",
                                {options, client_options},
                                false,
                                run,
                                .operand = "USER"};
