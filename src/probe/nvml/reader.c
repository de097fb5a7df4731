/* The child process that makes every NVML call, so that it can be replaced when one never returns. */
#include <errno.h>
#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "model/reading.h"
#include "probe/nvml/device.h"

/* Rates need two samples, over 100 ms apart. */
#define PRIMING_SECONDS 0.15
#define EVENT_WAIT_MILLISECONDS 2000

typedef struct {
    nvml_device device;
    _Atomic(nvDevice_t) watched; /* its handle, once its Xids are asked for */
} worker;

static int channel;
static worker *workers;
static nvEventSet_t events;
static double started_at;

static void tell(message_head head, const span parts[], size_t count) {
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    struct iovec pieces[4] = {{&head, sizeof head}};
    for (size_t i = 0; i < count; i++) {
        pieces[i + 1] = (struct iovec){(void *)parts[i].at, parts[i].size};
        head.size += (unsigned)parts[i].size;
    }
    pthread_mutex_lock(&turn);
    if (writev(channel, pieces, (int)count + 1) != (ssize_t)(sizeof head + head.size))
        _exit(1);
    pthread_mutex_unlock(&turn);
}

/* Ending is the surest way to let go of a driver that is being replaced. */
static _Noreturn void give_up(nvReturn_t status) {
    tell((message_head){MESSAGE_FAULT, .number = status}, NULL, 0);
    _exit(1);
}

static void sleep_until(double steady) {
    double seconds = fmax(0, steady - clock_now().steady);
    struct timespec left = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

static void sample(worker *w) {
    nvml_device *d = &w->device;
    nvReturn_t status = nvml_device_read(d);
    if (status != NV_SUCCESS)
        give_up(status);
    if (events && d->handle && !w->watched) {
        w->watched = d->handle;
        d->record.watches_xids =
            NVML_OK(DeviceRegisterEvents, d->handle, nvEventTypeXidCriticalError, events);
    }
}

static void *watch_device(void *context) {
    worker *w = context;
    nvml_device *d = &w->device;
    sample(w);
    sleep_until(clock_now().steady + PRIMING_SECONDS);
    for (;;) {
        sample(w);
        const span parts[] = {
            {(const char *)&d->record, sizeof d->record},
            {(const char *)d->units.items, d->units.count * sizeof(unit_record)},
            {(const char *)d->processes.items, d->processes.count * sizeof(process_record)}};
        tell((message_head){MESSAGE_DEVICE, d->index}, parts, COUNT_OF(parts));
        /* Every GPU keeps the same beat, so that one sample of the node is of one moment. */
        double beats = floor((clock_now().steady - started_at) / d->interval_seconds) + 1;
        sleep_until(started_at + beats * d->interval_seconds);
    }
    return NULL;
}

static void wait_for_xid(unsigned count) {
    nvEventData_t event = {0};
    double asked_at = clock_now().steady;
    if (!events || !NVML_OK(EventSetWait_v2, events, &event, EVENT_WAIT_MILLISECONDS)) {
        /* With a GPU lost, the call fails at once. */
        sleep_until(asked_at + 0.25);
        return;
    }
    for (unsigned i = 0; i < count; i++)
        if (workers[i].watched == event.device && event.eventType == nvEventTypeXidCriticalError)
            tell((message_head){MESSAGE_XID, i, (unsigned)fmin((double)event.eventData, 999)}, NULL, 0);
}

static unsigned count_devices(void) {
    unsigned count = 0;
    nvReturn_t status = NVML(DeviceGetCount_v2, &count);
    if (status != NV_SUCCESS)
        give_up(status);
    return count < MAX_GPUS_ON_A_NODE ? count : MAX_GPUS_ON_A_NODE;
}

int nvml_reader_main(double interval_seconds) {
    prctl(PR_SET_NAME, "gpusight-nvml");
    signal(SIGUSR1, SIG_IGN); /* these are for the agent, but systemctl sends them to us too */
    signal(SIGUSR2, SIG_IGN);
    mallopt(M_ARENA_MAX, 1);
    /* The library may print. */
    channel = dup(STDOUT_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    nvReturn_t status = nvml_load() ? NVML(Init_v2) : NV_ERROR_LIBRARY_NOT_FOUND;
    if (status != NV_SUCCESS)
        give_up(status);
    char version[96] = "";
    unsigned count = count_devices();
    (void)NVML(SystemGetDriverVersion, version, sizeof version - 1);
    if (!NVML_OK(EventSetCreate, &events))
        events = NULL;
    tell((message_head){MESSAGE_READY, .number = count}, &(span){version, strlen(version)}, 1);

    started_at = clock_now().steady + PRIMING_SECONDS;
    workers = memory_new(count * sizeof *workers);
    for (unsigned i = 0; i < count; i++) {
        pthread_t thread;
        workers[i].device = (nvml_device){i, interval_seconds};
        if (pthread_create(&thread, NULL, watch_device, &workers[i]) != 0)
            give_up(NV_ERROR_UNKNOWN);
    }
    while (count_devices() == count)
        wait_for_xid(count);
    _exit(0); /* the parent starts another, for the new set of GPUs */
}
