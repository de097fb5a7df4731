/* Every route. To add one, add a row here and write its handler in its resource's file.
 *
 * A row is the method, the path, who may ask, the thread and the handler. {id} is one part of the path, or at
 * the end all the rest of it. A row that leaves out who may ask does not compile. */
#pragma once

#include "api/request.h"

typedef enum { FOR_ANYONE = 1, FOR_TOKEN } route_access;
/* The loop sees the present and must not wait. A worker sees the store. The third may hand over. */
typedef enum { ON_LOOP = 1, ON_WORKER, LOOP_THEN_WORKER } route_thread;

/* Probes have no token, and the dashboard's files hold no data. */
/* clang-format off */
#define ROUTES(ROUTE) \
    ROUTE("GET",  "/health",                           FOR_ANYONE, ON_LOOP,          answer_health) \
    ROUTE("GET",  "/",                                 FOR_ANYONE, ON_LOOP,          answer_file) \
    ROUTE("GET",  "/index.html",                       FOR_ANYONE, ON_LOOP,          answer_file) \
    ROUTE("GET",  "/app.js",                           FOR_ANYONE, ON_LOOP,          answer_file) \
    ROUTE("GET",  "/app.css",                          FOR_ANYONE, ON_LOOP,          answer_file) \
    ROUTE("GET",  "/icon.svg",                         FOR_ANYONE, ON_LOOP,          answer_file) \
    ROUTE("GET",  "/metrics",                          FOR_TOKEN,  ON_LOOP,          answer_metrics) \
    ROUTE("GET",  API_ROOT "cluster",                  FOR_TOKEN,  ON_LOOP,          answer_cluster) \
    ROUTE("GET",  API_ROOT "nodes",                    FOR_TOKEN,  ON_LOOP,          list_nodes) \
    ROUTE("GET",  API_ROOT "gpus",                     FOR_TOKEN,  ON_LOOP,          list_gpus) \
    ROUTE("GET",  API_ROOT "processes",                FOR_TOKEN,  ON_LOOP,          list_processes) \
    ROUTE("GET",  API_ROOT "workloads",                FOR_TOKEN,  LOOP_THEN_WORKER, list_workloads) \
    ROUTE("GET",  API_ROOT "workloads/{id}",           FOR_TOKEN,  LOOP_THEN_WORKER, answer_card) \
    ROUTE("GET",  API_ROOT "users",                    FOR_TOKEN,  ON_LOOP,          list_users) \
    ROUTE("GET",  API_ROOT "groups",                   FOR_TOKEN,  ON_LOOP,          list_groups) \
    ROUTE("GET",  API_ROOT "quotas",                   FOR_TOKEN,  ON_LOOP,          list_quotas) \
    ROUTE("GET",  API_ROOT "findings",                 FOR_TOKEN,  LOOP_THEN_WORKER, list_findings) \
    ROUTE("POST", API_ROOT "findings/{id}/ack",        FOR_TOKEN,  ON_LOOP,          acknowledge_finding) \
    ROUTE("POST", API_ROOT "findings/{id}/unack",    FOR_TOKEN,  ON_LOOP,          unacknowledge_finding) \
    ROUTE("POST", API_ROOT "findings/{id}/repaired", FOR_TOKEN,  ON_LOOP,          close_finding) \
    ROUTE("POST", API_ROOT "findings/{id}/silence",    FOR_TOKEN,  ON_LOOP,          silence_finding) \
    ROUTE("GET",  API_ROOT "maintenance",            FOR_TOKEN,  ON_LOOP,          list_maintenance) \
    ROUTE("POST", API_ROOT "maintenance",            FOR_TOKEN,  LOOP_THEN_WORKER, plan_maintenance) \
    ROUTE("DELETE", API_ROOT "maintenance/{id}",       FOR_TOKEN,  LOOP_THEN_WORKER, end_maintenance) \
    ROUTE("POST", API_ROOT "users/{id}/forget",      FOR_TOKEN,  LOOP_THEN_WORKER, forget_user) \
    ROUTE("GET",  API_ROOT "sources",                  FOR_TOKEN,  ON_LOOP,          list_sources) \
    ROUTE("GET",  API_ROOT "report",                   FOR_TOKEN,  ON_WORKER,        answer_report) \
    ROUTE("GET",  API_ROOT "statements",               FOR_TOKEN,  ON_WORKER,        list_statements) \
    ROUTE("GET",  API_ROOT "statements/{id}",          FOR_TOKEN,  ON_WORKER,        answer_statement) \
    ROUTE("POST", API_ROOT "statements/{id}/close",    FOR_TOKEN,  ON_WORKER,        close_month) \
    ROUTE("GET",  API_ROOT "budgets",                  FOR_TOKEN,  ON_WORKER,        list_budgets) \
    ROUTE("POST", API_ROOT "groups/apply",             FOR_TOKEN,  LOOP_THEN_WORKER, apply_groups) \
    ROUTE("GET",  API_ROOT "events",                   FOR_TOKEN,  ON_WORKER,        list_events) \
    ROUTE("GET",  API_ROOT "reliability",              FOR_TOKEN,  ON_WORKER,        list_reliability) \
    ROUTE("GET",  API_ROOT "nodes/{id}/evidence",      FOR_TOKEN,  LOOP_THEN_WORKER, answer_evidence) \
    ROUTE("GET",  API_ROOT "history",                  FOR_TOKEN,  ON_WORKER,        answer_history) \
    ROUTE("GET",  API_ROOT "free",                     FOR_TOKEN,  ON_LOOP,          list_free) \
    ROUTE("GET",  API_ROOT "capacity",                 FOR_TOKEN,  LOOP_THEN_WORKER, list_capacity) \
    ROUTE("GET",  API_ROOT "heatmap",                  FOR_TOKEN,  ON_LOOP,          answer_heat_map) \
    ROUTE("GET",  API_ROOT "queue",                    FOR_TOKEN,  ON_LOOP,          answer_queue)
/* clang-format on */

#define DECLARE_HANDLER(method, path, access, thread, handler)                                               \
    _Static_assert(access##_IS_A_RULE, "say who may ask");                                                   \
    route_handler handler;
enum { FOR_ANYONE_IS_A_RULE = 1, FOR_TOKEN_IS_A_RULE };
ROUTES(DECLARE_HANDLER) /* NOLINT(readability-redundant-declaration): some handlers have several routes */
