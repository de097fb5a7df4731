#include "serve/crowd.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/arena.h"

#define SPARE_FILES 24
#define MOST_SEARCHED 65536

typedef struct {
    int fd;
    unsigned quiet_milliseconds;
} client;

static struct sockaddr_in6 bound_address(int fd) {
    struct sockaddr_in6 bound = {0}; /* IPv4 has its family and port in the same places */
    getsockname(fd, (struct sockaddr *)&bound, &(socklen_t){sizeof bound});
    return bound;
}

int crowd_port(int fd) {
    struct sockaddr_in6 bound = bound_address(fd);
    return bound.sin6_family == AF_INET || bound.sin6_family == AF_INET6 ? ntohs(bound.sin6_port) : 0;
}

static int quietest_first(const void *a, const void *b) {
    unsigned first = ((const client *)a)->quiet_milliseconds,
             second = ((const client *)b)->quiet_milliseconds;
    return (first < second) - (first > second);
}

/* libevent lists no connections, so they are found among the open files. */
bool crowd_thin_out(int listener) {
    AUTO_ARENA arena a = {0};
    ARRAY(client) clients = {0};
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    int limit = files.rlim_cur < MOST_SEARCHED ? (int)files.rlim_cur : MOST_SEARCHED,
        lowest_free = fcntl(listener, F_DUPFD_CLOEXEC, 0);
    if (lowest_free >= 0)
        close(lowest_free);
    if (lowest_free >= 0 && lowest_free < limit - SPARE_FILES)
        return false;
    for (int fd = 0, port = crowd_port(listener); fd < limit; fd++) {
        struct tcp_info info;
        if (fd != listener && crowd_port(fd) == port &&
            getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) == 0)
            ARRAY_ADD(&a, clients, ((client){fd, info.tcpi_last_data_sent}));
    }
    ARRAY_SORT(clients, quietest_first);
    for (size_t i = 0; i < clients.count / 2; i++)
        shutdown(clients.items[i].fd, SHUT_RDWR);
    return true;
}
