/* An answer as libmicrohttpd sends it: its headers, and its body, compressed as it goes where that pays. */
#pragma once

#include "net/exchange.h"
#include "net/reply_cache.h"

struct MHD_Connection;

/* `reply` must last until the request has ended. */
bool response_send(struct MHD_Connection *link, int status, const cached_reply *reply, const exchange *e,
                   bool compresses);
bool response_may_compress(struct MHD_Connection *link, const cached_reply *reply);
