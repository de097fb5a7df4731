#include "probe/job_map.h"

#include "base/log.h"
#include "base/sysfile.h"
#include "base/text.h"
#include "base/textfile.h"

#define MOST_JOBS 256
#define LONGEST_JOB_BYTES 256

string_array job_map_read(arena *a, const char *folder, const gpu *g) {
    AUTO_BUFFER buffer bytes = {0};
    AUTO_BUFFER buffer text = {0};
    string_array jobs = {0};
    error ignored;
    if (!g->instance_id.known ||
        !sysfile_read(&bytes, "%s/%.0f.%.0f", folder, g->index.value, g->instance_id.value))
        sysfile_read(&bytes, "%s/%.0f", folder, g->index.value);
    if (!textfile_decode(buffer_span(&bytes), &text, &ignored))
        return jobs;
    for (span rest = buffer_span(&text), line; span_next(&rest, '\n', &line) && jobs.count < MOST_JOBS;) {
        const char *job = line.size <= LONGEST_JOB_BYTES ? arena_text(a, span_trim(line)) : NULL;
        EACH(earlier, jobs)
            job = text_equal(*earlier, job) ? NULL : job;
        if (job)
            ARRAY_ADD(a, jobs, job);
    }
    if (jobs.count == MOST_JOBS)
        LOG_ONCE("%s: a GPU has reached the limit of %d jobs, and any more are left out", folder, MOST_JOBS);
    return jobs;
}
