#include "api/sign_in/roles.h"

#include <ctype.h>

#include "api/sign_in/options.h"
#include "base/text.h"
#include "base/text_list.h"
#include "model/user_groups.h"
#include "store/ledger/report.h"

#define LONGEST_NAME_BYTES 256
#define USUAL_VIEWER "prometheus"

bool roles_read(settings *s, roles *out, error *err) {
    const setting *seen = settings_next(s, "visibility", NULL);
    *out = (roles){.admins = sign_in_read_list(s, "admins"),
                   .viewers = sign_in_read_list(s, "viewers"),
                   .has_usual_viewer = !settings_next(s, "viewers", NULL)};
    if (out->has_usual_viewer)
        ARRAY_ADD(&s->memory, out->viewers, USUAL_VIEWER);
    while (out->visibility < VISIBILITY_COUNT &&
           !span_is_caseless(span_of(seen->text), visibility_names[out->visibility]))
        out->visibility++;
    if (out->visibility == VISIBILITY_COUNT) {
        error_write(err, "visibility is own, group or all, not '%s'", seen->text);
        if (!settings_note(s, seen, err))
            return false;
    }
    for (const setting *value = NULL; (value = settings_next(s, "leads", value));) {
        span names = span_of(value->text), group = {0};
        span_next(&names, '=', &group);
        group_leads leads = {.group = arena_text(&s->memory, span_trim(group))};
        sign_in_split(&s->memory, names, &leads.names);
        if (!leads.group || !leads.names.count || span_has(names, "=")) {
            error_write(
                err, "'%s' is not one group with its leads; write GROUP=USER,USER, and repeat it for another",
                value->text);
            if (!settings_note(s, value, err))
                return false;
        }
        ARRAY_ADD(&s->memory, out->leads, leads);
    }
    return true;
}

/* What may give someone a role. */
typedef struct {
    const char *name; /* NULL if it may not */
    string_array groups, accounts;
} standing;

/* A Slurm account's coordinator can add anyone to it, so it is never taken for a group of the same name. */
static bool stands_for(const char *named, const standing *who) {
    span rest = span_of(named);
    if (span_drop_prefix(&rest, "@slurm:"))
        return text_is_among(who->accounts, rest.at);
    if (span_drop_prefix(&rest, "@"))
        return text_is_among(who->groups, rest.at);
    return text_equal(named, who->name);
}

static bool is_named(string_array names, const standing *who) {
    EACH(name, names)
        if (stands_for(*name, who))
            return true;
    return false;
}

static void add_group(arena *a, person *p, const char *group) {
    if (group && !text_equal(group, NO_GROUP) && !text_is_among(p->groups, group))
        ARRAY_ADD(a, p->groups, arena_string(a, group));
}

/* Where Slurm keeps no accounts, a job may name any. */
static void add_accounts_of_jobs(arena *a, person *p, const fleet *picture) {
    EACH(source, picture->sources) {
        const reading *told = (*source)->reading;
        if (told && (*source)->offers & OFFERS_PARTITIONS && !told->memberships.count)
            EACH(job, told->jobs)
                if (text_equal(fleet_owner_name(a, picture, (*job)->cluster, (*job)->user), p->name) &&
                    !text_equal((*job)->group, NO_GROUP))
                    text_add_once(
                        a, &p->job_accounts,
                        arena_string(a, fleet_owner_name(a, picture, (*job)->cluster, (*job)->group)));
    }
}

static string_array accounts_of(arena *a, const fleet *picture, const char *name) {
    string_array accounts = {0};
    EACH(source, picture->sources)
        if ((*source)->reading)
            EACH(member, (*source)->reading->memberships)
                if (text_equal(fleet_owner_name(a, picture, (*source)->cluster, member->user), name))
                    text_add_once(a, &accounts,
                                  fleet_owner_name(a, picture, (*source)->cluster, member->account));
    return accounts;
}

static void give_role(const roles *all, arena *a, const standing *who, person *p) {
    bool is_admin = is_named(all->admins, who);
    if (!is_admin && is_named(all->viewers, who)) {
        p->role = ROLE_VIEWER;
        return;
    }
    EACH(leads, all->leads)
        if (is_named(leads->names, who))
            text_add_once(a, &p->led_groups, arena_string(a, leads->group));
    p->role = is_admin ? ROLE_ADMIN : p->led_groups.count ? ROLE_LEAD : ROLE_MEMBER;
}

person roles_describe(const roles *all, arena *a, const fleet *picture, const char *name, string_array groups,
                      bool is_self_named) {
    person p = {.name = arena_string(a, name), .visibility = all->visibility};
    string_array accounts = accounts_of(a, picture, name);
    add_group(a, &p, user_groups_find(picture->lasting.groups_by_user, name, NULL));
    EACH(group, groups)
        add_group(a, &p, *group);
    standing who = {.name = name, .groups = p.groups, .accounts = accounts};
    if (is_self_named)
        who = (standing){.groups = groups};
    give_role(all, a, &who, &p);
    EACH(account, accounts)
        add_group(a, &p, *account);
    add_accounts_of_jobs(a, &p, picture);
    return p;
}

bool roles_is_for_unix_user(const roles *all, const char *name) {
    return all->has_usual_viewer && text_equal(name, USUAL_VIEWER);
}

const char *roles_tidy_name(arena *a, const char *given, string_array domains) {
    AUTO_BUFFER buffer printable = {0};
    span name = span_trim(span_of(given)), user = span_before_first(name, "@");
    text_add_printable(&printable, name);
    if (!user.size || name.size > LONGEST_NAME_BYTES || !span_equal(name, buffer_span(&printable)) ||
        span_is(name, NO_USER))
        return NULL;
    EACH(domain, domains)
        if (user.size < name.size && span_is_caseless(span_from(name, user.size + 1), *domain)) {
            char *mapped = arena_copy(a, user);
            for (char *c = mapped; *c; c++)
                *c = (char)tolower((unsigned char)*c);
            return mapped;
        }
    return arena_copy(a, name);
}
