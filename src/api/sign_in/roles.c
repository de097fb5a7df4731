#include "api/sign_in/roles.h"

#include <ctype.h>

#include "api/sign_in/options.h"
#include "base/text.h"
#include "base/text_list.h"
#include "store/report.h"

#define LONGEST_NAME_BYTES 256

bool roles_read(settings *s, roles *out, error *err) {
    const setting *seen = settings_next(s, "visibility", NULL);
    *out = (roles){sign_in_read_list(s, "admins")};
    while (out->visibility < VISIBILITY_COUNT &&
           !span_is_caseless(span_of(seen->text), visibility_names[out->visibility]))
        out->visibility++;
    if (out->visibility == VISIBILITY_COUNT)
        return error_set(err, "%s: visibility is own, group or all, not '%s'", seen->place, seen->text);
    for (const setting *value = NULL; (value = settings_next(s, "leads", value));) {
        span names = span_of(value->text), group = {0};
        span_next(&names, '=', &group);
        group_leads leads = {arena_text(&s->memory, span_trim(group))};
        sign_in_split(&s->memory, names, &leads.names);
        if (!leads.group || !leads.names.count || span_has(names, "="))
            return error_set(
                err,
                "%s: '%s' is not one group with its leads; write GROUP=USER,USER, and repeat it for another",
                value->place, value->text);
        ARRAY_ADD(&s->memory, out->leads, leads);
    }
    return true;
}

static bool is_named(string_array names, const person *p) {
    EACH(name, names)
        if (**name == '@' ? text_is_among(p->groups, *name + 1) : text_equal(*name, p->name))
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
                if (text_equal((*job)->user, p->name))
                    add_group(a, p, (*job)->group);
    }
}

person roles_describe(const roles *all, arena *a, const fleet *picture, const char *name,
                      string_array groups) {
    person p = {arena_string(a, name), .visibility = all->visibility};
    add_group(a, &p, picture->groups_by_user ? map_get(picture->groups_by_user, span_of(name)) : NULL);
    EACH(group, groups)
        add_group(a, &p, *group);
    EACH(source, picture->sources)
        if ((*source)->reading)
            EACH(member, (*source)->reading->memberships)
                if (text_equal(member->user, name))
                    add_group(a, &p, member->account);
    EACH(leads, all->leads)
        if (is_named(leads->names, &p))
            text_add_once(a, &p.led_groups, arena_string(a, leads->group));
    p.role = is_named(all->admins, &p) ? ROLE_ADMIN : p.led_groups.count ? ROLE_LEAD : ROLE_MEMBER;
    /* Last, so that nobody gains a role by submitting a job. */
    add_accounts_of_jobs(a, &p, picture);
    return p;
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
