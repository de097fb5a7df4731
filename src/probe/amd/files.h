/* The amdgpu driver's files, as the agent reads them or as an SSH host sends them. Paths are under /sys. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/maybe.h"

/* Zeroed, it is empty. */
typedef struct {
    arena memory;
    map by_path;
    ARRAY(struct amd_file *) in_order;
} amd_files;

typedef struct amd_file {
    const char *path;
    ARRAY(span) lines;
} amd_file;

void amd_files_add_line(amd_files *files, span path, span line);
/* NULL if there is no such file. */
const amd_file *amd_files_find(const amd_files *files, const char *path_format, ...) PRINTF(2, 3);
/* These accept NULL. The second gives the rest of the line that starts with `key`. */
span amd_file_text(const amd_file *file);
span amd_file_keyed(const amd_file *file, const char *key);
/* Reads them from this machine. It can block while a GPU is reset. */
void amd_files_read(amd_files *files, const char *sysfs);
void amd_files_free(amd_files *files);
