/* Remote write, through a bounded queue of files that outlasts an outage and a restart. */
#pragma once

#include "base/metric_writer.h"
#include "base/settings.h"
#include "model/trouble.h"
#include "net/exchange.h"

struct event_base;
typedef struct remote_writer remote_writer;
extern const option remote_write_options[];

typedef struct {
    const char *folder, *instance;
    double interval_seconds; /* unless the settings give another */
    void (*begin_page)(void *context, buffer *first_piece, body_source *rest);
    void *context;
} remote_write_config;

/* Finds the mistakes in its settings, and starts nothing. */
bool remote_writer_check(const settings *s, error *err);
/* `*made` stays NULL if the settings ask for none. */
bool remote_writer_start(struct event_base *loop, const settings *s, remote_write_config config,
                         remote_writer **made, error *err);
/* These accept NULL. */
void remote_writer_write_metrics(const remote_writer *r, metric_writer *w);
void remote_writer_add_trouble(const remote_writer *r, trouble_list *list);
void remote_writer_stop(remote_writer *r);
