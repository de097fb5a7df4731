/* dcgm-exporter's job mapping folder: a file for each GPU (`0`) or slice (`2.10`), with a job on each line.
 */
#pragma once

#include "model/gpu.h"

string_array job_map_read(arena *a, const char *folder, const gpu *g);
