#pragma once

#include "model/columns.h"

/* The plain figures, as a spreadsheet has them. */
column_list capacity_columns(arena *a);
