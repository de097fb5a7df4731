#include "term/top.h"

#include <curses.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/settings.h"
#include "base/text.h"
#include "term/card.h"
#include "term/detail.h"
#include "term/format.h"
#include "term/free.h"
#include "term/service_card.h"
#include "term/top_gpus.h"
#include "term/views.h"

#define HEADER_LINES 3

static const struct {
    const char *title, *resource, *sorts[6];
} tabs[] = {
    {.title = "GPUs",
     .resource = "gpus",
     .sorts = {"node", "-utilization", "-memory_used_bytes", "-temperature_celsius", "-power_watts"}},
    {.title = "Jobs",
     .resource = "workloads",
     .sorts = {"-gpus_allocated", "utilization", "-idle_gpu_seconds", "started_at", "user"}},
    {.title = "Findings", .resource = "findings", .sorts = {"", "-since", "kind", "node"}},
    {.title = "Nodes", .resource = "nodes", .sorts = {"name", "-gpus_free", "-utilization", "status"}},
    {.title = "Procs", .resource = "processes", .sorts = {"-memory_used_bytes", "user", "node"}},
    {.title = "Free", .resource = "free", .sorts = {""}},
    {.title = "Incidents", .resource = "incidents", .sorts = {"", "-since", "remedy"}},
    {.title = "Services",
     .resource = "services",
     .sorts = {"-gpus", "-cost_per_million_tokens", "-requests_waiting", "-first_token_p95_seconds",
               "name"}}};

static const char help[] =
    "1-8, Tab   GPUs, jobs, findings, nodes, processes, free, incidents, services\n"
    "/          filter by any name; Enter keeps it, Esc clears it\n"
    "           among free GPUs, say what you need: 2 40G H100\ns          sort by the next field\n"
    "Enter     open the marked line in full; Esc goes back\n"
    "arrows    move; also j, k, PgUp, PgDn, Home and End\n?          this help\nq          quit\n";

struct top {
    SCREEN *terminal;
    bool coloured, typing, helping;
    size_t tab, sort;
    long first, total, marked; /* the hub pages the list */
    json_t *opened;            /* the item that is shown in full, or NULL */
    long skipped_lines;        /* of that */
    buffer filter, problem;
    json_t *cluster, *list, *trails;
};

top *top_open(void) {
    if (!setlocale(LC_CTYPE, "") || MB_CUR_MAX == 1)
        setlocale(LC_CTYPE, "C.UTF-8");
    SCREEN *terminal = newterm(NULL, stdout, stdin);
    if (!terminal)
        return NULL;
    top *t = memory_new(sizeof *t);
    *t = (top){.terminal = terminal,
               .coloured = screen_of(stdout).coloured && has_colors(),
               .trails = json_object()};
    cbreak();
    noecho();
    nodelay(stdscr, TRUE);
    keypad(stdscr, TRUE);
    set_escdelay(25);
    curs_set(0);
    if (t->coloured && start_color() == OK && use_default_colors() == OK)
        for (short hue = 1; hue < 8; hue++)
            init_pair(hue, hue, -1);
    return t;
}

void top_close(top *t) {
    endwin();
    delscreen(t->terminal);
    json_decref(t->cluster);
    json_decref(t->list);
    json_decref(t->trails);
    json_decref(t->opened);
    buffer_free(&t->filter);
    buffer_free(&t->problem);
    free(t);
}

static long page_size(void) {
    return LINES > HEADER_LINES + 3 ? LINES - HEADER_LINES - 2 : 1;
}

static bool shows_a_job(const top *t) {
    return t->opened && text_equal(tabs[t->tab].resource, "workloads");
}

static bool shows_services(const top *t) {
    return text_equal(tabs[t->tab].resource, "services");
}

static void add_encoded(buffer *route, span text) {
    for (size_t i = 0; i < text.size; i++)
        buffer_format(route, "%%%02X", (unsigned char)text.at[i]);
}

static bool shows_free(const top *t) {
    return text_equal(tabs[t->tab].resource, "free");
}

/* A number is how many, a size is the memory, and the rest is the model. */
static void add_need(buffer *route, span typed) {
    AUTO_BUFFER buffer model = {0};
    AUTO_ARENA arena a = {0};
    double bytes = 0;
    long gpus = 1;
    for (span word; (word = span_word(&typed)).size;) {
        long count = 0;
        double size = 0;
        if (span_integer(word, &count) && count >= 1 && count <= 64)
            gpus = count;
        else if (!span_only(word, DIGITS) && settings_parse_size(arena_copy(&a, word), &size))
            bytes = size;
        else
            buffer_format(&model, "%.*s ", SPAN_SHOWN(word));
    }
    buffer_format(route, "&gpus=%ld&memory_bytes=%.0f&model=", gpus, bytes);
    add_encoded(route, buffer_span(&model));
}

void top_write_route(const top *t, buffer *route) {
    if (shows_a_job(t)) {
        buffer_add_text(route, "workloads/");
        add_encoded(route, span_of(json_get_text(t->opened, "id")));
        return;
    }
    if (t->opened && shows_services(t)) {
        const char *model = json_get_text(t->opened, "model");
        buffer_add_text(route, "services/");
        add_encoded(route, span_of(json_get_text(t->opened, "workload")));
        buffer_add_text(route, model ? "?model=" : "");
        add_encoded(route, span_of(model));
        return;
    }
    const char *sort = tabs[t->tab].sorts[t->sort];
    buffer_format(route, "%s?limit=%ld&offset=%ld%s%s", tabs[t->tab].resource, page_size(), t->first,
                  *sort ? "&sort=" : "", sort);
    buffer_add_text(route, shows_free(t) ? "" : "&q=");
    (shows_free(t) ? add_need : add_encoded)(route, buffer_span(&t->filter));
}

/* The text is screen_add's: printable, and with only its own colour codes. */
static void put_line(const top *t, int row, span line) {
    move(row, 0);
    for (span piece; span_next(&line, '\x1b', &piece) && getcury(stdscr) == row;) {
        for (span rest = piece; rest.size && getcurx(stdscr) < COLS - 1 && getcury(stdscr) == row;) {
            const char *at = rest.at;
            text_next_character(&rest);
            addnstr(at, (int)(rest.at - at));
        }
        long code = line.size ? strtol(line.at + 1, NULL, 10) : 0;
        span_skip_past(&line, "m");
        attrset((int)(code == 1                  ? A_BOLD
                      : code == 2                ? A_DIM
                      : code > 30 && t->coloured ? COLOR_PAIR((int)code - 30)
                                                 : A_NORMAL));
    }
    attrset(A_NORMAL);
}

static void write_header(const top *t, const screen *s, buffer *out) {
    AUTO_ARENA arena a = {0};
    const json_t *c = t->cluster, *gpus = json_object_get(c, "gpus");
    double findings = json_get_number(c, "findings").value, sick = json_get_number(gpus, "sick").value;
    screen_add(s, BOLD, "gpusight", out);
    if (json_is_true(json_object_get(c, "demo")))
        screen_add(s, YELLOW, " SIMULATED", out);
    if (c)
        buffer_format(out, "  %.0f/%.0f GPUs held, %.0f idle, %.0f free%s  util %s  %s\n",
                      json_get_number(gpus, "allocated").value, json_get_number(gpus, "total").value,
                      json_get_number(gpus, "idle").value, json_get_number(gpus, "free").value,
                      sick > 0 ? arena_format(&a, ", %.0f sick", sick) : "",
                      text_or(format_percent(&a, json_get_number(c, "utilization")), "-"),
                      text_or(format_whole(&a, json_get_number(c, "power_watts"), " W"), ""));
    else
        buffer_add_text(out, "  reading...\n");
    const char *between = s->columns < 90 ? " " : "  ";
    for (size_t i = 0; i < COUNT_OF(tabs); i++)
        screen_add(s,
                   i == t->tab              ? BOLD
                   : i == 2 && findings > 0 ? RED
                                            : FAINT,
                   arena_format(&a, i == t->tab ? "[%zu %s%s]%s" : "%zu %s%s%s", i + 1, tabs[i].title,
                                i == 2 && findings > 0 ? arena_format(&a, "(%.0f)", findings) : "", between),
                   out);
    buffer_add_char(out, '\n');
    if (t->problem.size)
        screen_add(s, RED, arena_format(&a, "Out of date: %s", buffer_text(&t->problem)), out);
    else if (json_get_number(c, "sources_failing").value > 0)
        screen_add(s, YELLOW,
                   arena_format(&a, "Sources failing: %.0f; `gpusight sources` says why.",
                                json_get_number(c, "sources_failing").value),
                   out);
    else if (shows_free(t))
        screen_add(s, FAINT, "Press / and type how many, how much memory and which model: 2 40G H100", out);
    else if (shows_services(t) && !t->opened)
        screen_add(s, FAINT, "The last 7 days, and the queue now. FIRST: 95% of first tokens came within it",
                   out);
    buffer_add_char(out, '\n');
}

static void draw(const top *t) {
    AUTO_BUFFER buffer text = {0};
    screen s = {true, (size_t)COLS - 1};
    int row = 0;
    write_header(t, &s, &text);
    if (t->helping)
        buffer_add_text(&text, help);
    else if (shows_a_job(t) && json_get_text(t->opened, "verdict"))
        card_write(t->opened, NULL, NULL, clock_now().at, &s, &text);
    else if (shows_services(t) && json_object_get(t->opened, "hours"))
        service_card_write(t->opened, &s, &text);
    else if (t->opened)
        detail_write(t->opened, &s, &text);
    else if (t->list && shows_free(t))
        free_write(t->list, &s, &text);
    else if (t->list && t->tab == 0 && t->total)
        top_write_gpus(json_object_get(t->list, "items"), t->trails, &s, &text);
    else if (t->list && shows_services(t))
        view_write_priced("services", json_object_get(t->list, "items"), json_get_text(t->list, "currency"),
                          &s, &text);
    else if (t->list)
        view_write_items(tabs[t->tab].resource, json_object_get(t->list, "items"), clock_now().at, &s, &text);
    erase();
    long skipped = 0;
    for (span rest = buffer_span(&text), line; row < LINES - 1 && span_next(&rest, '\n', &line);)
        if (row < HEADER_LINES || !t->opened || skipped++ >= t->skipped_lines)
            put_line(t, row++, line);
    if (t->total && !t->opened && !t->helping)
        mvchgat(HEADER_LINES + 1 + (int)(t->marked - t->first), 0, -1, A_REVERSE, 0, NULL);
    buffer_truncate(&text, 0);
    AUTO_ARENA arena a = {0};
    screen_add(&s, t->typing ? BOLD : FAINT,
               t->opened
                   ? "Esc back   arrows scroll   q quit"
                   : arena_format(&a, "%s%s%s%ld-%ld of %ld  sort %s  / filter  ? help  q quit",
                                  t->typing || t->filter.size ? "filter: " : "", buffer_text(&t->filter),
                                  t->typing        ? "_  "
                                  : t->filter.size ? "  "
                                                   : "",
                                  t->first + (t->total > 0),
                                  (long)fmin((double)t->total, (double)(t->first + page_size())), t->total,
                                  *tabs[t->tab].sorts[t->sort] ? tabs[t->tab].sorts[t->sort]
                                  : shows_free(t)              ? "fullest"
                                                               : "gravest"),
               &text);
    put_line(t, LINES - 1, buffer_span(&text));
    refresh();
}

static void move_mark(top *t, long lines) {
    t->marked = (long)fmax(0, fmin((double)(t->marked + lines), (double)t->total - 1));
    t->first = (long)fmax(0, fmin(fmax((double)t->first, (double)(t->marked - page_size() + 1)),
                                  fmin((double)t->marked, (double)(t->total - page_size()))));
}

static void close_item(top *t) {
    json_decref(t->opened);
    t->opened = NULL;
    t->skipped_lines = 0;
}

void top_show(top *t, json_t *cluster, json_t *list, const char *problem) {
    buffer_truncate(&t->problem, 0);
    buffer_add_text(&t->problem, problem);
    if (cluster && list && !json_object_get(list, "items")) {
        if (shows_a_job(t) || (t->opened && shows_services(t))) {
            json_decref(t->opened);
            t->opened = json_incref(list);
        }
    } else if (cluster && list) {
        json_decref(t->cluster);
        json_decref(t->list);
        t->cluster = json_incref(cluster);
        t->list = json_incref(list);
        t->total = (long)json_get_number(list, "total").value;
        move_mark(t, 0);
        if (t->tab == 0)
            top_extend_trails(t->trails, json_object_get(list, "items"), clock_now().steady);
    }
    draw(t);
}

static void type_key(top *t, int key) {
    if (key == KEY_BACKSPACE || key == 127 || key == '\b')
        buffer_truncate(&t->filter, t->filter.size - (t->filter.size > 0));
    else if (key >= ' ' && key < 256 && t->filter.size < 60)
        buffer_add_char(&t->filter, (char)key);
    t->typing = key != '\n';
    t->first = t->marked = 0;
}

static void command_key(top *t, int key) {
    long scroll = key == KEY_DOWN || key == 'j'    ? 1
                  : key == KEY_UP || key == 'k'    ? -1
                  : key == KEY_NPAGE || key == ' ' ? page_size()
                  : key == KEY_PPAGE               ? -page_size()
                  : key == KEY_END                 ? t->total
                  : key == KEY_HOME                ? -t->total
                                                   : 0;
    if (t->opened)
        t->skipped_lines =
            (long)fmax(0, fmin((double)(t->skipped_lines + scroll), (double)json_object_size(t->opened)));
    else
        move_mark(t, scroll);
    if ((key == '\n' || key == KEY_ENTER) && !t->opened)
        t->opened =
            json_incref(json_array_get(json_object_get(t->list, "items"), (size_t)(t->marked - t->first)));
    else if (key == '\n' || key == KEY_ENTER || key == '/')
        close_item(t);
    t->helping = !t->helping && (key == '?' || key == 'h');
    t->typing = key == '/';
    if (key == 's')
        t->sort = tabs[t->tab].sorts[t->sort + 1] ? t->sort + 1 : 0;
    if (key == '\t' || (key >= '1' && key < '1' + (int)COUNT_OF(tabs))) {
        t->tab = key == '\t' ? (t->tab + 1) % COUNT_OF(tabs) : (size_t)(key - '1');
        t->sort = 0;
        t->first = t->total = t->marked = 0;
        close_item(t);
        json_decref(t->list);
        t->list = NULL;
    }
}

top_wish top_read_keys(top *t) {
    top_wish wish = TOP_GO_ON;
    for (int key; (key = getch()) != ERR; wish = TOP_ASK_AGAIN) {
        if (key == 'q' && !t->typing)
            return TOP_QUIT;
        if (key == '\x1b' && t->opened) {
            close_item(t);
        } else if (key == '\x1b') {
            buffer_truncate(&t->filter, 0);
            t->typing = t->helping = false;
        } else if (key != KEY_RESIZE) {
            (t->typing ? type_key : command_key)(t, key);
        }
    }
    if (wish)
        draw(t);
    return wish;
}
