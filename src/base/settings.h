/* The options that a command takes, and the values that the user gave them. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* The name of a command's one plain argument. */
#define OPERAND "operand"
/* And of its second, where the first is a verb. */
#define OBJECT "object"

typedef enum {
    OPTION_SWITCH,
    OPTION_TEXT,
    OPTION_PATH,
    OPTION_DURATION,
    OPTION_COUNT,
    OPTION_SIZE
} option_kind;

/* A table of options ends with a zeroed row. */
typedef struct {
    const char *name;
    option_kind kind;
    const char *placeholder, *help; /* one with no help is not listed */
    const char *fallback;
    char letter;
    bool repeats;
    bool takes_pairs;     /* NAME=VALUE, which a config may write as a mapping */
    bool names_source;    /* giving it asks for something to be read */
    const char *variable; /* another program's name for it, weaker than ours */
    bool takes_record;    /* NAME=VALUE words; a config's mapping is one value, with each on a line */
    bool is_for_sources;  /* a command that asks a hub has no use for it */
} option;

/* A stronger origin replaces all the values of a weaker one. */
typedef enum { FROM_DEFAULT, FROM_CONFIG, FROM_VARIABLE, FROM_FLAG } setting_origin;

typedef struct {
    const option *option;
    const char *text;
    double number;     /* of a switch, a duration, a count or a size */
    const char *place; /* for messages: "--hosts" or "hub.yml: line 3" */
    setting_origin origin;
} setting;

typedef struct {
    arena memory;
    string_array messages;
} mistake_list;

typedef struct settings {
    arena memory;
    ARRAY(setting) values;
    /* Reads the same flags, and the variables and the config as they are now. */
    bool (*read_again)(const void *context, struct settings *into, error *err);
    const void *context;
    mistake_list *mistakes;   /* NULL unless they are being collected */
    bool has_source_mistakes; /* ignored so far, since a command that asks a hub does not need those keys */
} settings;

void settings_free(settings *s);
/* Checks `text` against the option's kind, and copies it. */
bool settings_add(settings *s, const option *o, const char *text, setting_origin origin, const char *place,
                  error *err);
/* The option's next value after `previous`, or its first for NULL. NULL at the end. */
const setting *settings_next(const settings *s, const char *name, const setting *previous);
/* NULL, 0 and false for an option with no value. */
const char *settings_text(const settings *s, const char *name);
double settings_number(const settings *s, const char *name);
bool settings_on(const settings *s, const char *name);
/* Reads true, yes, on, 1 and their opposites. */
bool settings_parse_switch(const char *text, bool *on);
/* Reads 500M or 50G, in powers of two. */
bool settings_parse_size(const char *text, double *bytes);
/* Whether both give an option the same values. */
bool settings_agree(const settings *a, const settings *b, const char *name);

/* A loader calls one of these with a mistake in `err`. While mistakes are being collected they keep it and
 * give true, and the loader goes on to find more. Otherwise they give false, and the loader fails with `err`.
 */

/* Puts the value's place before the message. `value` may be NULL. */
bool settings_note(const settings *s, const setting *value, error *err);
/* For a message that names its flag or its file: adds only the key's line in the config. `s` may be NULL. */
bool settings_note_key(const settings *s, const char *name, error *err);
/* Notes a mistake unless the option's file, if it has one, holds a secret. */
bool settings_check_secret(const settings *s, const char *name, error *err);
size_t settings_count_mistakes(const settings *s);
/* False if there were mistakes; what was loaded must then not be used. */
bool settings_stop_collecting(settings *s);
