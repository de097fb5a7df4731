#include "cli/client.h"

#include "words/count_words.h"
#include <stdio.h>

static const option options[] = {{.name = "from",
                                  .kind = OPTION_TEXT,
                                  .placeholder = "DATE",
                                  .help = "Regroup only from this date on; by default every open month"},
                                 {0}};

static int run(const command *self, settings *s, error *err) {
    AUTO_BUFFER buffer body = {0};
    AUTO_JSON json_t *answer = NULL;
    AUTO_JSON json_t *asked = json_pack("{so}", "from", json_from_text(settings_text(s, "from")));
    json_write(&body, asked, JSON_COMPACT);
    int status =
        client_ask(&(client){.settings = s, .posted = buffer_text(&body)}, "groups/apply", &answer, err);
    if (!status)
        printf("Moved %.1f GPU-hours, of %s, to the groups that their users are in today. Closed months are "
               "unchanged.\n",
               json_get_number(answer, "gpu_seconds").value / 3600,
               count_with(&s->memory, json_get_number(answer, "workloads").value, "workload"));
    return status;
}

const command regroup_command = {.name = "regroup",
                                 .summary =
                                     "Apply the hub's current --groups to the months that are not closed yet",
                                 .options = {options, client_options},
                                 .run = run};
