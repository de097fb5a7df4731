#include "probe/container_names.h"

#include <stdio.h>

#include "base/json.h"
#include "base/sysfile.h"
#include "base/text.h"

/* The kubelet names its logs after what they belong to, whatever the runtime. */
static const char *log_named(arena *a, const char *rootfs, const char *folder, const char *ending) {
    AUTO_ARENA arena scratch = {0};
    string_array names = sysfile_list(&scratch, "%s/var/log/%s", rootfs, folder);
    EACH(each, names) {
        span name = span_of(*each);
        if (span_drop_suffix(&name, ending))
            return arena_text(a, name);
    }
    return NULL;
}

static const char *member_of_file(arena *a, const char *path, const char *key) {
    AUTO_BUFFER buffer text = {0};
    sysfile_read(&text, "%s", path);
    AUTO_JSON json_t *file = json_loadb(buffer_text(&text), text.size, 0, NULL);
    return arena_text(a, span_of(json_get_text(file, key)));
}

static const char *from_dockers_files(arena *a, const char *rootfs, const char *id) {
    const char *root =
        text_or(member_of_file(a, arena_format(a, "%s/etc/docker/daemon.json", rootfs), "data-root"),
                "/var/lib/docker");
    const char *name =
        member_of_file(a, arena_format(a, "%s%s/containers/%s/config.v2.json", rootfs, root, id), "Name");
    return name ? name + (name[0] == '/') : NULL;
}

/* For a user who may ask the engine but not read its files. */
static const char *from_the_engine(arena *a, const char *id) {
    char name[256] = "";
    const char *command = arena_format(a,
                                       "for engine in docker podman; do timeout 3 $engine ps --filter id=%s "
                                       "--format '{{.Names}}'; done 2>/dev/null",
                                       id);
    FILE *answer =
        span_only(span_of(id), HEX_DIGITS) ? popen(command, "re") : NULL; /* NOLINT(cert-env33-c) */
    if (!answer)
        return NULL;
    span line = span_of(fgets(name, sizeof name, answer));
    pclose(answer);
    return arena_text(a, span_word(&line));
}

const char *container_name_find(arena *a, const char *rootfs, const char *id) {
    const char *name = log_named(a, rootfs, "containers", arena_format(a, "-%s.log", id));
    name = name ? name : from_dockers_files(a, rootfs, id);
    name = name || *rootfs ? name : from_the_engine(a, id);
    /* Under Kubernetes, Docker's name is k8s_CONTAINER_POD_NAMESPACE_UID_N. */
    span rest = span_of(name), container, pod, namespace;
    if (span_drop_prefix(&rest, "k8s_") && span_next(&rest, '_', &container) && span_next(&rest, '_', &pod) &&
        span_next(&rest, '_', &namespace))
        return arena_format(a, "%.*s_%.*s_%.*s", (int)pod.size, pod.at, (int)namespace.size, namespace.at,
                            (int)container.size, container.at);
    return name;
}

const char *pod_name_find(arena *a, const char *rootfs, const char *uid) {
    return log_named(a, rootfs, "pods", arena_format(a, "_%s", uid));
}
