#include "cli/confirm.h"

#include <stdio.h>
#include <unistd.h>

#include "term/table.h"

const option confirm_options[] = {
    {.name = "yes", .kind = OPTION_SWITCH, .help = "Do not ask for confirmation"}, {0}};

bool confirm(const settings *s, string_array consequences, error *err) {
    AUTO_BUFFER buffer out = {0};
    char line[64] = "";
    EACH(sentence, consequences)
        screen_add_line(&(screen){0}, PLAIN, *sentence, &out);
    fputs(buffer_text(&out), stderr);
    if (settings_on(s, "yes") || !isatty(STDIN_FILENO) || !isatty(STDERR_FILENO))
        return true;
    fputs("This cannot be undone. Go on? [y/N] ", stderr);
    span answer = span_trim(span_of(fgets(line, sizeof line, stdin)));
    return span_is_caseless(answer, "y") || span_is_caseless(answer, "yes") ||
           error_set(err, "nothing was changed");
}
