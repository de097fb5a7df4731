#include "model/forgetting.h"

#include <ctype.h>
#include <event2/util.h>

#include "base/map.h"
#include "base/text.h"

static const char *replace_name(arena *a, const char *text, const char *name, const char *alias) {
    AUTO_BUFFER buffer out = {0};
    size_t size = strlen(name);
    const char *rest = text;
    for (const char *at = text; at && (at = strstr(at, name)); at += size)
        if ((at == text || !isalnum((unsigned char)at[-1])) && !isalnum((unsigned char)at[size])) {
            buffer_format(&out, "%.*s%s", (int)(at - rest), rest, alias);
            rest = at + size;
        }
    return rest == text ? text : arena_format(a, "%s%s", buffer_text(&out), rest);
}

const char *forget_in_text(arena *a, const char *text, const forgotten_user *user) {
    text = replace_name(a, text, user->name, user->alias);
    /* A user of a separate cluster is CLUSTER/NAME, but their jobs bear the name alone. */
    const char *slash = strrchr(user->name, '/');
    return slash && slash[1] ? replace_name(a, text, slash + 1, user->alias) : text;
}

const char *forget_in_id(arena *a, const char *id, const forgotten_user *user) {
    const char *rest = id ? strchr(id, ':') : NULL, *changed = forget_in_text(a, rest, user);
    return changed == rest ? id : arena_format(a, "%.*s%s", (int)(rest - id), id, changed);
}

/* True if it changed. */
static bool forget_in_place(arena *a, const char **text, const forgotten_user *user) {
    const char *before = *text;
    *text = forget_in_text(a, before, user);
    return *text != before;
}

static bool is_of_group(arena *a, const finding *f, const char *group) {
    span workload = span_of(f->workload);
    return text_equal(f->group, group) ||
           (span_starts(workload, "k8s:") && (span_has(workload, arena_format(a, "k8s:%s:", group)) ||
                                              span_has(workload, arena_format(a, "/%s:", group))));
}

bool forget_in_finding(arena *a, finding *f, const forgotten_user *user) {
    bool is_mentioned = forget_in_place(a, &f->note, user);
    EACH(answer, f->answers) {
        is_mentioned |= forget_in_place(a, &answer->by, user);
        is_mentioned |= forget_in_place(a, &answer->note, user);
    }
    bool is_theirs = user->with_group && is_of_group(a, f, user->name);
    EACH(each, f->owners) {
        bool is_of_their_group = user->with_group && text_equal(each->group, user->name);
        if (is_of_their_group)
            each->group = arena_string(a, user->alias);
        if (text_equal(each->user, user->name))
            each->user = arena_string(a, user->alias);
        is_theirs |= is_of_their_group;
    }
    EACH(name, f->users)
        if (text_equal(*name, user->name)) {
            *name = arena_string(a, user->alias);
            is_theirs = true;
        }
    if (!is_theirs)
        return is_mentioned;
    if (user->with_group && text_equal(f->group, user->name))
        f->group = arena_string(a, user->alias);
    forget_in_place(a, &f->earlier_summary, user);
    forget_in_place(a, &f->workload_name, user);
    EACH(fact, f->symptom.facts)
        forget_in_place(a, &fact->text, user);
    f->workload = forget_in_id(a, f->workload, user);
    if (span_starts(span_of(f->subject), "w:") || span_starts(span_of(f->subject), "b:"))
        f->subject = arena_format(a, "%.2s%s", f->subject, forget_in_id(a, f->subject + 2, user));
    EACH(label, f->told_as)
        forget_in_place(a, &label->value, user);
    EACH(id, f->workloads)
        *id = forget_in_id(a, *id, user);
    EACH(each, f->owners) {
        each->workload = forget_in_id(a, each->workload, user);
        forget_in_place(a, &each->name, user);
    }
    return true;
}

static uint32_t digest_of(const char *name, const char *alias) {
    return (uint32_t)map_stable_hash(span_of(name), map_stable_hash(span_of(alias), 0));
}

bool forget_is_their_name(const forgotten_user *user, const char *name) {
    return name && digest_of(name, user->alias) == user->digest;
}

forgotten_user forget_new(arena *a, const char *name, double now) {
    unsigned random = 0;
    evutil_secure_rng_get_bytes(&random, sizeof random);
    const char *alias = arena_format(a, "former-%08x", random);
    return (forgotten_user){.name = name, .alias = alias, .digest = digest_of(name, alias), .at = now};
}
