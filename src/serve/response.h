/* Sends an answer: its headers, and its body, compressed where that pays. */
#pragma once

#include "serve/outbox.h"
#include "serve/server.h"

struct evhttp_request;

/* False unless the same large answer is on its way to another client, and has now been sent to this one. */
bool response_repeat(outbox *o, struct evhttp_request *request, bool authorized);
/* Takes the exchange's body. */
void response_send(outbox *o, struct evhttp_request *request, int status, exchange *e);
