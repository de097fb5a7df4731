/* Where the host's own files are, which a container mounts elsewhere. */
#pragma once

typedef struct {
    const char *procfs, *sysfs, *rootfs; /* the last is empty for / */
} machine_paths;
