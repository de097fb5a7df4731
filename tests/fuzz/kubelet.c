/* A kubelet's answer, without its frame, about a node with a whole GPU and a slice. */
#include "fuzz.h"
#include "probe/kubelet_listing.h"

FUZZ(input) {
    AUTO_BUFFER buffer body = {0};
    uint32_t size = htobe32((uint32_t)input.size);
    buffer_add_char(&body, 0);
    buffer_add(&body, (span){(const char *)&size, sizeof size});
    buffer_add(&body, input);
    kubelet__listing__free_unpacked(kubelet_listing_unpack(input), NULL);
    Kubelet__Listing *listing = kubelet_listing_unpack(buffer_span(&body));
    if (!listing)
        return;
    reading *r = reading_new();
    node_report *node = reading_add_node(r, "n", NAME_OF_HOST);
    reading_device(r, node, span_of("GPU-0"))->index = known(0);
    reading_slice(r, node, reading_device(r, node, span_of("GPU-1")), 3)->mig_uuid = "MIG-3";
    kubelet_listing_report(listing, r, node);
    kubelet__listing__free_unpacked(listing, NULL);
    reading_settle(r);
    digest(r);
}
