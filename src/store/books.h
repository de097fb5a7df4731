/* Writing the ledger. */
#pragma once

#include "store/batch.h"
#include "store/scribe.h"

void books_add(scribe *s, const ledger_page *page);
/* Sums one hour that has changed, but for the one that is still being written. False if there is none. */
bool books_sum(db *d, double writing_at);
/* Moves time between a job and its node until the job has what its scheduler says. Doing it twice does
 * nothing. */
void books_settle(scribe *s, const settlement *word);
