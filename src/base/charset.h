/* Bytes in whatever encoding into UTF-8, by ICU. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

bool charset_to_utf8(span bytes, buffer *out, error *err);
