#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Makes a folder and those above it, if they are missing. False with errno set. */
bool folder_make(const char *path, mode_t mode);
