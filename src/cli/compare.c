#include "api/workload_item.h"
#include "cli/job_name.h"
#include "term/comparison.h"

static int ask_for_card(client *c, const char *typed, json_t **card, error *err) {
    AUTO_JSON json_t *array = NULL;
    int status = job_name_ask(c, typed, card, &array, err);
    if (status || !array)
        return status;
    const char *id = json_get_text(array, "id");
    const json_t *first_task = json_array_get(json_object_get(array, "first_tasks"), 0);
    error_write(
        err,
        "%s is a sweep, not one run; name a task, such as %s_%.0f. `gpusight jobs --sweep %s` lists them",
        typed, id, json_get_number(first_task, "index").value, id);
    return EXIT_USAGE;
}

static int run(const command *self, settings *s, error *err) {
    AUTO_CLIENT client c = {0};
    AUTO_JSON json_t *first = NULL;
    AUTO_JSON json_t *second = NULL;
    AUTO_BUFFER buffer out = {0};
    if (!settings_text(s, OBJECT)) {
        error_write(err, "the second run is missing; write `gpusight compare A B`");
        return EXIT_USAGE;
    }
    int status = client_open(&c, s, err);
    status = status ? status : ask_for_card(&c, settings_text(s, OPERAND), &first, err);
    status = status ? status : ask_for_card(&c, settings_text(s, OBJECT), &second, err);
    if (status)
        return status;
    AUTO_JSON json_t *both = JSON_OBJECT(
        {"items", json_pack("[O O]", first, second)}, {"differences", comparison_differences(first, second)},
        {"demo", json_boolean(json_is_true(json_object_get(first, "demo")))});
    if (client_print_data(s, workload_columns(&s->memory), both))
        return EXIT_OK;
    screen terminal = screen_of(stdout);
    comparison_write(first, second, &terminal, &out);
    fputs(buffer_text(&out), stdout);
    return EXIT_OK;
}

const command compare_command = {
    .name = "compare",
    .summary = "Compare two jobs side by side, given their ids, Slurm job numbers or names",
    .options = {output_options, client_options},
    .reads_sources = true,
    .run = run,
    .operand = "A B",
    .takes_object = true,
    .if_missing = "where A and B are two jobs from `gpusight jobs`",
    .if_extra = "`gpusight compare` takes exactly two jobs, so run it once for each pair"};
