#include "base/errand.h"

#include <event2/event.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/memory.h"

#define PATIENCE_MILLISECONDS 200
#define MOST_SPARE 4

struct errand {
    void (*work)(void *context), (*done)(void *context); /* with no work, the thread ends */
    void *context;
    pthread_t thread;
    sem_t begun, ended;
    int bell;
    struct event *rung;
};

/* Starting a thread costs more than most errands do. Only the loop's thread touches these. */
static errand *spare[MOST_SPARE];
static size_t spare_count;

static void *run(void *context) {
    for (errand *e = context;;) {
        while (sem_wait(&e->begun) != 0)
            continue;
        if (!e->work)
            return NULL;
        e->work(e->context);
        sem_post(&e->ended);
        eventfd_write(e->bell, 1);
    }
}

static errand *hire(void) {
    errand *e = memory_new(sizeof *e);
    e->bell = eventfd(0, EFD_CLOEXEC);
    sem_init(&e->begun, 0, 0);
    sem_init(&e->ended, 0, 0);
    /* Signals are for the loop's thread. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = e->bell >= 0 && pthread_create(&e->thread, NULL, run, e) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        return e;
    close(e->bell);
    free(e);
    return NULL;
}

void errand_wait(errand *e) {
    while (sem_wait(&e->ended) != 0)
        continue;
    eventfd_read(e->bell, &(eventfd_t){0});
    event_free(e->rung);
    if (spare_count < MOST_SPARE) {
        spare[spare_count++] = e;
        return;
    }
    e->work = NULL;
    sem_post(&e->begun);
    pthread_join(e->thread, NULL);
    close(e->bell);
    free(e);
}

static void on_rung(evutil_socket_t fd, short what, void *context) {
    errand *e = context;
    void (*done)(void *context) = e->done;
    context = e->context;
    errand_wait(e);
    done(context);
}

errand *errand_start(struct event_base *loop, void (*work)(void *context), void (*done)(void *context),
                     void *context) {
    errand *e = spare_count ? spare[--spare_count] : hire();
    if (!e)
        return NULL;
    e->work = work;
    e->done = done;
    e->context = context;
    e->rung = memory_checked(event_new(loop, e->bell, EV_READ, on_rung, e));
    event_add(e->rung, NULL);
    sem_post(&e->begun);
    return e;
}

bool errand_abandon(errand *e) {
    /* Once one has hung, the rest get no time, so that many hung errands do not delay an exit. */
    static int patience = PATIENCE_MILLISECONDS;
    if (!e)
        return true;
    if (poll(&(struct pollfd){e->bell, POLLIN}, 1, patience) == 1) {
        errand_wait(e);
        return true;
    }
    patience = 0;
    event_free(e->rung);
    pthread_detach(e->thread);
    return false;
}
