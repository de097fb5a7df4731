#pragma once

#include "model/columns.h"

column_list reliability_columns(arena *a);
