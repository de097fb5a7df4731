#include "probe/kubelet.h"

#include <event2/event.h>
#include <math.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/log.h"
#include "base/text.h"
#include "net/http_client.h"
#include "podresources.pb-c.h"

#define TIMEOUT_SECONDS 3
/* Pods outlive a restart of the kubelet, so its last word holds for a while. */
#define TRUST_SECONDS 30
#define LARGEST_ANSWER_BYTES (16 << 20)
/* A gRPC message follows a byte that says whether it is compressed, and four of length. */
#define FRAME_BYTES 5

struct kubelet {
    http_client *client;
    http_endpoint endpoint;
    http_request *request;
    struct event *timer;
    double interval_seconds, answered_at;
    void (*answered)(void *context);
    void *context;
    buffer body;
    Kubelet__Listing *listing;
    bool failing;
    error failure;
};

static bool on_body(void *context, span piece) {
    kubelet *k = context;
    buffer_add(&k->body, piece);
    return k->body.size <= LARGEST_ANSWER_BYTES;
}

static Kubelet__Listing *unpack(const buffer *body) {
    const uint8_t *bytes = (const uint8_t *)body->data;
    if (body->size < FRAME_BYTES || bytes[0] != 0)
        return NULL;
    size_t size = (size_t)bytes[1] << 24 | (size_t)bytes[2] << 16 | (size_t)bytes[3] << 8 | bytes[4];
    return size == body->size - FRAME_BYTES ? kubelet__listing__unpack(NULL, size, bytes + FRAME_BYTES)
                                            : NULL;
}

static void on_done(void *context, const http_result *result) {
    kubelet *k = context;
    Kubelet__Listing *listing = result->outcome == HTTP_ANSWERED ? unpack(&k->body) : NULL;
    buffer_free(&k->body);
    if (listing) {
        kubelet__listing__free_unpacked(k->listing, NULL);
        k->listing = listing;
        k->answered_at = clock_now().steady;
    } else if (!k->failing) {
        error_write(&k->failure,
                    "the kubelet does not list pods at %s (%s); check --kubelet-socket, and that the agent "
                    "may open it",
                    k->endpoint.socket_path,
                    result->outcome == HTTP_ANSWERED ? "it refused the call" : result->detail);
        log_line("%s", k->failure.message);
    }
    k->failing = !listing;
    clock_arm(k->timer, k->interval_seconds);
    k->answered(k->context);
}

static void on_timer(evutil_socket_t fd, short what, void *context) {
    kubelet *k = context;
    error err;
    if (!http_request_send(k->request, &err))
        on_done(k, &(http_result){HTTP_BROKEN, .detail = err.message});
}

kubelet *kubelet_start(struct event_base *loop, const char *socket_path, double interval_seconds,
                       void (*answered)(void *context), void *context) {
    static const http_handlers handlers = {on_body, on_done};
    static const char empty_message[FRAME_BYTES];
    kubelet *k = memory_new(sizeof *k);
    *k = (kubelet){
        http_client_new(loop),
        {"http://localhost/v1.PodResourcesLister/List", .socket_path = socket_path, .plain_http2 = true},
        .interval_seconds = fmin(fmax(interval_seconds, 1), 10),
        .answered = answered,
        .context = context};
    k->request = http_request_new(k->client, &k->endpoint, TIMEOUT_SECONDS, &handlers, k);
    http_request_header(k->request, "Content-Type: application/grpc");
    http_request_header(k->request, "TE: trailers");
    http_request_body(k->request, (span){empty_message, sizeof empty_message});
    k->timer = memory_checked(evtimer_new(loop, on_timer, k));
    clock_arm(k->timer, 0);
    return k;
}

void kubelet_stop(kubelet *k) {
    if (!k)
        return;
    http_request_free(k->request);
    http_client_free(k->client);
    event_free(k->timer);
    kubelet__listing__free_unpacked(k->listing, NULL);
    buffer_free(&k->body);
    free(k);
}

static const gpu *slice_named(const gpu *device, span id, span instance) {
    long number = 0;
    EACH(slice, device->slices) {
        if (span_is(id, text_or((*slice)->mig_uuid, "-")) ||
            (span_integer(instance, &number) && (*slice)->instance_id.value == (double)number))
            return *slice;
        EACH(other, (*slice)->other_mig_uuids)
            if (span_is(id, text_or(*other, "-")))
                return *slice;
    }
    return NULL;
}

/* GPU-UUID, MIG-UUID, MIG-GPU-UUID/INSTANCE/N on drivers before 470, an index, or GKE's nvidia0 and
 * nvidia0/gi3. */
static const gpu *gpu_named(const node_report *node, span id) {
    span rest = id, name, instance = {0};
    long index = 0;
    span_drop_prefix(&rest, "MIG-");
    span_next(&rest, '/', &name);
    span_next(&rest, '/', &instance);
    span_drop_prefix(&instance, "gi");
    EACH(each, node->devices) {
        const gpu *device = *each;
        bool named = span_is(name, device->uuid) || span_is(name, text_or(device->device_file, "-")) ||
                     (span_integer(name, &index) && maybe_equal(device->index, known((double)index)));
        const gpu *found =
            named && !instance.size ? device : slice_named(device, id, named ? instance : span_of(""));
        if (found)
            return found;
    }
    return NULL;
}

static void add_claim(reading *r, node_report *node, const char *device_id, owner o) {
    const char *replica = strstr(device_id, "::") ? strstr(device_id, "::") : strstr(device_id, "/vgpu");
    const gpu *g =
        gpu_named(node, (span){device_id, replica ? (size_t)(replica - device_id) : strlen(device_id)});
    EACH(earlier, node->claims)
        if (earlier->gpu == g && owner_same(&earlier->owner, &o))
            return;
    if (g)
        ARRAY_ADD(
            &r->memory, node->claims,
            ((claim){g, owner_copy(&r->memory, &o), .replica = replica != NULL,
                     .replica_id =
                         replica ? arena_text(&r->memory, span_after_last(span_of(replica), ":u")) : NULL}));
}

void kubelet_report(const kubelet *k, reading *r, node_report *node) {
    if (k->failing)
        ARRAY_ADD(&r->memory, node->faults,
                  ((node_fault){"kubelet", arena_text(&r->memory, span_of(k->failure.message))}));
    if (!k->listing || (k->failing && clock_now().steady - k->answered_at > TRUST_SECONDS))
        return;
    for (size_t p = 0; p < k->listing->n_pods; p++) {
        const Kubelet__Pod *pod = k->listing->pods[p];
        for (size_t c = 0; c < pod->n_containers; c++)
            for (size_t d = 0; d < pod->containers[c]->n_devices; d++) {
                const Kubelet__Devices *devices = pod->containers[c]->devices[d];
                for (size_t i = 0;
                     i < devices->n_ids && span_starts(span_of(devices->resource), "nvidia.com/"); i++)
                    add_claim(r, node, devices->ids[i],
                              (owner){SCHEDULER_KUBERNETES, pod->name, .group = pod->space,
                                      .container = pod->containers[c]->name});
            }
    }
}
