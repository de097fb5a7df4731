#include "api/resources.h"
#include "api/sweep_item.h"
#include "base/text.h"
#include "cli/job_name.h"
#include "term/card.h"
#include "term/sweep_card.h"
#include "term/views.h"

static int ask_history(client *c, const json_t *card, const char *metric, json_t **answer, error *err) {
    AUTO_BUFFER buffer route = {0};
    buffer_format(&route, "history?%s", metric);
    client_add_parameter(&route, "workload", json_get_text(card, "id"));
    return client_ask(c, buffer_text(&route), answer, err);
}

/* A job that survived a fault should still hear of it. */
static void add_findings(client *c, const json_t *card, const screen *terminal, buffer *out) {
    AUTO_BUFFER buffer route = {0};
    AUTO_JSON json_t *list = NULL;
    error ignored;
    buffer_format(&route, "findings?state=all&from=%.0f", json_get_number(card, "started_at").value);
    client_add_parameter(&route, "workloads", json_get_text(card, "id"));
    if (client_ask(c, buffer_text(&route), &list, &ignored) || json_get_number(list, "total").value == 0)
        return;
    buffer_add_char(out, '\n');
    view_write_items("findings", json_object_get(list, "items"), clock_now().at, terminal, out);
}

static int print_array(settings *s, const json_t *array) {
    AUTO_BUFFER buffer out = {0};
    screen terminal = screen_of(stdout);
    if (!client_print_data(s, sweep_columns(&s->memory), array))
        sweep_card_write(array, &terminal, &out);
    fputs(buffer_text(&out), stdout);
    return EXIT_OK;
}

static void add_sweep(client *c, const json_t *card, const screen *terminal, buffer *out) {
    AUTO_ARENA arena a = {0};
    AUTO_JSON json_t *own = NULL;
    const char *id = json_get_text(card, "sweep"), *alias = json_get_text(card, "alias");
    if (!id || (!alias && job_name_ask_sweep(c, id, &own, &(error){0})))
        return;
    buffer_add_char(out, '\n');
    if (own)
        sweep_card_write_tasks(own, terminal, out);
    else
        screen_add_line(
            terminal, FAINT,
            ARENA_JOIN(&a, "This is task ", alias, ". `gpusight job ", id, "` shows its whole sweep."), out);
}

static int run(const command *self, settings *s, error *err) {
    AUTO_CLIENT client c = {0};
    AUTO_JSON json_t *card = NULL;
    AUTO_JSON json_t *utilization = NULL;
    AUTO_JSON json_t *memory = NULL;
    AUTO_BUFFER buffer out = {0};
    AUTO_JSON json_t *array = NULL;
    int status = client_open(&c, s, err);
    status = status ? status : job_name_ask(&c, settings_text(s, OPERAND), &card, &array, err);
    if (!status && array)
        return print_array(s, array);
    if (status || client_print_data(s, workload_columns(&s->memory), card))
        return status;
    /* With no hub there is no history, and the card has no charts. */
    if (json_get_text(card, "id") && !ask_history(&c, card, "metric=utilization", &utilization, err))
        ask_history(&c, card, "metric=memory_used_bytes&stat=max", &memory, err);
    screen terminal = screen_of(stdout);
    card_write(card, utilization, memory, clock_now().at, &terminal, &out);
    add_sweep(&c, card, &terminal, &out);
    if (json_get_text(card, "id"))
        add_findings(&c, card, &terminal, &out);
    fputs(buffer_text(&out), stdout);
    return EXIT_OK;
}

const command job_command = {
    .name = "job",
    .summary = "Show the report card of one job or sweep, given its id, Slurm job number or name",
    .options = {output_options, client_options},
    .reads_sources = true,
    .run = run,
    .operand = "ID",
    .if_missing = "where ID is a job's number, id or name from `gpusight jobs`",
    .if_extra =
        "`gpusight job` shows one job, so run it once for each, or compare two with `gpusight compare A B`"};
