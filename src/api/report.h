/* The ledger, summed up. */
#pragma once

#include "model/columns.h"

column_list report_columns(arena *a);
