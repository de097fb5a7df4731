#include "store/db.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>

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

db *db_open(const char *uri, int flags) {
    db *d = memory_new(sizeof *d);
    if (checked(d, sqlite3_open_v2(uri, &d->handle, flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL)) ==
        SQLITE_OK) {
        sqlite3_busy_timeout(d->handle, 10000);
        sqlite3_create_function(d->handle, "visit", -1, SQLITE_UTF8, NULL, NULL, visit_row, end_visit);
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

static db_row *prepare(db *d, const char *sql, const char *types, va_list arguments) {
    span key = {(const char *)&sql, sizeof sql};
    sqlite3_stmt *s = map_get(&d->statements, key);
    if (d->failure || (!s && checked(d, sqlite3_prepare_v3(d->handle, sql, -1, SQLITE_PREPARE_PERSISTENT, &s,
                                                           NULL)) != SQLITE_OK))
        return NULL;
    if (!map_get(&d->statements, key))
        map_put(&d->statements, (span){arena_copy(&d->memory, key), key.size}, s);
    sqlite3_reset(s);
    for (int place = 1; *types; types++, place++) {
        if (*types == 'i') {
            sqlite3_bind_int64(s, place, va_arg(arguments, int64_t));
        } else if (*types == 't') {
            sqlite3_bind_text(s, place, va_arg(arguments, const char *), -1, SQLITE_STATIC);
        } else if (*types == 'p') {
            sqlite3_bind_pointer(s, place, va_arg(arguments, db_visitor *), "visitor", NULL);
        } else if (*types == 'b') {
            span bytes = va_arg(arguments, span);
            sqlite3_bind_blob64(s, place, bytes.size ? bytes.at : "", bytes.size, SQLITE_STATIC);
        } else {
            maybe number = *types == 'd' ? known(va_arg(arguments, double)) : va_arg(arguments, maybe);
            number.known ? sqlite3_bind_double(s, place, number.value) : sqlite3_bind_null(s, place);
        }
    }
    return s;
}

db_row *db_query(db *d, const char *sql, const char *types, ...) {
    va_list arguments;
    va_start(arguments, types);
    db_row *rows = prepare(d, sql, types, arguments);
    va_end(arguments);
    return rows;
}

bool db_next(db *d, db_row *rows) {
    return !d->failure && checked(d, sqlite3_step(rows)) == SQLITE_ROW;
}

maybe db_run(db *d, const char *sql, const char *types, ...) {
    va_list arguments;
    va_start(arguments, types);
    db_row *rows = prepare(d, sql, types, arguments);
    va_end(arguments);
    if (!db_next(d, rows))
        return UNKNOWN;
    maybe first = db_number(rows, 0);
    while (db_next(d, rows))
        continue;
    return first;
}

bool db_end(db *d, error *err) {
    for (sqlite3_stmt *s = NULL; (s = sqlite3_next_stmt(d->handle, s));)
        if (sqlite3_stmt_busy(s))
            sqlite3_reset(s);
    db_run(d, "COMMIT", "");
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
    return db_run(d, "SELECT value FROM facts WHERE name = ?", "t", name);
}

void db_set_fact(db *d, const char *name, double value) {
    db_run(d, "INSERT INTO facts VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2", "td", name, value);
}

span saved_read(db *d, const char *name) {
    db_row *row = db_query(d, "SELECT data FROM saved WHERE name = ?", "t", name);
    return db_next(d, row) ? db_bytes(row, 0) : span_of("");
}

void saved_write(db *d, const char *name, span data) {
    db_run(d, "INSERT INTO saved VALUES (?1, ?2) ON CONFLICT DO UPDATE SET data = ?2", "tb", name, data);
}
