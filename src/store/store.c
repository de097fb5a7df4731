#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/log.h"
#include "base/text.h"
#include "store/chunks.h"
#include "store/format.h"
#include "store/journal.h"
#include "store/ledger_table.h"
#include "store/write_batch.h"

#define MOST_WAITING 4
#define PAGE_BYTES 16384
#define LARGEST_LOG_BYTES (32 << 20)

struct waited_write {
    void (*write)(db *d, void *context);
    void *context;
    bool scrubs;
    error failure;
    bool is_over, is_written;
};

struct store {
    store_config config;
    arena memory;
    const char *uri;
    int folder_lock;
    stored_metric metrics[METRIC_COUNT];
    double log_bytes; /* set aside for SQLite's log */
    atomic_bool interrupted;

    /* The writer's. */
    db_writer writer;
    pthread_t thread;
    double written_at, last_batch_at; /* the first is as far as the clock is trusted */
    bool over_limit, is_gone;

    pthread_mutex_t turn;
    pthread_cond_t changed;
    batch *first;
    size_t waiting, commits;
    bool started, closing, tidy;
    error trouble;
    double bytes;
    write_losses losses;
    db *spare_readers;
};

/* One small step, so that a batch never waits long. Sets `*more` if it did something. */
static bool tidy_up(store *s, bool *more, double *bytes, error *err) {
    db *d = s->writer.db;
    db_run(d, "BEGIN IMMEDIATE", "");
    double room = (s->config.most_bytes.value - s->log_bytes) / PAGE_BYTES;
    double pages = db_run(d, "PRAGMA page_count", "").value,
           unused = db_run(d, "PRAGMA freelist_count", "").value;
    *more = journal_seal(&s->writer) || chunks_age(d, s->written_at, s->config.retention_seconds) ||
            ledger_table_sum_hour(d, s->last_batch_at);
    if (!*more && pages > room && unused > 0) {
        db_run(d, "PRAGMA incremental_vacuum(256)", "");
        *more = true;
    } else if (!*more && pages > room && s->writer.segments[0].frames > 1) {
        s->writer.segments[0].id = s->writer.segments[0].frames = 0;
        *more = true;
    } else if (!*more && pages > room) {
        *more = chunks_shrink(d, s->written_at);
    }
    s->over_limit = !*more && pages > room;
    *bytes = pages * PAGE_BYTES;
    return db_writer_commit(&s->writer, err);
}

static void set_trouble(store *s, const error *failure) {
    bool had = s->trouble.message[0];
    if (s->is_gone)
        error_write(&s->trouble,
                    "the store in %s has been deleted or replaced, so nothing since will outlast this hub; "
                    "restore a backup, and restart it",
                    s->config.folder);
    else if (failure)
        error_write(&s->trouble,
                    "cannot write history in %s (%s); make room on its disk if that is full. The live view "
                    "goes on, and the ledger waits in memory",
                    s->config.folder ? s->config.folder : "memory", failure->message);
    else if (s->over_limit)
        error_write(&s->trouble, "the ledger alone fills --max-disk, so no history is kept; raise it");
    else
        s->trouble.message[0] = '\0';
    if (had != (s->trouble.message[0] != '\0'))
        log_line("%s", had ? "history is written again" : s->trouble.message);
}

/* A kill may lose the last batch, but not this: it is flushed to the disk. */
static bool write_waited(store *s, const waited_write *waited, error *err) {
    db *d = s->writer.db;
    db_script(d, "PRAGMA synchronous = FULL; BEGIN IMMEDIATE");
    waited->write(d, waited->context);
    bool written = db_writer_commit(&s->writer, err);
    db_script(d, "PRAGMA synchronous = NORMAL");
    db_writer_forget(&s->writer); /* it may have removed rows */
    /* Text that was replaced lingers in free pages and in the log. */
    if (written && waited->scrubs) {
        db_script(d, "VACUUM; PRAGMA wal_checkpoint(TRUNCATE); BEGIN");
        written = db_writer_commit(&s->writer, err) ||
                  error_prefix(err, "it is changed, but its free pages are not yet wiped");
    }
    return written;
}

static void take_out(store *s, batch *b, const error *failure) {
    batch **link = &s->first;
    while (*link && *link != b)
        link = &(*link)->next;
    *link = b->next;
    s->waiting--;
    if (b->waited) {
        b->waited->failure = failure ? *failure : (error){0};
        b->waited->is_written = !failure;
        b->waited->is_over = true;
    }
    batch_free(b);
}

/* Whoever waits is told, since the disk may not recover soon. */
static void fail_waited(store *s, const error *failure) {
    for (batch *b = s->first, *next; b; b = next) {
        next = b->next;
        if (b->waited)
            take_out(s, b, failure);
    }
}

/* Called with the turn, which it gives up while it writes. False if the batch must be tried again. */
static bool write_next(store *s) {
    batch *b = s->first;
    double bytes = s->bytes;
    write_losses losses = s->losses;
    error err;
    pthread_mutex_unlock(&s->turn);
    bool more = true, written = !b || write_batch(&s->writer, b, &losses, &err);
    if (b && written) {
        s->last_batch_at = b->at;
        s->written_at = b->is_backfill         ? fmax(s->written_at, b->at)
                        : b->era.last_at.known ? era_trusted_time(&b->era)
                                               : b->at;
    }
    bool worked = written && tidy_up(s, &more, &bytes, &err);
    int has_moved = 0;
    if (b && s->config.folder) {
        sqlite3_file_control(s->writer.db->handle, "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
        s->is_gone = has_moved;
    }
    pthread_mutex_lock(&s->turn);
    if (!text_equal(losses.cause.message, s->losses.cause.message))
        log_line("the store refused a record (%s), which is dropped; the rest is written. If the store is "
                 "damaged, restore a backup",
                 losses.cause.message);
    set_trouble(s, worked ? NULL : &err);
    s->tidy = !more || !worked;
    s->bytes = bytes;
    s->losses = losses;
    if (!written)
        fail_waited(s, &err);
    if (b && (written || s->closing))
        take_out(s, b, NULL);
    return written;
}

static void *write_all(void *context) {
    store *s = context;
    pthread_mutex_lock(&s->turn);
    while (!s->closing || s->first) {
        bool written = true;
        if (!s->first && s->tidy) {
            pthread_cond_wait(&s->changed, &s->turn);
            continue;
        }
        if (s->first && s->first->waited) {
            batch *b = s->first;
            error err;
            pthread_mutex_unlock(&s->turn);
            bool succeeded = write_waited(s, b->waited, &err);
            pthread_mutex_lock(&s->turn);
            take_out(s, b, succeeded ? NULL : &err);
            s->commits++;
            s->tidy = false;
        } else {
            written = write_next(s);
        }
        pthread_cond_broadcast(&s->changed);
        if (!written && !s->closing)
            pthread_cond_timedwait(&s->changed, &s->turn, &(struct timespec){.tv_sec = time(NULL) + 2});
    }
    pthread_mutex_unlock(&s->turn);
    return NULL;
}

static bool take_folder(store *s, error *err) {
    const char *folder = s->config.folder, *path = arena_format(&s->memory, "%s/" STORE_FILE, folder);
    if (!folder_make(folder, 0700) ||
        (s->folder_lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0 || access(folder, W_OK) != 0)
        return error_set(err, "cannot keep history in %s: %s; give --data a folder that you may write to",
                         folder, strerror(errno));
    if (flock(s->folder_lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return error_set(err, "%s is in use by another hub; stop that one, or give this one its own --data",
                         folder);
    s->uri = format_uri(&s->memory, path, "");
    /* A unit or a container may have nowhere else to write, and a migration can spill as much as the store
     * holds. */
    sqlite3_free(sqlite3_temp_directory);
    sqlite3_temp_directory = sqlite3_mprintf("%s", folder);
    return format_clear_leftovers(path, err) && format_check(path, err);
}

static bool prepare(store *s, error *err) {
    struct statvfs disk = {0};
    db *d = s->writer.db = db_open(s->uri, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
    error cause;
    if (!format_migrate(d, &cause))
        return error_set(
            err, "%s; nothing is lost. If the disk is full, make room for as much again as the store takes",
            cause.message);
    db_run(d, "BEGIN", "");
    metrics_register(d, s->metrics);
    if (!db_fact(d, "free_bytes").known)
        db_set_fact(d, "free_bytes",
                    fstatvfs(s->folder_lock, &disk) == 0 ? (double)disk.f_bavail * (double)disk.f_frsize
                                                         : 256 * MIB);
    s->config.most_bytes = maybe_or(s->config.most_bytes, known(db_fact(d, "free_bytes").value / 2));
    clock_era era = era_read(d);
    s->written_at = era_trusted_time(&era);
    s->log_bytes = fmin(s->config.most_bytes.value / 4, LARGEST_LOG_BYTES);
    db_script(d,
              arena_format(&s->memory, "PRAGMA wal_autocheckpoint = %.0f; PRAGMA journal_size_limit = %.0f",
                           fmin(256, ceil(s->log_bytes / PAGE_BYTES / 2)), s->log_bytes));
    return db_end(d, err);
}

store *store_open(store_config config, error *err) {
    store *s = memory_new(sizeof *s);
    *s = (store){config, .folder_lock = -1, .turn = PTHREAD_MUTEX_INITIALIZER,
                 .changed = PTHREAD_COND_INITIALIZER};
    s->uri = arena_format(&s->memory, "file:/%p?vfs=memdb", (void *)s);
    if ((!config.folder || take_folder(s, err)) &&
        (prepare(s, err) ||
         error_prefix(err, "cannot open the store in %s", config.folder ? config.folder : "memory"))) {
        sigset_t all, before;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        s->started = pthread_create(&s->thread, NULL, write_all, s) == 0 ||
                     error_set(err, "cannot start a thread; raise `ulimit -u`");
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    if (s->started)
        return s;
    store_close(s);
    return NULL;
}

void store_close(store *s) {
    if (!s)
        return;
    pthread_mutex_lock(&s->turn);
    s->closing = true;
    pthread_cond_broadcast(&s->changed);
    pthread_mutex_unlock(&s->turn);
    if (s->started)
        pthread_join(s->thread, NULL);
    for (db *next; s->spare_readers; s->spare_readers = next) {
        next = s->spare_readers->next_spare;
        db_close(s->spare_readers);
    }
    db_close(s->writer.db);
    db_writer_forget(&s->writer);
    close(s->folder_lock);
    arena_free(&s->memory);
    free(s);
}

const stored_metric *store_metrics(const store *s) {
    return s->metrics;
}

bool store_has_room(store *s) {
    pthread_mutex_lock(&s->turn);
    bool has_room = s->waiting < MOST_WAITING;
    pthread_mutex_unlock(&s->turn);
    return has_room;
}

bool store_is_up_to_date(store *s) {
    pthread_mutex_lock(&s->turn);
    bool is_up_to_date = !s->waiting;
    pthread_mutex_unlock(&s->turn);
    return is_up_to_date;
}

void store_wait_for_turn(store *s) {
    pthread_mutex_lock(&s->turn);
    while (s->waiting >= MOST_WAITING / 2 && !s->interrupted)
        pthread_cond_wait(&s->changed, &s->turn);
    pthread_mutex_unlock(&s->turn);
}

void store_write(store *s, batch *b) {
    pthread_mutex_lock(&s->turn);
    batch **last = &s->first;
    while (*last)
        last = &(*last)->next;
    *last = b;
    s->waiting++;
    pthread_cond_broadcast(&s->changed);
    pthread_mutex_unlock(&s->turn);
}

waited_write *store_begin_commit(store *s, void (*write)(db *d, void *context), void *context, bool scrubs) {
    batch *b = memory_new(sizeof *b);
    waited_write *waited = b->waited = memory_new(sizeof *waited);
    *waited = (waited_write){write, context, scrubs};
    store_write(s, b);
    return waited;
}

bool store_end_commit(store *s, waited_write *waited, error *err) {
    pthread_mutex_lock(&s->turn);
    while (!waited->is_over)
        pthread_cond_wait(&s->changed, &s->turn);
    pthread_mutex_unlock(&s->turn);
    bool written = waited->is_written;
    *err = written ? *err : waited->failure;
    free(waited);
    return written;
}

bool store_commit(store *s, void (*write)(db *d, void *context), void *context, error *err) {
    return store_end_commit(s, store_begin_commit(s, write, context, false), err);
}

void store_drain(store *s) {
    pthread_mutex_lock(&s->turn);
    while ((s->first || !s->tidy) && !(s->tidy && s->trouble.message[0]))
        pthread_cond_wait(&s->changed, &s->turn);
    pthread_mutex_unlock(&s->turn);
}

bool store_trouble(store *s, error *trouble) {
    pthread_mutex_lock(&s->turn);
    *trouble = s->trouble;
    pthread_mutex_unlock(&s->turn);
    return trouble->message[0];
}

size_t store_commits(store *s) {
    pthread_mutex_lock(&s->turn);
    size_t commits = s->commits;
    pthread_mutex_unlock(&s->turn);
    return commits;
}

double store_bytes(store *s) {
    pthread_mutex_lock(&s->turn);
    double bytes = s->bytes;
    pthread_mutex_unlock(&s->turn);
    return bytes;
}

double store_dropped_items(store *s) {
    pthread_mutex_lock(&s->turn);
    double dropped = s->losses.dropped_items;
    pthread_mutex_unlock(&s->turn);
    return dropped;
}

static int is_interrupted(void *context) {
    return ((store *)context)->interrupted;
}

db *store_begin_reading(store *s) {
    pthread_mutex_lock(&s->turn);
    db *d = s->spare_readers;
    s->spare_readers = d ? d->next_spare : NULL;
    pthread_mutex_unlock(&s->turn);
    if (!d) {
        d = db_open(s->uri, SQLITE_OPEN_READWRITE);
        db_script(d, "PRAGMA query_only = ON; PRAGMA cache_size = -3000");
        sqlite3_progress_handler(d->handle, 10000, is_interrupted, s);
    }
    db_run(d, "BEGIN", "");
    return d;
}

bool store_end_reading(store *s, db *d, error *err) {
    if (!db_end(d, err)) {
        db_close(d);
        return error_prefix(err, "cannot read the store");
    }
    pthread_mutex_lock(&s->turn);
    d->next_spare = s->spare_readers;
    s->spare_readers = d;
    pthread_mutex_unlock(&s->turn);
    return true;
}

maybe store_fact(store *s, const char *name) {
    error ignored;
    db *d = store_begin_reading(s);
    maybe value = db_fact(d, name);
    store_end_reading(s, d, &ignored);
    return value;
}

typedef struct {
    const char *name;
    double value;
} fact;

static void write_fact(db *d, void *context) {
    const fact *f = context;
    db_set_fact(d, f->name, f->value);
}

bool store_set_fact(store *s, const char *name, double value, error *err) {
    return store_commit(s, write_fact, &(fact){name, value}, err);
}

void store_interrupt(store *s) {
    pthread_mutex_lock(&s->turn);
    s->interrupted = true;
    pthread_cond_broadcast(&s->changed);
    pthread_mutex_unlock(&s->turn);
}
