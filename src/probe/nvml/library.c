#include "probe/nvml/library.h"

#include <dlfcn.h>
#include <string.h>

nvml_calls nvml;

static void find(void *library, void *member, const char *name) {
    void *address = NULL;
    memcpy(&address, member, sizeof address);
    address = address ? address : dlsym(library, name);
    memcpy(member, &address, sizeof address);
}

bool nvml_load(void) {
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
    if (!library)
        return false;
#define FIND(name, parameters) find(library, &nvml.name, "nvml" #name);
#define FIND_TWIN(name, other) find(library, &nvml.name, "nvml" #other);
    NV_CALLS(FIND, FIND_TWIN)
    return true;
}
