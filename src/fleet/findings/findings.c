#include "fleet/findings/findings.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "fleet/diagnosis/serving.h"
#include "fleet/findings/answers.h"
#include "fleet/findings/endings.h"
#include "fleet/findings/facts.h"
#include "fleet/findings/health.h"
#include "fleet/findings/mismatch.h"
#include "fleet/findings/planned.h"
#include "fleet/findings/ports.h"
#include "fleet/findings/sickness.h"
#include "fleet/findings/subjects.h"
#include "fleet/findings/unwatched.h"
#include "fleet/findings/waste.h"
#include "fleet/incidents/gather.h"
#include "model/xid.h"

/* A process dies with its GPU, so its holder is remembered for this long. */
#define RECENT_SECONDS 60

typedef struct {
    findings *all;
    const fleet *fleet;
    double elapsed;
    ARRAY(const rule *) rules[RULE_SCOPE_COUNT];
} rule_pass;

/* Cloned machines share UUIDs, so a GPU's key has its node too. */
static const char *gpu_key(buffer *key, const fleet_gpu *g) {
    buffer_truncate(key, 0);
    buffer_add_text(key, g->gpu->uuid);
    buffer_add_char(key, '@');
    buffer_add_text(key, g->node->id);
    return buffer_text(key);
}

static const char *run_key(buffer *key, const fleet_workload *w) {
    buffer_truncate(key, 0);
    buffer_add_text(key, "w:");
    buffer_add_text(key, w->record.run_of);
    buffer_add_char(key, '@');
    buffer_add_number(key, (double)(long)w->record.stats.run);
    return buffer_text(key);
}

/* The name that an exemption's pattern is held against; NULL if there is none. */
static const char *exempted_name(const exemption *e, const rule_input *s, const fleet_workload *w) {
    if (text_equal(e->by, "node") && s->node)
        return s->node->name;
    if (text_equal(e->by, "group") && s->spending)
        return s->spending->group;
    if (!w)
        return NULL;
    if (text_equal(e->by, "node"))
        return w->record.nodes.count ? w->record.nodes.items[0] : NULL;
    return text_equal(e->by, "user") ? w->record.user : w->record.group;
}

static bool is_exempt(const findings *all, finding_kind kind, const rule_input *s, const rule_result *found) {
    EACH(e, all->exemptions) {
        const char *name = exempted_name(e, s, s->workload ? s->workload : found->culprit);
        if ((e->kind == kind || e->kind == FINDING_KIND_COUNT) && name && fnmatch(e->pattern, name, 0) == 0)
            return true;
    }
    return false;
}

double *findings_repeats(findings *all, finding_kind kind, const char *subject_key) {
    AUTO_ARENA arena scratch = {0};
    span key = span_of(arena_format(&scratch, "%d %s", kind, subject_key));
    double *count = map_get(&all->repeats, key);
    if (!count)
        map_put(&all->repeats, span_of(arena_copy(&all->memory, key)),
                count = ARENA_NEW(&all->memory, double));
    return count;
}

static double count_earlier(findings *all, finding_kind kind, const char *subject_key) {
    double count = 0;
    if (!finding_kinds[kind].is_waste)
        return (*findings_repeats(all, kind, subject_key))++;
    EACH(earlier, all->closed)
        if ((*earlier)->kind == kind && text_equal((*earlier)->subject, subject_key))
            count = fmax(count, (*earlier)->times_before.value + 1);
    return count;
}

/* An answer is to the faults that were known then. A graver or another one starts afresh, with its own
 * victims. */
static bool note_fault(finding *f, const rule_result *found, bool is_new) {
    uint64_t had = (uint64_t)f->faults.value;
    uint64_t up_to_this_severity = (2ULL << found->severity) - 1;
    uint64_t up_to_this = up_to_this_severity << (found->fault % 16 * SEVERITY_COUNT);
    bool is_news = is_new || (f->faults.known ? up_to_this & ~had : found->severity > f->severity);
    f->faults = known((double)(had | up_to_this));
    if (!is_news)
        return false;
    f->told = f->acknowledged_at = f->silenced_until = UNKNOWN;
    f->note = f->group = NULL;
    f->workloads = f->users = (string_array){0};
    f->owners = (owner_list){0};
    f->silenced = false;
    return true;
}

static void write_finding(const rule_pass *r, subject *about, tracker *w, const rule_input *s,
                          const rule_result *found) {
    findings *all = r->all;
    double now = r->fleet->now.at;
    finding draft =
        w->finding ? *w->finding
                   : (finding){.subject = about->key,
                               .kind = w->kind,
                               .since = known(floor(1000 * (w->first_at - found->lasted_seconds)) / 1000),
                               .times_before = known(0)};
    if (!w->finding) {
        draft.id =
            arena_format(s->memory, "%010lx",
                         (unsigned long)(map_stable_hash(span_of(about->key),
                                                         ((uint64_t)(now * 1000) * 64 + w->kind) * 1024 +
                                                             (uint64_t)w->variant) >>
                                         24));
        draft.times_before = known(count_earlier(all, w->kind, about->key));
        draft.was_planned = s->node && s->node->maintenance ? known(1) : UNKNOWN;
    }
    if (!w->finding && s->node) {
        const subject *of_node = subject_of(all, ARENA_JOIN(s->memory, "n:", s->node->id));
        onset_fill(&draft, &of_node->hearing, r->elapsed);
    }
    bool is_news = note_fault(&draft, found, !w->finding);
    if (!w->finding)
        answers_inherit_silence(all, &draft, found->baseline, now);
    if (s->xid) {
        draft.is_stored &= maybe_equal(draft.xid_count, s->xid->count.last);
        draft.xid_count = s->xid->count.last;
        draft.is_timed = known(!s->xid->is_old);
        draft.energy_joules = known(s->gpu_trend->xids.most_joules);
    }
    if (is_news && s->node && !found->culprit && !found->blames_nobody) {
        workload_record recent = {.id = about->holder_id,
                                  .user = about->holder_user,
                                  .group = about->holder_group,
                                  .name = about->holder_name};
        facts_add_victims(&draft, s, recent.id && s->now - about->held_at < RECENT_SECONDS ? &recent : NULL);
    }
    w->present_seconds = fmax(w->present_seconds, found->lasted_seconds);
    facts_fill(&draft, s, found, all->prices, w->present_seconds, now);

    /* Its running figures are stored now and then. */
    draft.is_stored &=
        !is_news && floor(w->present_seconds / 60) == floor((w->present_seconds - r->elapsed) / 60);
    all->version += is_news;
    finding *copy = finding_copy(&draft);
    if (!w->finding) {
        ARRAY_ADD(&all->memory, all->all, w->finding = copy);
        return;
    }
    arena_free(&w->finding->memory);
    *w->finding = *copy;
    free(copy);
}

/* A job that has gone quiet since its scheduler last spoke may simply be over. */
static bool may_have_ended(const rule_input *s, double lasted_seconds) {
    const fleet_workload *w = s->workload;
    return w && w->record.listed && w->record.stats.most_busy_gpus.value > 0 &&
           w->record.listed_at < s->now - lasted_seconds;
}

/* An open finding does not spare another fault of its kind the wait. */
static bool other_fault_is_too_new(tracker *w, const rule_result *found, double elapsed,
                                   double wait_seconds) {
    uint64_t had = (uint64_t)w->finding->faults.value >> (found->fault % 16 * SEVERITY_COUNT);
    bool is_other = w->finding->faults.known && !(had & 1);
    if (found->level != RULE_PRESENT || found->at_once || !is_other) {
        w->other_fault_seconds = 0;
        return false;
    }
    w->other_fault_seconds += elapsed;
    return w->other_fault_seconds < wait_seconds;
}

static rule_result look(const rule *rule_used, const rule_input *s) {
    const workload_record *w = s->workload ? &s->workload->record : NULL;
    if (s->gpu ? !s->gpu->fresh : w && w->stale)
        return (rule_result){.level = RULE_NO_DATA};
    if (w && w->is_suspended)
        return (rule_result){.level = RULE_CLEAR};
    if (w && serving_is_service(w))
        return rule_used->look_at_service ? rule_used->look_at_service(s)
                                          : (rule_result){.level = RULE_CLEAR};
    return rule_used->look(s);
}

static rule_level apply(const rule_pass *r, subject *about, const rule *rule_used, const rule_input *s) {
    rule_result found = look(rule_used, s);
    int variant = s->xid ? s->xid->code : 0;
    tracker *w = about->trackers;
    while (w && (w->kind != rule_used->kind || w->variant != variant))
        w = w->next;
    if (w && found.level == RULE_PRESENT && w->occurrence != found.occurrence) {
        tracker_close(r->all, about, w, r->fleet->now.at);
        w = NULL;
    }
    if (found.level == RULE_PRESENT && is_exempt(r->all, rule_used->kind, s, &found))
        found.level = RULE_CLEAR;
    if (w && w->finding &&
        other_fault_is_too_new(w, &found, r->elapsed, s->thresholds->after_seconds[w->kind]))
        found.level = RULE_NEAR;
    if (found.level == RULE_PRESENT) {
        uint64_t which = found.gpu ? map_hash(span_of(found.gpu->gpu->uuid), 0) : 0;
        if (!w || (!w->finding && w->about != which)) {
            w = w ? w : tracker_add(about, rule_used->kind);
            *w = (tracker){.next = w->next,
                           .kind = w->kind,
                           .present_seconds = -r->elapsed,
                           .clear_seconds = 0,
                           .first_at = r->fleet->now.at,
                           .about = which,
                           .variant = variant,
                           .occurrence = found.occurrence};
        }
        w->present_seconds += r->elapsed;
        w->clear_seconds = 0;
        bool is_due =
            found.at_once || w->present_seconds >= s->thresholds->after_seconds[w->kind] + found.wait_seconds;
        if (w->finding || (is_due && !may_have_ended(s, fmax(w->present_seconds, found.lasted_seconds))))
            write_finding(r, about, w, s, &found);
    } else if (w && w->finding) {
        w->clear_seconds += found.level == RULE_CLEAR ? r->elapsed : 0;
        if (found.level == RULE_CLEAR &&
            w->clear_seconds >= fmin(rule_used->clear_seconds, s->thresholds->after_seconds[w->kind]))
            tracker_close(r->all, about, w, r->fleet->now.at);
    } else if (w && found.level != RULE_NEAR) {
        w->present_seconds = rule_used->forgives ? w->present_seconds - r->elapsed / 2 : 0;
        if (w->present_seconds <= 0)
            tracker_close(r->all, about, w, 0);
    }
    return found.is_unchecked ? RULE_NO_DATA : found.level;
}

_Static_assert(FINDING_KIND_COUNT < 64, "a kind is a bit of a uint64_t");

static void note_seen(findings *all, subject *about, double now) {
    all->subjects_seen += about->seen_at != now;
    about->seen_at = now;
}

/* Gives a bit for each kind that had data. */
static uint64_t apply_all(const rule_pass *r, subject *about, rule_scope scope, const rule_input *s) {
    uint64_t checked = 0;
    note_seen(r->all, about, s->now);
    EACH(each, r->rules[scope])
        if (apply(r, about, *each, s) != RULE_NO_DATA)
            checked |= 1ULL << (*each)->kind;
    return checked;
}

static void list_rules(rule_pass *r, arena *scratch) {
    static const rule *const tables[] = {health_rules, waste_rules};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const rule *each = tables[i]; each->look; each++)
            ARRAY_ADD(scratch, r->rules[each->scope], each);
}

static void note_holder(subject *about, const fleet_gpu *g, double now) {
    const fleet_workload *w = g->holds.count ? g->holds.items[0].workload : NULL;
    about->held_at = w ? now : about->held_at;
    if (!w || about->gpu.holder == map_hash(span_of(w->record.id), 0))
        return;
    about->gpu.holder = map_hash(span_of(w->record.id), 0);
    subject_set_holder(about, w);
    about->gpu.busy_at = now;
}

static void look_at_node(const rule_pass *r, const fleet_node *node, rule_input s) {
    subject *about = subject_of(r->all, ARENA_JOIN(s.memory, "n:", node->id));
    uint64_t checked = 0;
    s.node = node;
    s.node_trend = &about->node;
    onset_follow(&about->hearing, node, r->fleet->now.at);
    trend_follow_node(&about->node, node, s.now);
    ports_follow(&about->node, &r->all->port_peers, &s);
    mismatch_follow(&about->node, node, s.now);
    unwatched_follow(r->all, about, node, s.now);
    s.is_unread = about->unread_since.known;
    checked |= apply_all(r, about, OF_NODE, &s);
    EACH(device, node->devices) {
        subject *own = (*device)->gpu->uuid ? subject_of(r->all, gpu_key(&r->all->key, *device)) : NULL;
        if (!own || !own->is_gpu)
            continue;
        /* Its findings stay as they were, and its node's tells of its absence. */
        if ((*device)->has_dropped) {
            note_seen(r->all, own, s.now);
            continue;
        }
        s.gpu = *device;
        s.gpu_trend = &own->gpu;
        note_holder(own, *device, s.now);
        trend_follow_gpu(&own->gpu, *device, r->fleet->now);
        checked |= apply_all(r, own, OF_GPU, &s);
        checked |= apply_all(r, own, OF_XID, &s);
        for (size_t i = 0; i < own->gpu.xids.count; i++) {
            s.xid = &own->gpu.xids.events[i];
            checked |= apply_all(r, own, OF_XID, &s);
        }
        s.xid = NULL;
    }
    about->unchecked = ~checked;
}

static const gpu_trend *trend_of(const rule_input *s, const fleet_gpu *g) {
    findings *all = s->engine;
    const subject *found =
        g->gpu->instance_id.known ? NULL : map_get(&all->subjects, span_of(gpu_key(&all->key, g)));
    return found && found->is_gpu ? &found->gpu : NULL;
}

typedef ARRAY(double) size_list;

static void note_gpu_size(arena *a, const fleet_gpu *g, size_list *sizes) {
    double bytes = gpu_get(&g->gpu->values, GPU_MEMORY_TOTAL).value;
    EACH(size, *sizes)
        if (*size == bytes)
            return;
    if (bytes > 0)
        ARRAY_ADD(a, *sizes, bytes);
}

/* What is out of the picture is gone, unless a source that may have it is silent. */
static double patience_seconds(const findings *all, const subject *s, bool some_source_is_silent) {
    span key = span_of(s->key);
    if (span_starts(key, "w:") || span_starts(key, "b:"))
        return 0;
    if (span_starts(key, "m:"))
        return all->thresholds.after_seconds[FINDING_MONITOR] / 4;
    if (some_source_is_silent)
        return 86400;
    return s->is_gpu && s->trackers ? 3600 : 0;
}

static void forget_the_gone(findings *all, const fleet *f, arena *scratch) {
    ARRAY(subject *) gone = {0};
    bool some_silent = false;
    EACH(source, f->sources)
        some_silent |= !(*source)->reading && !((*source)->tried && (*source)->node);
    EACH_VALUE(subject, s, &all->subjects) {
        if (f->now.steady - s->seen_at > patience_seconds(all, s, some_silent))
            ARRAY_ADD(scratch, gone, s);
    }
    EACH(s, gone) {
        map_remove(&all->subjects, span_of((*s)->key));
        subject_free(all, *s, f->now.at);
    }
}

static int gravest_first(const void *a, const void *b) {
    const finding *first = *(finding *const *)a, *second = *(finding *const *)b;
    int order = first->closed_at.known - second->closed_at.known;
    order = order ? order : maybe_compare(second->closed_at, first->closed_at);
    order = order ? order : (int)second->severity - (int)first->severity;
    order = order ? order : maybe_compare(known(second->cost.value), known(first->cost.value));
    return order ? order : text_compare(first->subject, second->subject);
}

static void look_at_hub(const rule_pass *r, rule_input s) {
    trouble_list *troubles = &r->all->troubles;
    EACH(each, r->fleet->sources) {
        const source_state *source = *each;
        if (source->offers & (OFFERS_JOBS | OFFERS_PAST) && !source_is_fresh(source, r->fleet->now) &&
            !source_is_awaited(source, r->fleet->now))
            trouble_add(
                troubles,
                (hub_trouble){.name = registry_source_key(s.memory, source, NULL),
                              .summary = arena_format(
                                  s.memory, "the %s source %s is silent, so what it tells of is not watched",
                                  source->kind, source->name),
                              .action = text_or(source->error, "See `gpusight sources`."),
                              .severity = SEVERITY_CRITICAL});
    }
    EACH(trouble, troubles->all) {
        s.trouble = trouble;
        apply_all(r, subject_of(r->all, arena_format(s.memory, "m:%s", trouble->name)), OF_HUB, &s);
    }
    arena_free(&troubles->memory);
    *troubles = (trouble_list){0};
}

static void look_at_schedulers(const rule_pass *r, rule_input s) {
    EACH(source, r->fleet->sources) {
        if (!((*source)->offers & OFFERS_JOBS))
            continue;
        subject *about =
            subject_of(r->all, ARENA_JOIN(s.memory, "s:", registry_source_key(s.memory, *source, NULL)));
        unread_nodes unread = unwatched_gather(r->all, about, r->fleet, *source, s.memory);
        s.unread = &unread;
        apply_all(r, about, OF_SCHEDULER, &s);
    }
}

static void look_at_budgets(const rule_pass *r, rule_input s) {
    const spending_list *list = &r->all->spending;
    EACH(each, list->groups) {
        s.spending = *each;
        apply_all(r, subject_of(r->all, arena_format(s.memory, "b:%s:%s", list->month, (*each)->group)),
                  OF_GROUP, &s);
    }
}

static void tidy(findings *all, const fleet *picture) {
    size_t closed = 0, kept = 0;
    double now = picture->now.at;
    ARRAY_SORT(all->all, gravest_first);
    planned_mark(all->all, picture);
    EACH(each, all->all) {
        finding *f = *each;
        bool was_silenced = f->silenced;
        f->doubt = REPAIR_UNDOUBTED;
        f->silenced = !f->closed_at.known && (f->maintenance || maybe_above(f->silenced_until, now));
        all->version += f->silenced != was_silenced;
        if (f->closed_at.known && ++closed > MOST_CLOSED_KEPT && f->is_stored &&
            !maybe_above(f->silenced_until, now))
            finding_free(f);
        else
            all->all.items[kept++] = f;
    }
    all->all.count = kept;
}

/* A new finding is compared with these few, and not with all that are open. */
static void list_precedents(findings *all, arena *scratch, double now) {
    all->closed = all->silenced = (finding_list){0};
    EACH(f, all->all) {
        if ((*f)->closed_at.known && finding_kinds[(*f)->kind].is_waste)
            ARRAY_ADD(scratch, all->closed, *f);
        if (maybe_above((*f)->silenced_until, now))
            ARRAY_ADD(scratch, all->silenced, *f);
    }
}

static void note_changed_findings(findings *all) {
    EACH(f, all->all)
        if (!(*f)->is_stored)
            offenders_note_finding(&all->offenders, *f);
}

double findings_elapsed_seconds(const findings *all, const fleet *f) {
    double longest_period = all->step_seconds;
    EACH(source, f->sources)
        longest_period = fmax(longest_period, (*source)->period_seconds);
    EACH(source, f->server_sources)
        longest_period = fmax(longest_period, (*source)->period_seconds);
    /* A hub that was stopped saw nothing meanwhile. */
    return all->advanced_at != 0 ? fmin(f->now.steady - all->advanced_at, 3 * longest_period) : 0;
}

void findings_advance(findings *all, const fleet *f) {
    AUTO_ARENA arena scratch = {0};
    size_list sizes = {0}, whole_sizes = {0};
    rule_pass r = {.all = all, .fleet = f, .elapsed = findings_elapsed_seconds(all, f)};
    rule_input s = {.fleet = f,
                    .thresholds = &all->thresholds,
                    .now = f->now.steady,
                    .memory = &scratch,

                    .trend_of = trend_of,
                    .engine = all};
    all->advanced_at = f->now.steady;
    all->subjects_seen = 0;
    list_rules(&r, &scratch);
    load_log_advance(&all->loads, f, all->prices, r.elapsed);
    list_precedents(all, &scratch, f->now.at);
    note_changed_findings(all);
    offenders_count(&all->offenders, f, all->thresholds.limits[LIMIT_REPEATED_FAULTS]);
    port_peers_count(&all->port_peers, f, all->thresholds.after_seconds[FINDING_FABRIC]);
    drift_compare(&all->drifts, f, all->thresholds.after_seconds[FINDING_DRIFT]);
    EACH(node, f->nodes) {
        look_at_node(&r, *node, s);
        EACH(unit, (*node)->units)
            if ((*unit)->gpu->uuid)
                note_gpu_size(&scratch, *unit, &sizes);
        EACH(unit, (*node)->units)
            if ((*unit)->gpu->uuid && !(*unit)->gpu->instance_id.known)
                note_gpu_size(&scratch, *unit, &whole_sizes);
    }
    look_at_hub(&r, s);
    look_at_schedulers(&r, s);
    look_at_budgets(&r, s);
    ARRAY_ADD(&scratch, sizes, 0);
    ARRAY_ADD(&scratch, whole_sizes, 0);
    s.gpu_sizes = sizes.items;
    s.whole_gpu_sizes = whole_sizes.items;
    EACH(w, f->workloads) {
        s.workload = *w;
        if ((*w)->gpus.count)
            slow_gpus_note_run(&all->offenders.slow_gpus, &(*w)->record);
        if ((*w)->gpus.count || (*w)->service ||
            ((*w)->record.stale && (*w)->record.state == WORKLOAD_RUNNING))
            apply_all(&r, subject_of(all, run_key(&all->key, *w)), OF_WORKLOAD, &s);
    }
    if (all->subjects_seen < all->subjects.count)
        forget_the_gone(all, f, &scratch);
    all->closed = all->silenced = (finding_list){0};
    incidents_gather(all, f);
    note_changed_findings(all);
    tidy(all, f);
    incidents_refresh(all);
}

/* The rules run once an interval. A GPU whose job has just died of an Xid must not be offered meanwhile. */
static void mark_unjudged_xid(findings *all, fleet *f, fleet_gpu *device) {
    int code = (int)gpu_get(&device->gpu->values, GPU_XID).value;
    if (code == 0 || xid_find(code)->cause != XID_FATAL || !device->gpu->uuid)
        return;
    const gpu_trend *t = trend_of(&(rule_input){.engine = all}, device);
    if (!t || t->xids.last_gauge != code)
        sickness_mark_xid(f, device, code);
}

void findings_mark(findings *all, fleet *f) {
    AUTO_ARENA arena scratch = {0};
    endings_judge(all, f);
    unwatched_mark(all, f);
    sickness_mark(f, all->all);
    EACH(node, f->nodes) {
        const char *key = ARENA_JOIN(&scratch, "n:", (*node)->id);
        const subject *about = (*node)->status == NODE_DOWN ? NULL : map_get(&all->subjects, span_of(key));
        if (!is_exempt(all, FINDING_GPU_MISSING, &(rule_input){.node = *node}, &(rule_result){0}))
            sickness_mark_loss(f, *node);
        (*node)->unchecked.count = 0;
        bool has_amd = false, has_other = !(*node)->devices.count;
        EACH(device, (*node)->devices) {
            mark_unjudged_xid(all, f, *device);
            has_amd |= gpu_is_amd((*device)->gpu);
            has_other |= !gpu_is_amd((*device)->gpu);
        }
        for (const rule *each = health_rules; about && each->look; each++) {
            const char *needs = text_or(has_other ? each->needs : NULL, has_amd ? each->amd_needs : NULL);
            if (needs && about->unchecked >> each->kind & 1)
                ARRAY_ADD(&f->memory, (*node)->unchecked, needs);
        }
        EACH(said, (*node)->sources)
            if (has_other && said->fresh && said->report->lacks_kernel_log)
                ARRAY_ADD(&f->memory, (*node)->unchecked,
                          "xid: 79, 119 and 120 are only in the kernel log; let the agent read /dev/kmsg");
    }
}

void findings_close_all(findings *all, double now) {
    EACH_VALUE(subject, s, &all->subjects)
        subject_free(all, s, now);
    map_free(&all->subjects);
}

void findings_clear(findings *all) {
    findings_close_all(all, 0);
    load_log_free(&all->loads);
    offenders_free(&all->offenders);
    port_peers_free(&all->port_peers);
    drift_free(&all->drifts);
    EACH(f, all->all)
        finding_free(*f);
    all->all.count = 0;
    all->incidents = (incident_list){0};
    arena_free(&all->incident_memory);
    map_free(&all->repeats);
}

void findings_free(findings *all) {
    findings_clear(all);
    arena_free(&all->troubles.memory);
    arena_free(&all->spending.memory);
    buffer_free(&all->key);
    arena_free(&all->memory);
}

void findings_restore(findings *all, finding *f, moment now) {
    ARRAY_ADD(&all->memory, all->all, f);
    f->is_stored = true;
    f->silenced = maybe_above(f->silenced_until, now.at);
    if (f->closed_at.known && f->kind != FINDING_XID)
        return;
    subject *about = subject_of(all, f->subject);
    gpu_trend *t = about->is_gpu ? &about->gpu : NULL;
    about->seen_at = now.steady;
    int code = t && f->kind == FINDING_XID ? (int)f->baseline.value : 0;
    if (code)
        t->xids.last_gauge = code;
    if (code)
        *xids_event(&t->xids, code) = (xid_event){.code = code,
                                                  .is_live = !f->closed_at.known,
                                                  .is_old = f->is_timed.value == 0,
                                                  .at = now.steady - (now.at - f->since.value),
                                                  .holder = map_hash(span_of(f->workload), 0),
                                                  .count.last = f->xid_count};
    if (code && !f->closed_at.known)
        t->xids.most_joules = f->energy_joules.value;
    if (f->closed_at.known)
        return;
    tracker *w = tracker_add(about, f->kind);
    w->finding = f;
    w->variant = code;
    w->present_seconds = f->evidence.figures[3].value;
    if (!t && f->kind == FINDING_GPU_MISSING)
        about->node.most_gpus = f->baseline.value;
    if (t && f->kind == FINDING_NVLINK)
        t->most_nvlinks = f->baseline.value;
    if (t && f->kind == FINDING_PCIE)
        t->widest_pcie = f->baseline.value;
}
