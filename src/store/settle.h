/* Moves time between a job and its node until the job has what its scheduler says. Doing it twice does
 * nothing. */
#pragma once

#include "store/batch.h"
#include "store/lines.h"

#define NEGLIGIBLE_SECONDS 1e-3

void settle_run(db_writer *s, const settlement *word);
/* The job is to have the word's share over the span of `own`, whose place is not used. Imported time is left
 * alone. */
void settle_hour(db *d, const settlement *word, ledger_line own);
