#include <event2/http.h>
#include <glob.h>
#include <stdlib.h>

#include "base/document.h"
#include "base/log.h"
#include "base/text.h"
#include "base/textfile.h"
#include "source/ec2.h"
#include "source/hostlist.h"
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

static const char *path_at(target_file *file, const yaml_node_t *mapping, const char *key) {
    return textfile_resolve(&file->memory, file->path, text_at(file, mapping, key));
}

/* Prometheus takes many keys that we have no use for, so only a near miss of `wanted` is a mistake. */
static bool refuse_missing(target_file *file, const yaml_node_t *mapping, const char *wanted, error *err) {
    yaml_node_t *key, *value;
    for (size_t i = 0; document_pair(&file->document, mapping, i, &key, &value); i++) {
        suggestion near = {span_of(document_text(key))};
        text_suggest(&near, wanted);
        if (near.nearest && !text_equal(document_text(key), "scrape_config_files"))
            return error_set(err, "line %zu: unknown key '%s'; did you mean '%s'?", document_line(key),
                             document_text(key), wanted);
    }
    return error_set(err, "line %zu: '%s' is missing here; add it", document_line(mapping), wanted);
}

static bool add_entries(scrape_defaults *defaults, const yaml_node_t *entries, error *err) {
    if (!document_text(entries))
        return error_set(err, "line %zu: a target is text such as gpu1:9400; put an IPv6 address in quotes",
                         document_line(entries));
    return hostlist_line(span_of(document_text(entries)), scrape_add_target, defaults, err) ||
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
static bool add_groups(target_file *file, const scrape_defaults *outer, yaml_node_t *groups, error *err) {
    document *y = &file->document;
    yaml_node_t *group, *entry;
    EACH_ITEM(group, y, groups) {
        scrape_defaults defaults = *outer;
        yaml_node_t *targets = document_is_mapping(group) ? document_get(y, group, "targets") : group;
        const yaml_node_t *labels = document_get(y, group, "labels");
        if (!targets)
            return refuse_missing(file, group, "targets", err);
        if (!set_scheme(file, labels, "__scheme__", &defaults, err))
            return false;
        defaults.path = text_or(text_at(file, labels, "__metrics_path__"), defaults.path);
        EACH_ITEM(entry, y, targets)
            if (!add_entries(&defaults, entry, err))
                return false;
    }
    return true;
}

static bool add_file_sd_file(const scrape_defaults *defaults, const char *path, error *err) {
    AUTO(close_target_file) target_file file = {path};
    AUTO_BUFFER buffer text = {0};
    target_list_watch(defaults->list, path);
    if (!textfile_read(path, &text, err))
        return false;
    return (document_load(&file.document, buffer_span(&text), err) &&
            add_groups(&file, defaults, document_root(&file.document), err)) ||
           error_prefix(err, "%s", path);
}

static bool add_file_sd(target_file *file, const scrape_defaults *defaults, const yaml_node_t *config,
                        error *err) {
    yaml_node_t *pattern;
    EACH_ITEM(pattern, &file->document, document_get(&file->document, config, "files")) {
        const char *path = text_or(textfile_resolve(&file->memory, file->path, document_text(pattern)), "");
        const char *name = span_after_last(span_of(path), "/").at;
        target_list_watch(defaults->list, arena_format(&file->memory, "%.*s.", (int)(name - path), path));
        AUTO(globfree) glob_t matches = {0};
        glob(path, 0, NULL, &matches);
        for (size_t i = 0; i < matches.gl_pathc; i++)
            if (!add_file_sd_file(defaults, matches.gl_pathv[i], err))
                return false;
    }
    return true;
}

static void read_access(target_file *file, const yaml_node_t *job, http_endpoint *http) {
    document *y = &file->document;
    const yaml_node_t *basic = document_get(y, job, "basic_auth"), *tls = document_get(y, job, "tls_config");
    const yaml_node_t *authorization = document_get(y, job, "authorization");
    http->username = text_at(file, basic, "username");
    http->password = text_at(file, basic, "password");
    http->password_file = path_at(file, basic, "password_file");
    http->token_type = text_at(file, authorization, "type");
    http->token = text_or(text_at(file, authorization, "credentials"), text_at(file, job, "bearer_token"));
    http->token_file = text_or(path_at(file, authorization, "credentials_file"),
                               text_or(path_at(file, job, "bearer_token_file"), http->token_file));
    http->ca_file = text_or(path_at(file, tls, "ca_file"), http->ca_file);
    http->cert_file = path_at(file, tls, "cert_file");
    http->key_file = path_at(file, tls, "key_file");
    http->proxy = text_at(file, job, "proxy_url");
    settings_parse_switch(text_or(text_at(file, tls, "insecure_skip_verify"), ""), &http->skip_verify);
}

static const char *path_with_query(target_file *file, const yaml_node_t *job) {
    AUTO_BUFFER buffer path = {0};
    const char *given = text_or(text_at(file, job, "metrics_path"), "/metrics");
    buffer_format(&path, "%s%s", given[0] == '/' ? "" : "/", given);
    yaml_node_t *key, *values, *value;
    for (size_t i = 0;
         document_pair(&file->document, document_get(&file->document, job, "params"), i, &key, &values); i++)
        EACH_ITEM(value, &file->document, values) {
            AUTO_FREE char *name = evhttp_uriencode(text_or(document_text(key), ""), -1, 0);
            AUTO_FREE char *text = evhttp_uriencode(text_or(document_text(value), ""), -1, 0);
            buffer_format(&path, "%c%s=%s", strchr(buffer_text(&path), '?') ? '&' : '?', name, text);
        }
    return arena_copy(&file->memory, buffer_span(&path));
}

static bool check_job_keys(target_file *file, const yaml_node_t *job, const char *name, error *err) {
    static const char *const read[] = {
        "job_name",   "static_configs", "file_sd_configs", "metrics_path",      "scheme",
        "basic_auth", "authorization",  "bearer_token",    "bearer_token_file", "tls_config",
        "proxy_url",  "params",         "ec2_sd_configs"};
    yaml_node_t *key, *value;
    for (size_t i = 0; document_pair(&file->document, job, i, &key, &value); i++) {
        suggestion near = {span_of(document_text(key))};
        for (size_t j = 0; j < COUNT_OF(read); j++)
            text_suggest(&near, read[j]);
        bool other_discovery = span_ends(near.typed, "_sd_configs") &&
                               !span_is(near.typed, "file_sd_configs") &&
                               !span_is(near.typed, "ec2_sd_configs");
        if (other_discovery || span_is(near.typed, "relabel_configs"))
            log_line("%s: line %zu: %s of job %s is not applied; list its targets under static_configs",
                     file->path, document_line(key), document_text(key), name);
        else if (near.nearest && near.distance > 0 && near.distance <= 2)
            return error_set(err, "line %zu: unknown key '%s'; did you mean '%s'?", document_line(key),
                             document_text(key), near.nearest);
    }
    return true;
}

static bool add_job(target_file *file, const scrape_defaults *outer, const yaml_node_t *job, error *err) {
    scrape_defaults defaults = *outer;
    const char *name = text_or(text_at(file, job, "job_name"), "");
    defaults.mixed = !strcasestr(name, "dcgm") && !strcasestr(name, "gpu");
    defaults.port = defaults.mixed ? 0 : EXPORTER_PORT;
    defaults.path = path_with_query(file, job);
    read_access(file, job, &defaults.http);
    if (!check_job_keys(file, job, name, err) || !set_scheme(file, job, "scheme", &defaults, err) ||
        !add_groups(file, &defaults, document_get(&file->document, job, "static_configs"), err))
        return false;
    yaml_node_t *config;
    EACH_ITEM(config, &file->document, document_get(&file->document, job, "file_sd_configs"))
        if (!add_file_sd(file, &defaults, config, err))
            return false;
    EACH_ITEM(config, &file->document, document_get(&file->document, job, "ec2_sd_configs")) {
        AUTO_JSON json_t *block = document_to_json(&file->document, config);
        if (!ec2_add_target(&defaults, block, err))
            return error_prefix(err, "line %zu", document_line(config));
    }
    return true;
}

static bool add_structured(const scrape_defaults *defaults, const char *path, span text, error *err) {
    AUTO(close_target_file) target_file file = {path};
    document *y = &file.document;
    if (!document_load(y, text, err))
        return false;
    yaml_node_t *root = document_root(y), *jobs = document_get(y, root, "scrape_configs"), *job;
    if (!document_is_mapping(root) || document_get(y, root, "targets"))
        return add_groups(&file, defaults, root, err);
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
