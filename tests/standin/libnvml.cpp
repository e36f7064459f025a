// A libnvidia-ml.so.1 for the real pynvml to load. A handle is a GPU's number plus one, and a MIG
// instance's is ten more. Like a real instance, that has no clock and no load of its own.
#include <cstdint>
#include <cstdio>

#include "machine.h"

namespace {
enum { SUCCESS = 0, NOT_SUPPORTED = 3, NOT_FOUND = 6, INSUFFICIENT_SIZE = 7 };
bool is_instance(intptr_t handle) { return handle > 10; }
bool is_busy(intptr_t handle) { return setting("STANDIN_BUSY", -1) == handle % 10 - 1; }
}  // namespace

extern "C" {

int nvmlInitWithFlags(unsigned) { return SUCCESS; }

int nvmlDeviceGetHandleByUUID(const char *wanted, intptr_t *handle) {
    for (int gpu = 0; gpu < GPUS; ++gpu) {
        bool is_mig = setting("STANDIN_MIG", -1) == gpu;
        char uuid[48], *end = uuid + sprintf(uuid, is_mig ? "MIG" : "GPU");
        for (int i = 0; i < 16; ++i)
            end += sprintf(end, i <= 10 && i != 2 && i % 2 == 0 ? "-%02x" : "%02x", uuid_byte(gpu, i) & 0xff);
        if (!strcmp(uuid, wanted)) return *handle = gpu + 1 + 10 * is_mig, SUCCESS;
    }
    return NOT_FOUND;
}

int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(intptr_t instance, intptr_t *card) {
    return *card = instance - 10, SUCCESS;
}

int nvmlDeviceGetComputeRunningProcesses_v3(intptr_t handle, unsigned *count, void *) {
    unsigned room = *count;
    *count = is_busy(handle) + setting("STANDIN_HAS_CONTEXT", 0);
    return *count > room ? INSUFFICIENT_SIZE : SUCCESS;
}

int nvmlDeviceGetUtilizationRates(intptr_t handle, unsigned *rates) {
    return is_instance(handle) ? NOT_SUPPORTED : (rates[0] = rates[1] = 87 * is_busy(handle), SUCCESS);
}

int nvmlDeviceGetClockInfo(intptr_t handle, int kind, unsigned *mhz) {
    return is_instance(handle) || kind != 1 ? NOT_SUPPORTED : (*mhz = 1000 + 100 * handle, SUCCESS);
}

int nvmlDeviceGetPowerUsage(intptr_t, unsigned *milliwatts) { return *milliwatts = 123000, SUCCESS; }
int nvmlDeviceGetPerformanceState(intptr_t, unsigned *state) { return *state = 32, SUCCESS; }  // unknown
int nvmlDeviceGetTemperature(intptr_t, int, unsigned *celsius) { return *celsius = 45, SUCCESS; }

// Only its older name, as in drivers before 535.
int nvmlDeviceGetCurrentClocksThrottleReasons(intptr_t handle, uint64_t *bits) {
    return is_instance(handle) ? NOT_SUPPORTED : (*bits = setting("STANDIN_THROTTLE", 0), SUCCESS);
}
}
