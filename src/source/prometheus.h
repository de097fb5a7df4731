/* What the live source and a backfill share. */
#pragma once

#include "source/remote.h"

bool prometheus_open(remote *r, http_client *http, const settings *s, error *err);
/* Gives false, with the cause and the fix, for an answer that failed. */
bool prometheus_check(const http_answer *answer, error *err);
