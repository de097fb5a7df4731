/* Every route. To add one, add a row here and write its handler in its resource's file.
 *
 * A row is the method, the path, its rule, the thread and the handler. {id} is one part of the path, or at
 * the end all the rest of it. A row that leaves out its rule does not compile. Whatever is not a GET commits
 * its change with a record under its handler's name; see api/audit.h. */
#pragma once

#include "api/request.h"

/* Who may ask. Which fields a member is shown is in each table of columns; see model/columns.h. */
/* clang-format off */
#define RULES(RULE) \
    RULE(FOR_ANYONE)    /* probes have no token, and the dashboard's files hold no data */ \
    RULE(FOR_ADMINS) \
    RULE(CANNOT_UNDO)   /* for admins, and only those who are known: --no-auth is not enough */ \
    RULE(FOR_VIEWERS)   /* and admins */ \
    RULE(FOR_ANSWERERS) /* it changes what the caller answers for; not for a viewer */ \
    RULE(FOR_OWNERS)    /* it is about the caller */ \
    RULE(SHOWS_NOBODY)  /* it has no user, group or workload */ \
    RULE(SHOWS_THEIRS)  /* it shows what person_may_see allows the request's viewer */

#define ROUTES(ROUTE) \
    ROUTE("GET",    "/health",                          FOR_ANYONE,      ON_LOOP,          answer_health) \
    ROUTE("GET",    "/",                                FOR_ANYONE,      ON_LOOP,          answer_file) \
    ROUTE("GET",    "/index.html",                      FOR_ANYONE,      ON_LOOP,          answer_file) \
    ROUTE("GET",    "/app.js",                          FOR_ANYONE,      ON_LOOP,          answer_file) \
    ROUTE("GET",    "/app.css",                         FOR_ANYONE,      ON_LOOP,          answer_file) \
    ROUTE("GET",    "/icon.svg",                        FOR_ANYONE,      ON_LOOP,          answer_file) \
    ROUTE("GET",    "/auth/login",                      FOR_ANYONE,      LOOP_THEN_WORKER, begin_oidc) \
    ROUTE("GET",    "/auth/callback",                   FOR_ANYONE,      LOOP_THEN_WORKER, finish_oidc) \
    ROUTE("GET",    "/metrics",                         FOR_VIEWERS,     ON_LOOP,          answer_metrics) \
    ROUTE("GET",    API_ROOT "cluster",                 SHOWS_THEIRS,    ON_LOOP,          answer_cluster) \
    ROUTE("GET",    API_ROOT "nodes",                   SHOWS_THEIRS,    ON_LOOP,          list_nodes) \
    ROUTE("GET",    API_ROOT "gpus",                    SHOWS_THEIRS,    ON_LOOP,          list_gpus) \
    ROUTE("GET",    API_ROOT "processes",               SHOWS_THEIRS,    ON_LOOP,          list_processes) \
    ROUTE("GET",    API_ROOT "workloads",               SHOWS_THEIRS,    LOOP_THEN_WORKER, list_workloads) \
    ROUTE("GET",    API_ROOT "workloads/{id}",          SHOWS_THEIRS,    LOOP_THEN_WORKER, answer_card) \
    ROUTE("GET",    API_ROOT "sweeps/{id}",             SHOWS_THEIRS,    LOOP_THEN_WORKER, answer_sweep) \
    ROUTE("GET",    API_ROOT "services",                SHOWS_THEIRS,    LOOP_THEN_WORKER, list_services) \
    ROUTE("GET",    API_ROOT "services/{id}",           SHOWS_THEIRS,    LOOP_THEN_WORKER, answer_service) \
    ROUTE("GET",    API_ROOT "users",                   SHOWS_THEIRS,    ON_LOOP,          list_users) \
    ROUTE("GET",    API_ROOT "groups",                  SHOWS_THEIRS,    ON_LOOP,          list_groups) \
    ROUTE("GET",    API_ROOT "quotas",                  SHOWS_THEIRS,    ON_LOOP,          list_quotas) \
    ROUTE("GET",    API_ROOT "findings",                SHOWS_THEIRS,    LOOP_THEN_WORKER, list_findings) \
    ROUTE("POST",   API_ROOT "findings/{id}/ack",       FOR_ANSWERERS,   LOOP_THEN_WORKER, acknowledge_finding) \
    ROUTE("POST",   API_ROOT "findings/{id}/unack",     FOR_ANSWERERS,   LOOP_THEN_WORKER, unacknowledge_finding) \
    ROUTE("POST",   API_ROOT "findings/{id}/repaired",  FOR_ADMINS,      LOOP_THEN_WORKER, close_finding) \
    ROUTE("POST",   API_ROOT "findings/{id}/silence",   FOR_ANSWERERS,   LOOP_THEN_WORKER, silence_finding) \
    ROUTE("GET",    API_ROOT "incidents",               SHOWS_THEIRS,    LOOP_THEN_WORKER, list_incidents) \
    ROUTE("GET",    API_ROOT "incidents/{id}",          SHOWS_THEIRS,    LOOP_THEN_WORKER, show_incident) \
    ROUTE("POST",   API_ROOT "incidents/{id}/ack",      FOR_ANSWERERS,   LOOP_THEN_WORKER, acknowledge_incident) \
    ROUTE("POST",   API_ROOT "incidents/{id}/unack",    FOR_ANSWERERS,   LOOP_THEN_WORKER, unacknowledge_incident) \
    ROUTE("POST",   API_ROOT "incidents/{id}/repaired", FOR_ADMINS,      LOOP_THEN_WORKER, close_incident) \
    ROUTE("POST",   API_ROOT "incidents/{id}/silence",  FOR_ANSWERERS,   LOOP_THEN_WORKER, silence_incident) \
    ROUTE("GET",    API_ROOT "maintenance",             SHOWS_THEIRS,    ON_LOOP,          list_maintenance) \
    ROUTE("POST",   API_ROOT "maintenance",             FOR_ADMINS,      LOOP_THEN_WORKER, plan_maintenance) \
    ROUTE("DELETE", API_ROOT "maintenance/{id}",        FOR_ADMINS,      LOOP_THEN_WORKER, end_maintenance) \
    ROUTE("GET",    API_ROOT "users/{id}/traces",       FOR_VIEWERS,     LOOP_THEN_WORKER, answer_traces) \
    ROUTE("POST",   API_ROOT "users/{id}/forget",       CANNOT_UNDO,     LOOP_THEN_WORKER, forget_user) \
    ROUTE("POST",   API_ROOT "users/{id}/unbind",       CANNOT_UNDO,     ON_WORKER,        unbind_user) \
    ROUTE("GET",    API_ROOT "sources",                 SHOWS_THEIRS,    ON_LOOP,          list_sources) \
    ROUTE("GET",    API_ROOT "report",                  SHOWS_THEIRS,    LOOP_THEN_WORKER, answer_report) \
    ROUTE("GET",    API_ROOT "review",                  SHOWS_THEIRS,    ON_WORKER,        answer_review) \
    ROUTE("GET",    API_ROOT "statements",              SHOWS_NOBODY,    ON_WORKER,        list_statements) \
    ROUTE("GET",    API_ROOT "statements/{id}",         SHOWS_THEIRS,    ON_WORKER,        answer_statement) \
    ROUTE("POST",   API_ROOT "statements/{id}/close",   CANNOT_UNDO,     ON_WORKER,        close_month) \
    ROUTE("GET",    API_ROOT "credits",                 SHOWS_THEIRS,    ON_WORKER,        list_credits) \
    ROUTE("POST",   API_ROOT "credits",                 CANNOT_UNDO,     LOOP_THEN_WORKER, give_credit) \
    ROUTE("GET",    API_ROOT "refunds",                 FOR_VIEWERS,     ON_WORKER,        list_refunds) \
    ROUTE("GET",    API_ROOT "budgets",                 SHOWS_THEIRS,    ON_WORKER,        list_budgets) \
    ROUTE("POST",   API_ROOT "groups/apply",            CANNOT_UNDO,     LOOP_THEN_WORKER, apply_groups) \
    ROUTE("GET",    API_ROOT "events",                  SHOWS_THEIRS,    ON_WORKER,        list_events) \
    ROUTE("GET",    API_ROOT "reliability",             SHOWS_NOBODY,    LOOP_THEN_WORKER, list_reliability) \
    ROUTE("GET",    API_ROOT "nodes/{id}/evidence",     FOR_VIEWERS,     LOOP_THEN_WORKER, answer_evidence) \
    ROUTE("GET",    API_ROOT "history",                 SHOWS_THEIRS,    ON_WORKER,        answer_history) \
    ROUTE("GET",    API_ROOT "free",                    SHOWS_THEIRS,    ON_LOOP,          list_free) \
    ROUTE("GET",    API_ROOT "capacity",                SHOWS_THEIRS,    LOOP_THEN_WORKER, list_capacity) \
    ROUTE("GET",    API_ROOT "heatmap",                 SHOWS_THEIRS,    ON_LOOP,          answer_heat_map) \
    ROUTE("GET",    API_ROOT "queue",                   SHOWS_THEIRS,    ON_LOOP,          answer_queue) \
    ROUTE("GET",    API_ROOT "me",                      FOR_OWNERS,      ON_LOOP,          answer_me) \
    ROUTE("POST",   API_ROOT "session",                 FOR_OWNERS,      LOOP_THEN_WORKER, sign_in) \
    ROUTE("DELETE", API_ROOT "session",                 FOR_OWNERS,      LOOP_THEN_WORKER, sign_out) \
    ROUTE("GET",    API_ROOT "tokens",                  FOR_OWNERS,      ON_LOOP,          list_tokens) \
    ROUTE("POST",   API_ROOT "tokens",                  FOR_OWNERS,      ON_WORKER,        create_token) \
    ROUTE("DELETE", API_ROOT "tokens/{id}",             FOR_OWNERS,      LOOP_THEN_WORKER, revoke_token) \
    ROUTE("GET",    API_ROOT "audit",                   FOR_VIEWERS,     ON_WORKER,        list_audit)
/* clang-format on */

#define RULE_CONSTANT(name) name,
typedef enum { RULES(RULE_CONSTANT) RULE_COUNT } route_rule;
/* The loop sees the present and must not wait. A worker sees the store. The third may hand over. */
typedef enum { ON_LOOP = 1, ON_WORKER, LOOP_THEN_WORKER } route_thread;

#define RULE_PROOF(name) name##_IS_A_RULE = 1,
enum { RULES(RULE_PROOF) };
#define DECLARE_HANDLER(method, path, rule, thread, handler)                                                 \
    _Static_assert(rule##_IS_A_RULE, "say who may ask");                                                     \
    route_handler handler;
ROUTES(DECLARE_HANDLER) /* NOLINT(readability-redundant-declaration): some handlers have several routes */
