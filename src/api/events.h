#pragma once

#include "model/columns.h"

column_list event_columns(arena *a);
