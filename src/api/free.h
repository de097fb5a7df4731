#pragma once

#include "model/columns.h"

column_list free_columns(arena *a);
