/* Any list of the API: filtered, sorted and paged. */
#pragma once

#include "base/error.h"
#include "serve/columns.h"
#include "serve/query.h"

/* Writes `"items":[...],"total":N`, or nothing if the parameters are wrong. */
bool listing_write(column_list columns, item_list items, parameter_list parameters, buffer *out, error *err);
