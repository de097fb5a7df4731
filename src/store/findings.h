/* Findings, open and past. */
#pragma once

#include "model/finding.h"
#include "store/db.h"

typedef ARRAY(finding *) finding_list;

void findings_write(db *d, const finding *f);
/* The open ones, and the last that closed since; the oldest first. The caller frees each. */
finding_list findings_read(db *d, arena *a, double since, int64_t limit);
