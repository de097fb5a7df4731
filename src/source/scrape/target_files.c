#include <glob.h>
#include <stdlib.h>

#include "base/document.h"
#include "base/log.h"
#include "base/text.h"
#include "base/textfile.h"
#include "source/ec2.h"
#include "source/hostlist.h"
#include "source/scrape/dialect_table.h"
#include "source/scrape/dns_sd.h"
#include "source/scrape/http_sd.h"
#include "source/scrape/target_files.h"
#include "source/scrape/targets.h"

typedef struct {
    const char *path;
    document document;
    arena memory;
} target_file;

static void close_target_file(target_file *file) {
    document_free(&file->document);
    arena_free(&file->memory);
}

static const char *text_at(target_file *file, const yaml_node_t *mapping, const char *key) {
    return document_text(document_get(&file->document, mapping, key));
}

/* Prometheus takes many keys that we have no use for, so only a near miss of `wanted` is a mistake. */
static bool refuse_missing(target_file *file, const yaml_node_t *mapping, const char *wanted, error *err) {
    yaml_node_t *key, *value;
    for (size_t i = 0; document_pair(&file->document, mapping, i, &key, &value); i++) {
        suggestion near = {.typed = span_of(document_text(key))};
        text_suggest(&near, wanted);
        if (near.nearest && !text_equal(document_text(key), "scrape_config_files"))
            return error_set(err, "line %zu: unknown key '%s'; did you mean '%s'?", document_line(key),
                             document_text(key), wanted);
    }
    return error_set(err, "line %zu: '%s' is missing here; add it", document_line(mapping), wanted);
}

typedef struct {
    const scrape_job *job;
    const json_t *labels;
} target_group;

static bool add_entry(void *context, span entry, error *err) {
    const target_group *group = context;
    return scrape_job_add(group->job, entry, group->labels, err);
}

static bool add_entries(target_group *group, const yaml_node_t *entries, error *err) {
    if (!document_text(entries))
        return error_set(err, "line %zu: a target is text such as gpu1:9400; put an IPv6 address in quotes",
                         document_line(entries));
    return hostlist_line(span_of(document_text(entries)), add_entry, group, err) ||
           error_prefix(err, "line %zu", document_line(entries));
}

static bool set_scheme(target_file *file, const yaml_node_t *mapping, const char *key,
                       scrape_defaults *defaults, error *err) {
    defaults->scheme = text_or(text_at(file, mapping, key), defaults->scheme);
    return text_equal(defaults->scheme, "http") || text_equal(defaults->scheme, "https") ||
           error_set(err, "line %zu: the scheme is '%s'; write http or https",
                     document_line(document_get(&file->document, mapping, key)), defaults->scheme);
}

/* The form of file_sd and of static_configs: a list of {targets, labels}. */
static bool add_groups(target_file *file, const scrape_job *job, yaml_node_t *groups, error *err) {
    document *y = &file->document;
    yaml_node_t *group, *entry;
    EACH_ITEM(group, y, groups) {
        yaml_node_t *targets = document_is_mapping(group) ? document_get(y, group, "targets") : group;
        AUTO_JSON json_t *labels = json_pack("{so}", "__meta_filepath", json_from_text(file->path));
        AUTO_JSON json_t *own = document_to_json(y, document_get(y, group, "labels"));
        json_object_update(labels, own);
        if (!targets)
            return refuse_missing(file, group, "targets", err);

        EACH_ITEM(entry, y, targets)
            if (!add_entries(&(target_group){job, labels}, entry, err))
                return false;
    }
    return true;
}

static bool add_file_sd_file(const scrape_job *job, const char *path, error *err) {
    AUTO(close_target_file) target_file file = {.path = path};
    AUTO_BUFFER buffer text = {0};
    target_list_watch(job->defaults.list, path);
    if (!textfile_read(path, &text, err))
        return false;
    return (document_load(&file.document, buffer_span(&text), err) &&
            add_groups(&file, job, document_root(&file.document), err)) ||
           error_prefix(err, "%s", path);
}

static bool add_file_sd(target_file *file, const scrape_job *job, const yaml_node_t *config, error *err) {
    yaml_node_t *pattern;
    EACH_ITEM(pattern, &file->document, document_get(&file->document, config, "files")) {
        const char *path = text_or(textfile_resolve(&file->memory, file->path, document_text(pattern)), "");
        const char *name = span_after_last(span_of(path), "/").at;
        target_list_watch(job->defaults.list, arena_format(&file->memory, "%.*s.", (int)(name - path), path));
        AUTO(globfree) glob_t matches = {0};
        glob(path, 0, NULL, &matches);
        for (size_t i = 0; i < matches.gl_pathc; i++)
            if (!add_file_sd_file(job, matches.gl_pathv[i], err))
                return false;
    }
    return true;
}

static bool check_job_keys(target_file *file, const yaml_node_t *job, const char *name, error *err) {
    static const char *const read[] = {
        "job_name",       "static_configs",  "file_sd_configs",   "metrics_path",   "scheme",    "basic_auth",
        "authorization",  "bearer_token",    "bearer_token_file", "tls_config",     "proxy_url", "params",
        "ec2_sd_configs", "http_sd_configs", "dns_sd_configs",    "relabel_configs"};
    yaml_node_t *key, *value;
    for (size_t i = 0; document_pair(&file->document, job, i, &key, &value); i++) {
        suggestion near = {.typed = span_of(document_text(key))};
        for (size_t j = 0; j < COUNT_OF(read); j++)
            text_suggest(&near, read[j]);
        if (span_ends(near.typed, "_sd_configs") && !text_equal(near.nearest, document_text(key)))
            log_line("%s: line %zu: %s of job %s is not applied; list its targets under static_configs",
                     file->path, document_line(key), document_text(key), name);
        else if (near.nearest && near.distance > 0 && near.distance <= 2)
            return error_set(err, "line %zu: unknown key '%s'; did you mean '%s'?", document_line(key),
                             document_text(key), near.nearest);
    }
    return true;
}

static bool add_discoveries(target_file *file, const scrape_job *job, const yaml_node_t *node, error *err) {
    static const struct {
        const char *key;
        bool (*add)(const scrape_job *job, json_t *config, error *err);
    } kinds[] = {{"ec2_sd_configs", ec2_add_target},
                 {"http_sd_configs", http_sd_add_target},
                 {"dns_sd_configs", dns_sd_add_target}};
    yaml_node_t *config;
    EACH_ITEM(config, &file->document, document_get(&file->document, node, "file_sd_configs"))
        if (!add_file_sd(file, job, config, err))
            return false;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        EACH_ITEM(config, &file->document, document_get(&file->document, node, kinds[i].key)) {
            AUTO_JSON json_t *block = document_to_json(&file->document, config);
            json_object_set_new(block, "file", json_from_text(file->path));
            if (!kinds[i].add(job, block, err))
                return error_prefix(err, "line %zu", document_line(config));
        }
    return true;
}

static bool add_job(target_file *file, const scrape_defaults *outer, yaml_node_t *node, error *err) {
    document *y = &file->document;
    scrape_defaults defaults = *outer;
    AUTO_JSON json_t *config = document_to_json(y, node);
    AUTO_JOB scrape_job job = {0};
    const char *name = text_or(text_at(file, node, "job_name"), "");
    size_t rule = 0;
    defaults.mixed = !strcasestr(name, "dcgm") && !strcasestr(name, "gpu");
    defaults.port = defaults.mixed ? 0 : EXPORTER_PORT;
    defaults.path = text_or(text_at(file, node, "metrics_path"), "/metrics");
    scrape_read_access(&file->memory, config, file->path, &defaults.http);
    if (!check_job_keys(file, node, name, err) || !set_scheme(file, node, "scheme", &defaults, err))
        return false;
    if (!scrape_job_open(&job, defaults, config, &rule, err))
        return error_prefix(err, "line %zu",
                            document_line(document_item(y, document_get(y, node, "relabel_configs"), rule)));
    return add_groups(file, &job, document_get(y, node, "static_configs"), err) &&
           add_discoveries(file, &job, node, err);
}

static bool add_structured(const scrape_defaults *defaults, const char *path, span text, error *err) {
    AUTO(close_target_file) target_file file = {.path = path};
    document *y = &file.document;
    if (!document_load(y, text, err))
        return false;
    yaml_node_t *root = document_root(y), *jobs = document_get(y, root, "scrape_configs"), *job;
    if (!document_is_mapping(root) || document_get(y, root, "targets"))
        return add_groups(&file, &(scrape_job){.defaults = *defaults}, root, err);
    if (document_get(y, root, "scrape_config_files"))
        log_line("%s: scrape_config_files is not supported; give each of those files to --scrape-file too",
                 path);
    if (!jobs)
        return refuse_missing(&file, root, "scrape_configs", err);
    EACH_ITEM(job, y, jobs)
        if (!add_job(&file, defaults, job, err))
            return false;
    return true;
}

/* `[::1]:9400` and `gpu1:9400` begin a plain list; `[{`, `- targets` and `global:` do not. */
static bool is_structured(span text) {
    span line = span_of("");
    while (span_next(&text, '\n', &line) && (!(line = span_trim(line)).size || line.at[0] == '#'))
        continue;
    if (span_drop_prefix(&line, "["))
        return !span_only((span){line.at, line.size > 0}, HEX_DIGITS ":");
    span word = span_word(&line);
    bool key = span_drop_suffix(&word, ":") && span_only(word, LETTERS "_") && span_has(text, ":");
    return key || span_is(word, "targets") || span_is(word, "scrape_configs") || span_starts(word, "{") ||
           span_is(word, "-") || span_is(word, "---");
}

bool scrape_add_file(const scrape_defaults *defaults, const char *path, error *err) {
    AUTO_BUFFER buffer text = {0};
    target_list_watch(defaults->list, path);
    if (!textfile_read(path, &text, err))
        return false;
    span content = buffer_span(&text);
    return (is_structured(content) ? add_structured(defaults, path, content, err)
                                   : hostlist_text(content, scrape_add_target, (void *)defaults, err)) ||
           error_prefix(err, "%s", path);
}
