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
#include "store/books.h"
#include "store/chunks.h"
#include "store/format.h"
#include "store/journal.h"
#include "store/runs.h"

#define MOST_WAITING 4
#define PAGE_BYTES 16384
#define LARGEST_LOG_BYTES (32 << 20)
#define RESTORED_ENDED_SECONDS 3600

struct store {
    store_config config;
    arena memory;
    const char *uri;
    int folder_lock;
    stored_metric metrics[METRIC_COUNT];
    double log_bytes; /* set aside for SQLite's log */
    atomic_bool interrupted;

    /* The writer's. */
    scribe scribe;
    pthread_t writer;
    double written_at, last_batch_at; /* the second goes back in a backfill */
    bool over_limit;

    pthread_mutex_t turn;
    pthread_cond_t changed;
    batch *first;
    size_t waiting;
    bool started, closing, tidy;
    error trouble;
    double bytes;
    db *spare_readers;
};

static bool end_writing(store *s, error *err) {
    if (db_end(s->scribe.db, err))
        return true;
    scribe_forget(&s->scribe);
    memset(s->scribe.segments, 0, sizeof s->scribe.segments);
    /* On a full disk, the log's own space can be used again once it is copied in. */
    sqlite3_wal_checkpoint_v2(s->scribe.db->handle, NULL, SQLITE_CHECKPOINT_PASSIVE, NULL, NULL);
    return false;
}

static bool write_batch(store *s, const batch *b, error *err) {
    scribe *w = &s->scribe;
    if (w->ids.count > 2 * (b->frame.size / 64 + b->page.entries.count) + 4096)
        scribe_forget(w);
    db_run(w->db, "BEGIN IMMEDIATE", "");
    if (b->fact) {
        db_set_fact(w->db, b->fact, b->at);
        return end_writing(s, err);
    }
    if (b->frame.size)
        journal_append(w, &w->segments[b->of_the_past], b->at, buffer_span(&b->frame));
    EACH(run, b->runs)
        runs_write(w, *run, b->at);
    books_add(w, &b->page);
    EACH(word, b->settlements)
        books_settle(w, word);
    EACH(f, b->findings)
        findings_write(w->db, *f);
    if (!b->of_the_past)
        db_run(w->db, "INSERT INTO saved VALUES ('accounts', ?1) ON CONFLICT DO UPDATE SET data = ?1", "b",
               buffer_span(&b->accounts));
    db_set_fact(w->db, b->of_the_past ? "past_written_at" : "written_at", b->at);
    db_run(w->db, "INSERT OR IGNORE INTO facts VALUES ('began_at', ?)", "d", b->at);
    s->last_batch_at = b->at;
    s->written_at = b->of_the_past ? fmax(s->written_at, b->at) : b->at;
    return end_writing(s, err);
}

/* One small step, so that a batch never waits long. Sets `*more` if it did something. */
static bool tidy_up(store *s, bool *more, double *bytes, error *err) {
    db *d = s->scribe.db;
    db_run(d, "BEGIN IMMEDIATE", "");
    double room = (s->config.most_bytes.value - s->log_bytes) / PAGE_BYTES;
    double pages = db_run(d, "PRAGMA page_count", "").value,
           unused = db_run(d, "PRAGMA freelist_count", "").value;
    *more = journal_seal(&s->scribe) || chunks_age(d, s->written_at, s->config.retention_seconds) ||
            books_sum(d, s->last_batch_at);
    if (!*more && pages > room && unused > 0) {
        db_run(d, "PRAGMA incremental_vacuum(256)", "");
        *more = true;
    } else if (!*more && pages > room && s->scribe.segments[0].frames > 1) {
        s->scribe.segments[0].id = s->scribe.segments[0].frames = 0;
        *more = true;
    } else if (!*more && pages > room) {
        *more = chunks_shrink(d, s->written_at);
    }
    s->over_limit = !*more && pages > room;
    *bytes = pages * PAGE_BYTES;
    return end_writing(s, err);
}

static void set_trouble(store *s, const error *failure) {
    bool had = s->trouble.message[0];
    if (failure)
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

static void *write_all(void *context) {
    store *s = context;
    pthread_mutex_lock(&s->turn);
    while (!s->closing || s->first) {
        batch *b = s->first;
        if (!b && s->tidy) {
            pthread_cond_wait(&s->changed, &s->turn);
            continue;
        }
        double bytes = s->bytes;
        pthread_mutex_unlock(&s->turn);
        error err;
        bool more = true, written = b ? write_batch(s, b, &err) : true;
        bool worked = written && tidy_up(s, &more, &bytes, &err);
        pthread_mutex_lock(&s->turn);
        set_trouble(s, worked ? NULL : &err);
        s->tidy = !more || !worked;
        s->bytes = bytes;
        if (b && (written || s->closing)) {
            s->first = b->next;
            s->waiting--;
            batch_free(b);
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
    return format_check(path, err);
}

static bool prepare(store *s, error *err) {
    struct statvfs disk = {0};
    db *d = s->scribe.db = db_open(s->uri, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
    if (!format_migrate(d, err))
        return false;
    db_run(d, "BEGIN", "");
    metrics_register(d, s->metrics);
    if (!db_fact(d, "free_bytes").known)
        db_set_fact(d, "free_bytes",
                    fstatvfs(s->folder_lock, &disk) == 0 ? (double)disk.f_bavail * (double)disk.f_frsize
                                                         : 256 * MIB);
    s->config.most_bytes = maybe_or(s->config.most_bytes, known(db_fact(d, "free_bytes").value / 2));
    s->written_at = db_fact(d, "written_at").value;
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
        s->started = pthread_create(&s->writer, NULL, write_all, s) == 0 ||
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
        pthread_join(s->writer, NULL);
    for (db *next; s->spare_readers; s->spare_readers = next) {
        next = s->spare_readers->next_spare;
        db_close(s->spare_readers);
    }
    db_close(s->scribe.db);
    scribe_forget(&s->scribe);
    close(s->folder_lock);
    arena_free(&s->memory);
    free(s);
}

void store_restore(store *s, fleet *f, ledger *l, moment now) {
    AUTO_ARENA arena a = {0};
    error err;
    db *d = store_begin_reading(s);
    f->is_recorded = true;
    f->recorded_since = maybe_or(db_fact(d, "began_at"), known(now.at)).value;
    f->recorded_until = db_fact(d, "written_at");
    db_row *saved = db_query(d, "SELECT data FROM saved WHERE name = 'accounts'", "");
    if (db_next(d, saved))
        ledger_restore(l, now, db_bytes(saved, 0));
    run_list runs = runs_since(d, &a, l->prices, now.at - RESTORED_ENDED_SECONDS, 1000);
    EACH(w, runs) {
        (*w)->last_seen.steady = now.steady - ((*w)->ended_at.known ? now.at - (*w)->ended_at.value : 0);
        fleet_remember(f, *w);
    }
    if (!store_end_reading(s, d, &err))
        log_line("%s", err.message);
}

void store_restore_findings(store *s, findings *all, moment now) {
    AUTO_ARENA arena a = {0};
    error err;
    db *d = store_begin_reading(s);
    finding_list kept = findings_read(d, &a, 0, 2000);
    EACH(f, kept)
        findings_restore(all, *f, now);
    if (!store_end_reading(s, d, &err))
        log_line("%s", err.message);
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

double store_bytes(store *s) {
    pthread_mutex_lock(&s->turn);
    double bytes = s->bytes;
    pthread_mutex_unlock(&s->turn);
    return bytes;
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
    store_drain(s);
    db *d = store_begin_reading(s);
    maybe value = db_fact(d, name);
    store_end_reading(s, d, &ignored);
    return value;
}

void store_note(store *s, const char *name, double value) {
    batch *b = memory_new(sizeof *b);
    *b = (batch){.at = value, .fact = name};
    store_write(s, b);
    store_drain(s);
}

void store_interrupt(store *s) {
    s->interrupted = true;
}
