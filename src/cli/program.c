#include "cli/program.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/calendar.h"
#include "base/log.h"
#include "base/text.h"
#include "probe/nvml/message.h"

static void print_help(const invocation *call) {
    AUTO_ARENA arena a = {0};
    const command *c = call->command;
    printf("Usage: %s%s%s [FLAGS]\n%s.\n\n", call->called, c->operand ? " " : "", text_or(c->operand, ""),
           c->summary);
    EACH(each, call->options) {
        const option *o = *each;
        if (!o->help)
            continue;
        printf("  %-4s%-30s %s%s\n", o->letter ? arena_format(&a, "-%c,", o->letter) : "",
               arena_format(&a, "--%s %s", o->name, text_or(o->placeholder, "")), o->help,
               o->fallback ? arena_format(&a, " (default %s)", o->fallback) : "");
    }
    puts("\nEach long flag is also a key of the config file, and an environment variable: --some-flag is "
         "GPUSIGHT_SOME_FLAG.");
}

bool program_asks_for_help(const char *word) {
    return text_equal(word, "--help") || text_equal(word, "-h");
}

static bool read_arguments(const void *context, settings *into, error *err) {
    return arguments_read(context, into, err);
}

static bool use_zone(const settings *s, error *err) {
    const setting *zone = settings_next(s, "timezone", NULL);
    return !zone || calendar_use_zone(zone->text, err) || settings_note(s, zone, err);
}

/* The config's line that a message starts with. One with none comes last. */
static unsigned long line_of(const char *message, const char *config) {
    span rest = span_of(message);
    return config && span_drop_prefix(&rest, config) && span_drop_prefix(&rest, ": line ")
               ? strtoul(rest.at, NULL, 10)
               : ULONG_MAX;
}

static void print_mistakes(string_array messages, const char *config) {
    /* Those of one line stay in the order in which they were found. */
    for (size_t i = 1; i < messages.count; i++) {
        const char *moved = messages.items[i];
        size_t at = i;
        for (; at && line_of(messages.items[at - 1], config) > line_of(moved, config); at--)
            messages.items[at] = messages.items[at - 1];
        messages.items[at] = moved;
    }
    EACH(message, messages)
        log_line("%s", *message);
    if (messages.count > 1)
        log_line("found %zu mistakes in the settings; correct them and run the command again",
                 messages.count);
}

int program_run_command(const invocation *call) {
    const command *c = call->command;
    for (char *const *word = call->words; *word; word++)
        if (program_asks_for_help(*word)) {
            print_help(call);
            return EXIT_OK;
        }
    mistake_list mistakes = {0};
    AUTO(settings_free) settings s = {.read_again = read_arguments, .context = call, .mistakes = &mistakes};
    error err = {0};
    bool may_run = arguments_read(call, &s, &err) && use_zone(&s, &err) &&
                   (c->needs_whole_config || settings_stop_collecting(&s));
    int status = may_run ? c->run(c, &s, &err) : EXIT_USAGE;
    print_mistakes(mistakes.messages, settings_text(&s, "config"));
    arena_free(&mistakes.memory);
    if (status != EXIT_OK && err.message[0])
        log_line("%s", err.message);
    return status;
}

int program_main(int argc, char *argv[], int (*dispatch)(int argc, char *argv[])) {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size is a full disk, not an end */
    bool reads_nvml = argc == 3 && text_equal(argv[1], NVML_READER_COMMAND);
    int status = reads_nvml ? nvml_reader_main(strtod(argv[2], NULL)) : dispatch(argc, argv);
    /* A reader that has had enough, such as `head`, is no failure. */
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE && status == EXIT_OK) {
        log_line("cannot write the output: %s", strerror(errno));
        return EXIT_FAILED;
    }
    return status;
}
