#include "notify/routing.h"

#include <fnmatch.h>

#include "base/text.h"
#include "model/finding.h"
#include "net/url.h"
#include "notify/mail.h"
#include "source/hostlist.h"

#define BIT(kind) ((uint64_t)1 << (kind))
#define EVERY_KIND (BIT(FINDING_KIND_COUNT) - 1)

const char *const receiver_kind_names[] = {"alertmanager", "webhook", "smtp", "mail"};

const char *const digest_kind_names[DIGEST_KIND_COUNT] = {
    [WEEKLY_DIGEST] = "digest", [MONTHLY_REVIEW] = "review"};

typedef struct {
    settings *settings;
    const char *smtp_url;
    notice_route route;
    bool has_kind, has_severity;
    ARRAY(destination) destinations;
} route_reader;

bool routing_read_url(arena *a, const char *typed, bool as_typed, const char **url, error *err) {
    if (!url_tidy(a, typed, url, err))
        return false;
    *url = as_typed && strstr(typed, "://") ? typed : *url;
    return true;
}

static bool add_url(route_reader *r, receiver_kind kind, const char *typed, error *err) {
    arena *a = &r->settings->memory;
    const char *url = NULL;
    if (!routing_read_url(a, typed, kind == TO_WEBHOOK, &url, err))
        return false;
    if (kind == TO_ALERTMANAGER && !span_ends(span_of(url), "/api/v2/alerts"))
        url = arena_format(a, "%s/api/v2/alerts", url);
    ARRAY_ADD(a, r->destinations, ((destination){.kind = kind, .url = url}));
    return true;
}

static bool add_mailbox(route_reader *r, span typed, error *err) {
    arena *a = &r->settings->memory;
    const char *address = arena_copy(a, typed);
    if (!mail_is_address(address) || !strchr(address, '@'))
        return error_set(err, "'%.60s' is not a bare address, such as ops@example.org", address);
    if (!r->smtp_url)
        return error_set(err, "mail needs a server; give --smtp too");
    ARRAY_ADD(a, r->destinations,
              ((destination){.kind = TO_MAILBOX, .url = r->smtp_url, .mailbox = address}));
    return true;
}

static bool add_kind(route_reader *r, span typed, error *err) {
    suggestion near = {.typed = typed};
    for (digest_kind kind = 0; kind < DIGEST_KIND_COUNT; kind++)
        if (span_is_caseless(typed, digest_kind_names[kind])) {
            r->route.takes[kind] = true;
            return r->has_kind = true;
        }
    uint64_t kinds = 0;
    for (size_t i = 0; i < FINDING_KIND_COUNT; i++) {
        const char *family = finding_kinds[i].is_waste ? "waste" : "health";
        if (span_is_caseless(typed, family) || span_is_caseless(typed, finding_kind_names[i]))
            kinds |= BIT(i);
        text_suggest(&near, finding_kind_names[i]);
    }
    r->has_kind = true;
    r->route.kinds |= kinds;
    return kinds ||
           error_set(
               err,
               "'%.60s' is not a kind; write health, waste, digest, review or a finding's kind, such as %s",
               arena_copy(&r->settings->memory, typed), text_or(near.nearest, "xid"));
}

static bool add_severity(route_reader *r, span typed, error *err) {
    for (size_t i = 0; i < SEVERITY_COUNT; i++)
        if (span_is_caseless(typed, severity_names[i])) {
            r->route.least_severity =
                r->has_severity && r->route.least_severity < i ? r->route.least_severity : i;
            return r->has_severity = true;
        }
    return error_set(err,
                     "'%.60s' is not a severity; write the least to be told of: info, warning or critical",
                     arena_copy(&r->settings->memory, typed));
}

static bool add_group(route_reader *r, span typed, error *err) {
    ARRAY_ADD(&r->settings->memory, r->route.groups, arena_copy(&r->settings->memory, typed));
    return true;
}

static bool add_node(void *context, span typed, error *err) {
    route_reader *r = context;
    ARRAY_ADD(&r->settings->memory, r->route.nodes, arena_copy(&r->settings->memory, typed));
    return true;
}

static bool read_pair(route_reader *r, span pair, error *err) {
    static const struct {
        const char *key;
        bool (*add)(route_reader *r, span typed, error *err);
    } lists[] = {{"kind", add_kind}, {"severity", add_severity}, {"group", add_group}, {"mail", add_mailbox}};
    arena *a = &r->settings->memory;
    span key = span_before_first(pair, "="),
         value = span_trim(span_from(pair, key.size + (key.size < pair.size)));
    if (!value.size)
        return error_set(err,
                         "'%.60s' has no value; a route is words such as kind=health mail=ops@example.org",
                         arena_copy(a, key));
    if (span_is_caseless(key, "node"))
        return hostlist_line(value, add_node, r, err);
    for (receiver_kind kind = TO_ALERTMANAGER; kind <= TO_WEBHOOK; kind++)
        if (span_is_caseless(key, receiver_kind_names[kind]))
            return add_url(r, kind, arena_copy(a, value), err);
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        if (!span_is_caseless(key, lists[i].key))
            continue;
        for (span typed; span_next(&value, ',', &typed);)
            if (span_trim(typed).size && !lists[i].add(r, span_trim(typed), err))
                return false;
        return true;
    }
    return error_set(err,
                     "a route has no '%.60s'; it chooses by kind, severity, group and node, and sends to "
                     "webhook, mail or alertmanager",
                     arena_copy(a, key));
}

static bool read_route(route_reader *r, const char *text, error *err) {
    span rest = span_of(text);
    for (span pair; span_next(&rest, strchr(text, '\n') ? '\n' : ' ', &pair);)
        if (pair.size && !read_pair(r, pair, err))
            return false;
    EACH(to, r->destinations)
        if (to->kind == TO_ALERTMANAGER && (r->route.takes[WEEKLY_DIGEST] || r->route.takes[MONTHLY_REVIEW]))
            return error_set(err, "a digest is no alert; send it to a webhook or by mail");
    return r->destinations.count ||
           error_set(err, "this route leads nowhere; add webhook, mail or alertmanager");
}

/* An Alertmanager that gets every incident has only its cause's labels to route by. So a route that leads
 * there too gets an alert of its own, with those of the findings that it takes. */
static bool gets_every_alert(notice_routes earlier, destination to) {
    EACH(route, earlier)
        if (to.kind == TO_ALERTMANAGER && route->is_plain && text_equal(route->to.url, to.url))
            return true;
    return false;
}

static bool read_one(route_reader r, const setting *given, notice_routes *into, error *err) {
    receiver_kind kind =
        (receiver_kind)text_choice(given->option->name, receiver_kind_names, TO_OWNER, TO_OWNER);
    if (!(kind == TO_OWNER ? read_route(&r, given->text, err) : add_url(&r, kind, given->text, err)))
        return settings_note(r.settings, given, err);
    r.route.kinds = r.has_kind ? r.route.kinds : EVERY_KIND;
    EACH(to, r.destinations) {
        r.route.to = *to;
        r.route.is_plain = kind != TO_OWNER;
        if (!r.route.is_plain && gets_every_alert(*into, *to))
            r.route.to.part = given->text;
        ARRAY_ADD(&r.settings->memory, *into, r.route);
    }
    return true;
}

bool routing_read(settings *s, notice_routes *into, error *err) {
    static const char *const names[] = {"alertmanager", "webhook", "route"};
    const char *server = settings_text(s, "smtp"), *from = settings_text(s, "mail-from"),
               *domain = settings_text(s, "mail-domain");
    route_reader reader = {.settings = s,
                           .smtp_url = !server || strstr(server, "://")
                                           ? server
                                           : arena_format(&s->memory, "smtp://%s", server)};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        for (const setting *given = NULL; (given = settings_next(s, names[i], given));)
            if (!read_one(reader, given, into, err))
                return false;
    if (!server)
        return true;
    bool has_mailbox = false;
    EACH(route, *into)
        has_mailbox |= route->to.kind == TO_MAILBOX;
    if (domain && settings_on(s, "demo")) {
        error_write(err, "--demo's users are made up, so drop --smtp, or --mail-domain");
        return settings_note_key(s, "mail-domain", err);
    }
    if ((domain ? !mail_is_address(domain) : !has_mailbox || !from) || (from && !mail_is_address(from))) {
        error_write(err, "--smtp needs --mail-domain, such as example.org, and --mail-from must be a bare "
                         "address. To mail routes alone, give --mail-from and no domain");
        return settings_note_key(s, "smtp", err);
    }
    if (domain)
        ARRAY_ADD(
            &s->memory, *into,
            ((notice_route){.to = {.kind = TO_OWNER, .url = reader.smtp_url}, .kinds = BIT(FINDING_IDLE)}));
    return true;
}

static bool fits(string_array patterns, const char *name) {
    EACH(pattern, patterns)
        if (name && (text_equal(*pattern, name) || fnmatch(*pattern, name, FNM_CASEFOLD) == 0))
            return true;
    return !patterns.count;
}

/* A fault may have hit the jobs of several groups. */
static bool fits_a_group(string_array patterns, const finding *f) {
    EACH(each, f->owners)
        if (fits(patterns, each->group))
            return true;
    return fits(patterns, f->group);
}

bool route_takes_finding(const notice_route *r, const finding *f) {
    return (r->kinds & BIT(f->kind)) && f->severity >= r->least_severity && fits_a_group(r->groups, f) &&
           fits(r->nodes, f->node);
}

bool route_takes_digest(const notice_route *r, digest_kind kind, const char *group) {
    if (kind == MONTHLY_REVIEW && group && !r->groups.count)
        return false;
    return r->takes[kind] && fits(r->groups, group);
}

bool routing_names_group(const digest_audience *wanted, const char *group) {
    return wanted->groups.count && fits(wanted->groups, group);
}
