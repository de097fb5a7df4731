/* The record of who changed what. */
#pragma once

#include "api/request.h"
#include "model/columns.h"

column_list audit_columns(arena *a);
/* Writes down the request's deed, on a worker. */
void audit_record(request *r);
