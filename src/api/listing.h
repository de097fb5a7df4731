/* Any list of the API: filtered, sorted and paged, as JSON or CSV. */
#pragma once

#include "api/request.h"
#include "model/columns.h"

/* Gives the status. `more` has further members for the reply, or is NULL. */
int listing_answer(const request *r, column_list columns, item_list items, const json_t *more);
