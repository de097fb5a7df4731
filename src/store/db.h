/* One connection to SQLite. After a failure every call does nothing, until db_end or db_recover. */
#pragma once

#include <sqlite3.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "base/maybe.h"

typedef struct db {
    sqlite3 *handle;
    map statements; /* by the address of their text */
    arena memory;
    int failure; /* SQLite's code */
    error cause;
    struct db *next_spare;
} db;

typedef sqlite3_stmt db_row;

/* Never NULL; see its failure. */
db *db_open(const char *uri, int flags);
/* Accepts NULL. */
void db_close(db *d);
void db_fail(db *d, int code, const char *cause);
void db_script(db *d, const char *sql);
/* `sql` must be a literal. Each letter of `types` is an argument: i int64_t, d double, m maybe, t text or
 * NULL, b span, p db_visitor *. Text is borrowed while the rows are read. */
db_row *db_query(db *d, const char *sql, const char *types, ...);
bool db_next(db *d, db_row *rows);
/* Runs a statement to its end, and gives the first value of its first row. */
maybe db_run(db *d, const char *sql, const char *types, ...);
/* For `SELECT visit(?1, COLUMN...)` with type p: hands each row to the visitor, quicker than db_next does. */
typedef struct {
    void (*visit)(void *context, sqlite3_value **columns);
    void *context;
} db_visitor;
/* Commits, or after a failure rolls back and gives false with the failure cleared and its cause in `err`. */
bool db_end(db *d, error *err);

maybe db_number(db_row *row, int column);
span db_bytes(db_row *row, int column);
/* NULL for NULL or empty text. */
const char *db_text(arena *a, db_row *row, int column);

maybe db_fact(db *d, const char *name);
void db_set_fact(db *d, const char *name, double value);
/* The store's own blobs. What is read is empty if there is none, and lasts until the next is. */
span saved_read(db *d, const char *name);
void saved_write(db *d, const char *name, span data);
