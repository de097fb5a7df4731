#include "store/db.h"

#include <errno.h>
#include <stdlib.h>

#include "base/caseless.h"

void db_fail(db *d, int code, const char *cause) {
    if (d->failure)
        return;
    d->failure = code & 0xFF;
    int system =
        d->failure == SQLITE_IOERR || d->failure == SQLITE_CANTOPEN ? sqlite3_system_errno(d->handle) : 0;
    error_write(&d->cause, "%s%s%s", cause, system ? ": " : "", system ? strerror(system) : "");
}

static int checked(db *d, int code) {
    if (code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE)
        db_fail(d, code, sqlite3_errmsg(d->handle));
    return code;
}

static void visit_row(sqlite3_context *call, int count, sqlite3_value **values) {
    db_visitor **visitor = sqlite3_aggregate_context(call, sizeof(db_visitor *));
    if (visitor && (*visitor || (*visitor = sqlite3_value_pointer(values[0], "visitor"))))
        (*visitor)->visit((*visitor)->context, values + 1);
}

static void end_visit(sqlite3_context *call) {
    sqlite3_result_null(call);
}

/* has_part(text, part), since SQLite's own lower() knows only ASCII. */
static void has_part(sqlite3_context *call, int count, sqlite3_value **values) {
    AUTO_ARENA arena a = {0};
    const char *text = (const char *)sqlite3_value_text(values[0]);
    const char *part = (const char *)sqlite3_value_text(values[1]);
    sqlite3_result_int(call, part && caseless_find(text, caseless_part_of(&a, part)) != CASELESS_LACKS);
}

db *db_open(const char *uri, int flags) {
    db *d = memory_new(sizeof *d);
    if (checked(d, sqlite3_open_v2(uri, &d->handle, flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL)) ==
        SQLITE_OK) {
        sqlite3_busy_timeout(d->handle, 10000);
        sqlite3_create_function(d->handle, "visit", -1, SQLITE_UTF8, NULL, NULL, visit_row, end_visit);
        sqlite3_create_function(d->handle, "has_part", 2, SQLITE_UTF8, NULL, has_part, NULL, NULL);
    }
    return d;
}

void db_close(db *d) {
    if (!d)
        return;
    for (sqlite3_stmt *statement; (statement = sqlite3_next_stmt(d->handle, NULL));)
        sqlite3_finalize(statement);
    sqlite3_close(d->handle);
    map_free(&d->statements);
    arena_free(&d->memory);
    free(d);
}

void db_script(db *d, const char *sql) {
    if (!d->failure)
        checked(d, sqlite3_exec(d->handle, sql, NULL, NULL, NULL));
}

static void bind_argument(db *d, sqlite3_stmt *s, int position, const db_argument *value) {
    int place = value->name ? sqlite3_bind_parameter_index(s, value->name) : position;
    if (!place)
        db_fail(d, SQLITE_ERROR, "a statement lacks a parameter that it is given");
    else if (value->kind == DB_INTEGER)
        sqlite3_bind_int64(s, place, value->integer);
    else if (value->kind == DB_TEXT)
        sqlite3_bind_text(s, place, value->text, -1, SQLITE_STATIC);
    else if (value->kind == DB_VISITOR)
        sqlite3_bind_pointer(s, place, value->visitor, "visitor", NULL);
    else if (value->kind == DB_BYTES)
        sqlite3_bind_blob64(s, place, value->bytes.size ? value->bytes.at : "", value->bytes.size,
                            SQLITE_STATIC);
    else if (value->number.known)
        sqlite3_bind_double(s, place, value->number.value);
    else
        sqlite3_bind_null(s, place);
}

db_row *db_query_with(db *d, const char *sql, const db_argument arguments[]) {
    span key = {(const char *)&sql, sizeof sql};
    sqlite3_stmt *s = map_get(&d->statements, key);
    if (d->failure || (!s && checked(d, sqlite3_prepare_v3(d->handle, sql, -1, SQLITE_PREPARE_PERSISTENT, &s,
                                                           NULL)) != SQLITE_OK))
        return NULL;
    if (!map_get(&d->statements, key))
        map_put(&d->statements, (span){arena_copy(&d->memory, key), key.size}, s);
    sqlite3_reset(s);
    for (int i = 0; arguments[i].kind != DB_END; i++)
        bind_argument(d, s, i + 1, &arguments[i]);
    return s;
}

bool db_next(db *d, db_row *rows) {
    return !d->failure && checked(d, sqlite3_step(rows)) == SQLITE_ROW;
}

maybe db_run_with(db *d, const char *sql, const db_argument arguments[]) {
    db_row *rows = db_query_with(d, sql, arguments);
    if (!db_next(d, rows))
        return UNKNOWN;
    maybe first = db_number(rows, 0);
    while (db_next(d, rows))
        continue;
    return first;
}

static void end_open_queries(db *d) {
    for (sqlite3_stmt *s = NULL; (s = sqlite3_next_stmt(d->handle, s));)
        if (sqlite3_stmt_busy(s))
            sqlite3_reset(s);
}

void db_define_function(db *d, const char *name, db_function *function, const void *context) {
    /* While a query is open SQLite refuses, and keeps the earlier function with its earlier context. */
    end_open_queries(d);
    checked(d,
            sqlite3_create_function(d->handle, name, -1, SQLITE_UTF8, (void *)context, function, NULL, NULL));
}

bool db_end(db *d, error *err) {
    end_open_queries(d);
    db_run(d, "COMMIT");
    if (!d->failure)
        return true;
    *err = d->cause;
    d->failure = SQLITE_OK;
    sqlite3_exec(d->handle, "ROLLBACK", NULL, NULL, NULL);
    return false;
}

maybe db_number(db_row *row, int column) {
    return sqlite3_column_type(row, column) == SQLITE_NULL ? UNKNOWN
                                                           : known(sqlite3_column_double(row, column));
}

span db_bytes(db_row *row, int column) {
    const char *bytes = sqlite3_column_blob(row, column);
    return (span){bytes ? bytes : "", (size_t)sqlite3_column_bytes(row, column)};
}

const char *db_text(arena *a, db_row *row, int column) {
    return arena_text(a, db_bytes(row, column));
}

maybe db_fact(db *d, const char *name) {
    return db_run(d, "SELECT value FROM facts WHERE name = ?", name);
}

void db_set_fact(db *d, const char *name, double value) {
    db_run(d, "INSERT INTO facts VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2", name, value);
}

span saved_read(db *d, const char *name) {
    db_row *row = db_query(d, "SELECT data FROM saved WHERE name = ?", name);
    return db_next(d, row) ? db_bytes(row, 0) : span_of("");
}

void saved_write(db *d, const char *name, span data) {
    db_run(d, "INSERT INTO saved VALUES (?1, ?2) ON CONFLICT DO UPDATE SET data = ?2", name, data);
}
