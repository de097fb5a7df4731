/* Each run of a workload, and the GPUs that it held when. */
#pragma once

#include "base/dates.h"
#include "model/person.h"
#include "store/batch.h"
#include "store/db_writer.h"
#include "store/ledger/owners.h"
#include "store/ledger/report.h"

void runs_write(db_writer *s, const changed_run *run, double at);
/* Finds or adds a run's row. */
int64_t runs_id(db_writer *s, const char *workload, double run, maybe started_at);

typedef ARRAY(workload_record *) run_list;

/* Those still open and those that ended since, the latest first, each with its tally. */
run_list runs_since(db *d, arena *a, const price_list *prices, double since, int64_t limit);
/* By its id, ID@START, a Slurm job's number or its name. 0 if there is none that the viewer may see. */
int64_t runs_find(db *d, const char *typed, const person *viewer);
/* The last run of that id to have begun by then. 0 if there is none that the viewer may see. */
int64_t runs_find_at(db *d, const char *workload, double at, const person *viewer);
/* With its lines of the ledger. Its row stays if a closed month has charged for it. */
void runs_delete(db_writer *s, int64_t id);
/* NULL if there is none. */
workload_record *runs_read(db *d, arena *a, const price_list *prices, int64_t id);

/* The workload is borrowed, and has no tally. */
typedef void run_visitor(void *context, workload_record *w, int64_t id);
/* It reads the table and not the view, so that INDEXED BY can follow. */
#define RUN_SQL                                                                                              \
    "SELECT " RUN_NAME_SQL ", workload, run, alias, name,"                                                   \
    " " OWNER_NAME_SQL("user_id") ", " OWNER_NAME_SQL(                                                       \
        "group_id") ","                                                                                      \
                    " started_at, ended_at, details, partition_name, id, qos"                                \
                    " FROM run_records AS runs "
/* The rows are of RUN_SQL. Gives how many there were. */
size_t runs_visit(db *d, db_row *rows, run_visitor *visit, void *context);
void runs_add_tally(db *d, const price_list *prices, int64_t id, workload_record *w);
/* Of a run's row: its scheduler has told of it. */
#define IS_LISTED_SQL "(json_valid(details) AND details ->> 'listed' IS 1)"
#define IS_UNATTRIBUTED_SQL "workload GLOB 'unattributed:*'"
/* Of a run's row: a backfill made it. */
#define IS_REPLAYED_SQL "(json_valid(details) AND details ->> 'replayed' IS 1)"
/* The last runs of its name and owner that began before it and have ended, the latest first, each with its
 * tally. */
run_list runs_before(db *d, arena *a, const price_list *prices, int64_t id, int64_t limit);
/* The latest runs of one id. */
void runs_visit_of_id(db *d, const char *workload, int64_t limit, run_visitor *visit, void *context);
/* Those that ended last. */
void runs_visit_ended(db *d, double since, int64_t limit, run_visitor *visit, void *context);
