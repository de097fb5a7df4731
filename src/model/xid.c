#include "model/xid.h"

#include "base/memory.h"

#define RESTART "Restart the application; suspect the GPU only if unrelated jobs repeat it."
#define RESET "Drain the node and reset the GPU."
#define LINK "Read the sub-code in the kernel log, since some are harmless; reset the GPU if it repeats."

static const xid_info xids[] = {
    {0, 0, XID_HARMLESS, "No Error", "Nothing."}, /* as dcgm-exporter words it */
    {8, 8, XID_APPLICATION, "the GPU stopped processing", RESTART},
    {11, 11, XID_APPLICATION, "bad command stream", RESTART},
    {13, 13, XID_APPLICATION, "graphics engine exception", RESTART},
    {25, 25, XID_APPLICATION, "bad command stream", RESTART},
    {31, 31, XID_APPLICATION, "memory page fault", RESTART},
    {32, 32, XID_APPLICATION, "bad command stream", RESTART},
    {43, 43, XID_HARMLESS, "an application's channel was stopped", "Nothing."},
    {45, 45, XID_AFTERMATH, "cleanup after an error or a kill",
     "Look in the kernel log for an earlier Xid; if there is none, check Fabric Manager."},
    {46, 46, XID_FATAL, "the GPU timed out", RESET},
    {48, 48, XID_FATAL, "double-bit memory error", RESET},
    {54, 54, XID_FATAL, "auxiliary power is missing", "Check the GPU's power cables."},
    {62, 62, XID_FATAL, "the internal controller halted", RESET},
    {63, 63, XID_HARMLESS, "a row remap was recorded", "Nothing; it takes effect at the next reset."},
    {64, 64, XID_FATAL, "a row remap failed", "Drain the node, reset the GPU and contact the vendor."},
    {69, 69, XID_APPLICATION, "graphics engine class error", RESTART},
    {74, 74, XID_SUSPECT, "NVLink error", LINK},
    {79, 79, XID_FATAL, "fell off the bus", "Drain and reboot the node; contact the vendor if it repeats."},
    {92, 92, XID_SUSPECT, "many single-bit memory errors", "Nothing is urgent; report it to the vendor."},
    {94, 94, XID_SUSPECT, "contained memory error", "Restart the application that it hit."},
    {95, 95, XID_FATAL, "uncontained memory error", RESET},
    {109, 109, XID_FATAL, "context switch timeout", RESET},
    {119, 119, XID_FATAL, "GSP firmware timeout", RESET},
    {120, 120, XID_FATAL, "GSP firmware error", RESET},
    {136, 136, XID_FATAL, "link training failed", RESET},
    {140, 140, XID_FATAL, "unrecovered memory error", RESET},
    {143, 143, XID_FATAL, "the GPU failed to initialize", RESET},
    {144, 150, XID_SUSPECT, "NVLink error", LINK},
    {154, 154, XID_AFTERMATH, "the driver's recovery action changed",
     "Do what `nvidia-smi --query-gpu=gpu_recovery_action` names."},
    {155, 155, XID_FATAL, "NVLink went down", RESET},
    {156, 156, XID_FATAL, "a resource was retired", RESET},
    {158, 158, XID_FATAL, "fatal timeout", RESET},
    {171, 172, XID_FATAL, "uncorrectable memory error", RESET},
};

const xid_info *xid_find(int code) {
    static const xid_info unlisted = {.meaning = "unlisted error",
                                      .action = "Look the code up in NVIDIA's Xid catalogue."};
    for (size_t i = 0; i < COUNT_OF(xids); i++)
        if (code >= xids[i].first && code <= xids[i].last)
            return &xids[i];
    return &unlisted;
}
