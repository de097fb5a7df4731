/* A listening socket's clients, kept from taking the open files that sources and the store need. */
#pragma once

#include <netdb.h>
#include <stdbool.h>

#define MOST_CONNECTIONS 4096
#define IDLE_SECONDS 120

struct event_base;
typedef struct connections connections;

/* Takes a client that has begun to speak. If it gives true, connections_forget must follow its closing. */
typedef bool connection_taker(void *context, int fd, const struct sockaddr *peer, socklen_t peer_size);

/* NULL with errno set. */
connections *connections_listen(struct event_base *loop, const struct addrinfo *where, connection_taker *take,
                                void *context);
int connections_port(const connections *all);
/* The quietest are hung up on first. */
void connections_note_request(connections *all, int fd);
bool connections_is_loopback(const connections *all, int fd);
void connections_forget(connections *all, int fd);
/* Close those that were taken first. Accepts NULL. */
void connections_free(connections *all);
