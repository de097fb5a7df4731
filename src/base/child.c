#include "base/child.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"

#define COMPLAINT_BYTES 4096
#define GRACE_SECONDS 1.0

struct child {
    LIST_ENTRY(child) link;
    pid_t pid;
    struct event *output, *input, *errors, *deadline;
    buffer unsent, complaints;
    const child_handlers *handlers; /* NULL once stopped */
    void *context;
};

/* SIGCHLD belongs to the whole process, so the children do too. */
static LIST_HEAD(, child) children;
static struct event *child_signal;

static void close_streams(child *c) {
    if (!c->output)
        return;
    int stream = event_get_fd(c->output), errors = event_get_fd(c->errors);
    event_free(c->output);
    event_free(c->input);
    event_free(c->errors);
    close(stream);
    close(errors);
    c->output = c->input = c->errors = NULL;
}

static void release(child *c) {
    close_streams(c);
    event_free(c->deadline);
    buffer_free(&c->unsent);
    buffer_free(&c->complaints);
    free(c);
}

/* False when there is nothing more for now. */
static bool read_some(child *c, struct event *stream) {
    char bytes[16384];
    ssize_t size = read(event_get_fd(stream), bytes, sizeof bytes);
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
        event_del(stream);
    if (size <= 0)
        return false;
    if (stream == c->output) {
        c->handlers->output(c->context, (span){bytes, (size_t)size});
        return true;
    }
    buffer_add(&c->complaints, (span){bytes, (size_t)size});
    if (c->complaints.size > COMPLAINT_BYTES) {
        memmove(c->complaints.data, c->complaints.data + c->complaints.size - COMPLAINT_BYTES,
                COMPLAINT_BYTES);
        buffer_truncate(&c->complaints, COMPLAINT_BYTES);
    }
    return true;
}

static void on_readable(evutil_socket_t fd, short what, void *context) {
    child *c = context;
    read_some(c, fd == event_get_fd(c->output) ? c->output : c->errors);
}

static void on_writable(evutil_socket_t fd, short what, void *context) {
    child *c = context;
    ssize_t sent = send(fd, c->unsent.data, c->unsent.size, MSG_NOSIGNAL);
    if (sent < 0)
        sent = errno == EAGAIN || errno == EINTR ? 0 : (ssize_t)c->unsent.size;
    memmove(c->unsent.data, c->unsent.data + sent, c->unsent.size - (size_t)sent);
    buffer_truncate(&c->unsent, c->unsent.size - (size_t)sent);
    if (c->unsent.size)
        event_add(c->input, NULL);
}

static void on_deadline(evutil_socket_t fd, short what, void *context) {
    kill(-((child *)context)->pid, SIGKILL);
}

static void report_exit(child *c, int status) {
    /* Bounded, since a grandchild may hold the streams and keep writing. */
    for (int reads = 0; reads < 64 && c->handlers && read_some(c, c->output); reads++)
        continue;
    for (int reads = 0; reads < 64 && c->handlers && read_some(c, c->errors); reads++)
        continue;
    if (c->handlers)
        c->handlers->exited(c->context, WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                            buffer_text(&c->complaints));
}

static void reap(evutil_socket_t fd, short what, void *context) {
    for (child *c = LIST_FIRST(&children), *next; c; c = next) {
        int status = 0;
        next = LIST_NEXT(c, link);
        if (waitpid(c->pid, &status, WNOHANG) != c->pid)
            continue;
        LIST_REMOVE(c, link);
        c->pid = 0;
        report_exit(c, status);
        release(c);
    }
}

static void close_other_files(void) {
#ifdef SYS_close_range
    if (syscall(SYS_close_range, 3, ~0U, 0) == 0)
        return;
#endif
    for (int fd = 3, limit = getdtablesize(); fd < limit; fd++)
        close(fd);
}

static _Noreturn void become(const char *const argv[], int stream, int errors) {
    /* A session of its own has no terminal to prompt on, and does not get our Ctrl+C. */
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    dup2(stream, STDIN_FILENO);
    dup2(stream, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    close_other_files();
    execvp(argv[0], (char *const *)argv);
    _exit(127);
}

static pid_t spawn(const char *const argv[], int stream, int errors) {
    /* Until the child has dropped our handlers, a signal to it would wake our event loop. */
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t pid = fork();
    if (pid == 0)
        become(argv, stream, errors);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return pid;
}

static struct event *watch(struct event_base *loop, int fd, child *c) {
    evutil_make_socket_nonblocking(fd);
    struct event *readable = memory_checked(event_new(loop, fd, EV_READ | EV_PERSIST, on_readable, c));
    event_add(readable, NULL);
    return readable;
}

child *child_start(struct event_base *loop, const char *const argv[], const child_handlers *handlers,
                   void *context, error *err) {
    if (!child_signal) {
        child_signal = memory_checked(evsignal_new(loop, SIGCHLD, reap, NULL));
        event_add(child_signal, NULL);
    }
    int stream[2] = {-1, -1}, errors[2] = {-1, -1};
    pid_t pid = -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, stream) == 0 && pipe2(errors, O_CLOEXEC) == 0)
        pid = spawn(argv, stream[1], errors[1]);
    int cause = errno;
    close(stream[1]);
    close(errors[1]);
    if (pid < 0) {
        close(stream[0]);
        close(errors[0]);
        error_write(err, "cannot start %s: %s; raise `ulimit -n` or `ulimit -u`", argv[0], strerror(cause));
        return NULL;
    }
    child *c = memory_new(sizeof *c);
    *c = (child){.pid = pid, .handlers = handlers, .context = context};
    c->output = watch(loop, stream[0], c);
    c->errors = watch(loop, errors[0], c);
    c->input = memory_checked(event_new(loop, stream[0], EV_WRITE, on_writable, c));
    c->deadline = memory_checked(evtimer_new(loop, on_deadline, c));
    LIST_INSERT_HEAD(&children, c, link);
    return c;
}

void child_write(child *c, span bytes) {
    buffer_add(&c->unsent, bytes);
    event_add(c->input, NULL);
}

void child_stop(child *c) {
    if (!c)
        return;
    c->handlers = NULL;
    if (!c->pid)
        return;
    close_streams(c);
    if (kill(-c->pid, SIGTERM) != 0)
        kill(c->pid, SIGTERM); /* it has yet to start its session */
    clock_arm(c->deadline, GRACE_SECONDS);
}

size_t child_count_lingering(void) {
    size_t count = 0;
    for (const child *c = LIST_FIRST(&children); c; c = LIST_NEXT(c, link))
        count += !c->handlers;
    return count;
}

void child_finish_all(void) {
    double deadline = clock_now().steady + GRACE_SECONDS;
    for (reap(-1, 0, NULL); !LIST_EMPTY(&children) && clock_now().steady < deadline; reap(-1, 0, NULL))
        usleep(5000);
    for (child *c = LIST_FIRST(&children), *next; c; c = next) {
        next = LIST_NEXT(c, link);
        kill(-c->pid, SIGKILL);
        release(c);
    }
    LIST_INIT(&children);
    if (child_signal)
        event_free(child_signal);
    child_signal = NULL;
}
