#include "api/resources.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/confirm.h"
#include "term/table.h"
#include "words/credit_words.h"

#define TEXT_OPTION(word, what, text)                                                                        \
    { .name = (word), .kind = OPTION_TEXT, .placeholder = (what), .help = (text) }

/* Each is a field of the body. */
static const option order_options[] = {
    TEXT_OPTION("group", "NAME", "The group that gets the credit of --amount"),
    TEXT_OPTION("amount", "MONEY", "The amount, such as 12.50; a negative amount is a charge"),
    TEXT_OPTION("workload", "ID", "Refund the amount that this job was billed"),
    TEXT_OPTION("to-group", "NAME", "Move the amount, or the job's cost, to this group"),
    TEXT_OPTION("reprice", "MONTH",
                "Recalculate this closed month at the current prices, and credit or charge the difference"),
    TEXT_OPTION("undo", "ID", "Reverse this credit, and the others that were given together with it"),
    TEXT_OPTION("note", "TEXT", "The reason; required for every credit"),
    TEXT_OPTION("month", "MONTH",
                "Put it on this open month's statement; by default on the earliest open month's"),
    TEXT_OPTION(
        "cluster", "NAME",
        "Put the amount on this cluster's statement; by default the cluster where the group last ran"),
    {0}};
static const option options[] = {{.name = "preview",
                                  .kind = OPTION_SWITCH,
                                  .help = "Show the credits that would be given, and change nothing"},
                                 {.name = "json", .kind = OPTION_SWITCH, .help = "Print the API's JSON"},
                                 {0}};

/* A config's key of the same name is the hub's own, and must not steer money. */
static const char *flag_text(const settings *s, const char *name) {
    const setting *given = settings_next(s, name, NULL);
    return given && given->origin == FROM_FLAG ? given->text : NULL;
}

static int post(settings *s, bool is_preview, json_t **answer, error *err) {
    AUTO_BUFFER buffer text = {0};
    AUTO_JSON json_t *body = JSON_OBJECT({"preview", json_boolean(is_preview)});
    for (const option *o = order_options; o->name; o++)
        json_set_known(body, text_equal(o->name, "to-group") ? "to_group" : o->name,
                       json_from_text(flag_text(s, o->name)));
    json_write(&text, body, JSON_COMPACT);
    return client_ask(&(client){.settings = s, .posted = buffer_text(&text)}, "credits", answer, err);
}

static string_array effects(arena *a, const json_t *answer) {
    string_array lines = {0};
    EACH_JSON(item, json_object_get(answer, "items")) {
        maybe id = json_get_number(item, "id");
        const char *subject = id.known ? arena_format(a, "Credit %.0f", id.value) : "It";
        ARRAY_ADD(a, lines, arena_format(a, "%s %s", subject, credit_effect(a, item)));
    }
    return lines;
}

static void print_answer(settings *s, const json_t *answer) {
    AUTO_BUFFER buffer out = {0};
    string_array lines = effects(&s->memory, answer);
    if (client_print_data(s, (column_list){0}, answer))
        return;
    if (!lines.count)
        ARRAY_ADD(&s->memory, lines,
                  "Today's prices make no further difference to that month, so nothing was given.");
    else if (json_is_true(json_object_get(answer, "preview")))
        ARRAY_ADD(&s->memory, lines, "This is a preview, so nothing was given.");
    EACH(line, lines)
        screen_add_line(&(screen){0}, PLAIN, *line, &out);
    fputs(buffer_text(&out), stdout);
}

static int run(const command *self, settings *s, error *err) {
    AUTO_JSON json_t *planned = NULL;
    AUTO_JSON json_t *given = NULL;
    bool is_preview = settings_on(s, "preview");
    if (!is_preview && !flag_text(s, "note")) {
        error_write(err,
                    "say why with --note, as in `gpusight credit --group vision --amount 50 --note outage`");
        return EXIT_USAGE;
    }
    int status = post(s, true, &planned, err);
    if (status)
        return status;
    string_array lines = effects(&s->memory, planned);
    if (is_preview || !lines.count) {
        print_answer(s, planned);
        return EXIT_OK;
    }
    if (!confirm(s, lines, err))
        return EXIT_FAILED;
    status = post(s, false, &given, err);
    if (!status)
        print_answer(s, given);
    return status;
}

const command credit_command = {
    .name = "credit",
    .summary = "Give a credit, refund a job, move a charge, or correct a closed month's prices",
    .options = {order_options, options, confirm_options, client_options},
    .run = run};

static const option credit_filters[] = {
    TEXT_OPTION("month", "MONTH", "Show only those on this month's statement"),
    TEXT_OPTION("group", "NAME", "Show only entries of this group"),
    CLUSTER_FILTER,
    {0}};
static const option refund_filters[] = {
    TEXT_OPTION("month", "MONTH", "Show the jobs that ended in this month; by default the current month"),
    TEXT_OPTION("group", "NAME", "Show only entries of this group"),
    CLUSTER_FILTER,
    {0}};

/* The month may be NULL. */
static int ask_list(settings *s, const char *subject, const char *month, json_t **list, error *err) {
    AUTO_BUFFER buffer route = {0};
    buffer_format(&route, "%s?limit=1000000000", subject);
    if (month)
        client_add_parameter(&route, "month", month);
    if (settings_text(s, "group"))
        client_add_parameter(&route, "group", settings_text(s, "group"));
    client_add_clusters(s, &route);
    return client_ask(&(client){.settings = s}, buffer_text(&route), list, err);
}

/* Refunds are mostly given once a month is over, so the present month's list alone would hide them. */
static int tell_of_earlier_refunds(settings *s, const char *shown, error *err) {
    AUTO_JSON json_t *months = NULL;
    int status = client_ask(&(client){.settings = s}, "statements?limit=1000000000", &months, err);
    EACH_JSON(item, json_object_get(months, "items")) {
        AUTO_JSON json_t *list = NULL;
        const char *month = json_get_text(item, "month");
        size_t waiting = 0;
        if (status || text_equal(month, shown))
            continue;
        status = ask_list(s, "refunds", month, &list, err);
        EACH_JSON(offer, json_object_get(list, "items"))
            waiting += !json_is_true(json_object_get(offer, "refunded"));
        if (waiting)
            printf("%s has %zu with no refund yet: `gpusight refunds --month %s`.\n", month, waiting, month);
    }
    return status;
}

static int run_list(const command *self, settings *s, error *err) {
    AUTO_JSON json_t *list = NULL;
    if (!client_check_output(s, err))
        return EXIT_USAGE;
    int status = ask_list(s, self->subject, settings_text(s, "month"), &list, err);
    if (!status)
        client_print_list(s, self->subject, list);
    return status;
}

static int run_refunds(const command *self, settings *s, error *err) {
    AUTO_JSON json_t *list = NULL;
    if (!client_check_output(s, err))
        return EXIT_USAGE;
    int status = ask_list(s, self->subject, settings_text(s, "month"), &list, err);
    if (status || client_print_data(s, resource_columns(&s->memory, self->subject), list))
        return status;
    const char *month = json_get_text(list, "month");
    if (json_array_size(json_object_get(list, "items")))
        client_print_list(s, self->subject, list);
    else
        printf("No job is known to have been killed by hardware in %s.\n", month);
    return settings_text(s, "month") ? EXIT_OK : tell_of_earlier_refunds(s, month, err);
}

const command credits_command = {.name = "credits",
                                 .summary = "List the credits, the newest first",
                                 .options = {credit_filters, output_options, client_options},
                                 .run = run_list,
                                 .subject = "credits"};
const command refunds_command = {
    .name = "refunds",
    .summary = "List a month's jobs that a hardware fault killed, so that you can refund them",
    .options = {refund_filters, output_options, client_options},
    .run = run_refunds,
    .subject = "refunds"};
