#include "base/errand.h"

#include <event2/event.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/memory.h"

#define PATIENCE_MILLISECONDS 200

struct errand {
    void (*work)(void *context), (*done)(void *context);
    void *context;
    pthread_t thread;
    int bell;
    struct event *rung;
};

static void *run(void *context) {
    errand *e = context;
    e->work(e->context);
    eventfd_write(e->bell, 1);
    return NULL;
}

void errand_wait(errand *e) {
    pthread_join(e->thread, NULL);
    event_free(e->rung);
    close(e->bell);
    free(e);
}

static void on_rung(evutil_socket_t fd, short what, void *context) {
    errand finished = *(errand *)context;
    errand_wait(context);
    finished.done(finished.context);
}

errand *errand_start(struct event_base *loop, void (*work)(void *context), void (*done)(void *context),
                     void *context) {
    errand *e = memory_new(sizeof *e);
    *e = (errand){work, done, context, .bell = eventfd(0, EFD_CLOEXEC)};
    /* Signals are for the loop's thread. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = e->bell >= 0 && pthread_create(&e->thread, NULL, run, e) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!started) {
        close(e->bell);
        free(e);
        return NULL;
    }
    e->rung = memory_checked(event_new(loop, e->bell, EV_READ, on_rung, e));
    event_add(e->rung, NULL);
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
