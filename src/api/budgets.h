#pragma once

#include "model/columns.h"

column_list budget_columns(arena *a);
