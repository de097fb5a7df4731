#pragma once

#include "model/columns.h"

column_list token_columns(arena *a);
