/* Keeps clients from taking the open files that sources and the store need. */
#pragma once

#include <stdbool.h>

/* True if few open files are left. It has then hung up on the quieter half of the listener's clients. */
bool crowd_thin_out(int listener);
/* The port that a socket is bound to, or 0. */
int crowd_port(int fd);
