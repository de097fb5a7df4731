/* The kubelet's answer: which pod has which GPU. No I/O. */
#pragma once

#include "model/reading.h"
#include "podresources.pb-c.h"

/* A gRPC message follows a byte that says whether it is compressed, and four of length. */
#define FRAME_BYTES 5

/* NULL unless it is one whole message. The caller frees it with kubelet__listing__free_unpacked. */
Kubelet__Listing *kubelet_listing_unpack(span body);
void kubelet_listing_report(const Kubelet__Listing *listing, reading *r, node_report *node);
