/* `top`: the fleet on one screen. It draws the API's answers, and says what to ask for. */
#pragma once

#include "base/json.h"

typedef struct top top;

/* Takes over the terminal. NULL if it cannot. */
top *top_open(void);
void top_close(top *t);
/* The list that its view shows now, after /api/v1/. */
void top_write_route(const top *t, buffer *route);
/* Keeps what it needs of them. With a `problem`, the last answers stay, marked as old. */
void top_show(top *t, json_t *cluster, json_t *list, const char *problem);

typedef enum { TOP_GO_ON, TOP_ASK_AGAIN, TOP_QUIT } top_wish;
/* Handles the keys that wait, and a change of size. */
top_wish top_read_keys(top *t);
