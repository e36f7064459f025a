// A libcuda.so.1 for the real bindings to load. Kernels run in the engine's emulator.
#include <cuda.h>
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <functional>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "machine.h"
#include "runtime.h"

struct CUevent_st {
    double milliseconds;
    CUcontext context;
    bool is_recorded;
    long waits;  // how many there had been when it was recorded
};
struct CUmod_st {
    void *library;
    decltype(emulator_launch) *launch;
    std::map<std::string, int> most_threads;
    std::map<std::string, std::vector<int>> parameter_sizes;
};
struct CUgraph_st {
    std::vector<std::function<CUresult()>> launches;
};
struct CUgraphExec_st : CUgraph_st {};
struct CUstream_st {
    CUgraph capture;
};
struct CUfunc_st {
    CUmodule module;
    std::string name;
    unsigned most_shared = 48 << 10;
};
struct CUarray_st : emulator::Texture {
    bool is_for_surfaces;
};

namespace {

constexpr size_t MEMORY = 64 << 20, PAGE = 4096, GUARD = 1 << 20, SHARED = 96 << 10;
std::vector<int> visible;
bool is_initialised;
thread_local CUcontext current;
CUresult sticky = CUDA_SUCCESS;
std::map<CUdeviceptr, size_t> buffers;
size_t used;
// A GPU runs behind the host. Here work is done at once, but counts as queued until a wait.
bool is_idle = true;
long waits;
double made_up_ms;
thread_local std::vector<CUcontext> pushed;

CUresult wait() { return is_idle = true, ++waits, CUDA_SUCCESS; }

#define NEEDS_DEVICE(device)                               \
    if (!is_initialised) return CUDA_ERROR_NOT_INITIALIZED; \
    if (device < 0 || device >= int(visible.size())) return CUDA_ERROR_INVALID_DEVICE
#define NEEDS_CONTEXT                               \
    if (!current) return CUDA_ERROR_INVALID_CONTEXT; \
    if (sticky) return sticky

// Like a GPU in exclusive-process mode. The lock goes when its process does.
bool is_taken() {
    const char *lock = getenv("STANDIN_EXCLUSIVE");
    return lock && flock(open(lock, O_CREAT | O_RDWR | O_CLOEXEC, 0600), LOCK_EX | LOCK_NB);
}

bool holds(CUdeviceptr address, size_t size) {
    auto after = buffers.upper_bound(address);
    return after != buffers.begin() && (--after, address + size <= after->first + after->second);
}

// Full of NaNs, and ending just short of a page that faults.
CUdeviceptr allocate(size_t size) {
    size_t padded = (size + 255) / 256 * 256, pages = (padded + PAGE - 1) / PAGE * PAGE;
    char *start = (char *)mmap(nullptr, pages + GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(start, pages, PROT_READ | PROT_WRITE);
    memset(start, 0xff, pages);
    CUdeviceptr address = CUdeviceptr(start + pages - padded);
    buffers[address] = size;
    return address;
}

CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t size, bool are_known) {
    NEEDS_CONTEXT;
    if (!are_known) return CUDA_ERROR_INVALID_VALUE;
    return is_idle = false, memcpy((void *)to, (void *)from, size), CUDA_SUCCESS;
}

}  // namespace

// Defined under their own names, so that the compiler holds each to its declaration in cuda.h.

CUresult cuInit(unsigned) {
    if (int error = setting("STANDIN_INIT_ERROR", 0)) return CUresult(error);
    const char *chosen = getenv("CUDA_VISIBLE_DEVICES");
    std::stringstream list(chosen ? chosen : "0,1");
    visible.clear();
    for (std::string each; getline(list, each, ',') && (each == "0" || each == "1");)
        visible.push_back(stoi(each));
    is_initialised = !visible.empty();
    return is_initialised ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *version) { return *version = setting("STANDIN_CUDA", 13000), CUDA_SUCCESS; }

// NVRTC calls it, and crashes if it is absent.
CUresult cuGetExportTable(const void **, const CUuuid *) { return CUDA_ERROR_NOT_SUPPORTED; }

CUresult cuDeviceGetCount(int *count) {
    NEEDS_DEVICE(0);
    return *count = visible.size(), CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    NEEDS_DEVICE(ordinal);
    return *device = ordinal, CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int room, CUdevice device) {
    NEEDS_DEVICE(device);
    return snprintf(name, room, "Stand-in %c (emulated)", 'A' + visible[device]), CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
    NEEDS_DEVICE(device);
    for (int i = 0; i < 16; ++i) uuid->bytes[i] = uuid_byte(visible[device], i);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
    NEEDS_DEVICE(device);
    return *bytes = MEMORY, CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    NEEDS_DEVICE(device);
    int capability = setting("STANDIN_CAPABILITY", 90);
    switch (attribute) {
        case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return *value = capability / 10, CUDA_SUCCESS;
        case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return *value = capability % 10, CUDA_SUCCESS;
        case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return *value = 2, CUDA_SUCCESS;
        case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: return *value = 32 << 10, CUDA_SUCCESS;
        case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR:
        case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return *value = SHARED, CUDA_SUCCESS;
        case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH: return *value = 1, CUDA_SUCCESS;
        case CU_DEVICE_ATTRIBUTE_INTEGRATED: return *value = 0, CUDA_SUCCESS;
        default: return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    NEEDS_DEVICE(device);
    if (!current && is_taken()) return CUDA_ERROR_DEVICE_UNAVAILABLE;
    setenv("STANDIN_HAS_CONTEXT", "1", 1);  // for NVML, which then counts this process
    return *context = CUcontext(&visible[device]), CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) { return current = context, CUDA_SUCCESS; }

CUresult cuCtxPushCurrent(CUcontext context) { return pushed.push_back(current), cuCtxSetCurrent(context); }

CUresult cuCtxPopCurrent(CUcontext *context) {
    if (pushed.empty()) return CUDA_ERROR_INVALID_CONTEXT;
    return *context = current, current = pushed.back(), pushed.pop_back(), CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    NEEDS_DEVICE(device);
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream) {
    NEEDS_CONTEXT;
    return wait();
}

CUresult cuCtxSynchronize() { return cuStreamSynchronize(nullptr); }

CUresult cuDeviceGetDevResource(CUdevice device, CUdevResource *resource, CUdevResourceType type) {
    NEEDS_DEVICE(device);
    return *resource = {type}, resource->sm.smCount = 2, CUDA_SUCCESS;
}

CUresult cuDevSmResourceSplitByCount(CUdevResource *groups, unsigned *count, const CUdevResource *whole,
                                     CUdevResource *, unsigned, unsigned least) {
    if (whole->type != CU_DEV_RESOURCE_TYPE_SM || !*count || least > whole->sm.smCount) return CUDA_ERROR_INVALID_VALUE;
    return groups[0] = *whole, groups[0].sm.smCount = least, *count = 1, CUDA_SUCCESS;
}

CUresult cuDevResourceGenerateDesc(CUdevResourceDesc *description, CUdevResource *resources, unsigned count) {
    if (count != 1 || resources->type != CU_DEV_RESOURCE_TYPE_SM) return CUDA_ERROR_INVALID_VALUE;
    return *description = CUdevResourceDesc(&visible), CUDA_SUCCESS;
}

CUresult cuGreenCtxCreate(CUgreenCtx *green, CUdevResourceDesc description, CUdevice, unsigned flags) {
    if (!description || flags != CU_GREEN_CTX_DEFAULT_STREAM) return CUDA_ERROR_INVALID_VALUE;
    return *green = CUgreenCtx(description), CUDA_SUCCESS;
}

CUresult cuCtxFromGreenCtx(CUcontext *context, CUgreenCtx green) { return *context = CUcontext(green), CUDA_SUCCESS; }

CUresult cuMemGetInfo(size_t *free, size_t *total) {
    NEEDS_CONTEXT;
    return *free = MEMORY - used, *total = MEMORY, CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
    NEEDS_CONTEXT;
    if (!size) return CUDA_ERROR_INVALID_VALUE;
    if (size > MEMORY - used) return CUDA_ERROR_OUT_OF_MEMORY;
    return used += size, *address = allocate(size), CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
    NEEDS_CONTEXT;
    if (!buffers.count(address)) return CUDA_ERROR_INVALID_VALUE;
    return used -= buffers[address], buffers.erase(address), CUDA_SUCCESS;
}

CUresult cuArray3DCreate(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape) {
    NEEDS_CONTEXT;
    using emulator::Texture;
    unsigned format = shape->Format, channels = shape->NumChannels;
    if (!shape->Width || shape->Depth || channels == 3 || channels > 4) return CUDA_ERROR_INVALID_VALUE;
    unsigned bytes = format == CU_AD_FORMAT_HALF ? 2 : format == CU_AD_FORMAT_FLOAT ? 4 : 1 << (format - (format < 8 ? 1 : 8));
    Texture::Kind kind = format >= CU_AD_FORMAT_HALF ? Texture::FLOAT : format < 8 ? Texture::UNSIGNED : Texture::SIGNED;
    unsigned width = shape->Width, height = std::max<unsigned>(shape->Height, 1);
    char *data = (char *)malloc(width * height * channels * bytes);
    *array = new CUarray_st{{data, width, height, channels, bytes, kind}, bool(shape->Flags & CUDA_ARRAY3D_SURFACE_LDST)};
    return CUDA_SUCCESS;
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D *what) {
    bool is_upload = what->srcMemoryType == CU_MEMORYTYPE_HOST && what->dstMemoryType == CU_MEMORYTYPE_ARRAY;
    CUarray array = is_upload ? what->dstArray : what->srcArray;
    size_t row = array->width * array->channels * array->channel_bytes;
    bool is_whole = what->WidthInBytes == row && what->Height == array->height && (is_upload ? what->srcPitch : what->dstPitch) == row;
    return copy(CUdeviceptr(is_upload ? array->data : what->dstHost), CUdeviceptr(is_upload ? what->srcHost : array->data),
                row * array->height, is_whole);
}

CUresult cuTexObjectCreate(CUtexObject *object, const CUDA_RESOURCE_DESC *source, const CUDA_TEXTURE_DESC *how,
                           const CUDA_RESOURCE_VIEW_DESC *) {
    auto *texture = new emulator::Texture(*source->res.array.hArray);
    texture->edge = emulator::Texture::Edge(how->addressMode[1]);
    texture->is_linear = how->filterMode == CU_TR_FILTER_MODE_LINEAR;
    texture->is_normalized = bool(how->flags & CU_TRSF_NORMALIZED_COORDINATES);
    texture->reads_float = !(how->flags & CU_TRSF_READ_AS_INTEGER);
    return *object = CUtexObject(texture), CUDA_SUCCESS;
}

CUresult cuSurfObjectCreate(CUsurfObject *object, const CUDA_RESOURCE_DESC *source) {
    *object = CUsurfObject(source->res.array.hArray);
    return source->res.array.hArray->is_for_surfaces ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuTexObjectDestroy(CUtexObject) { return CUDA_SUCCESS; }
CUresult cuSurfObjectDestroy(CUsurfObject) { return CUDA_SUCCESS; }
CUresult cuArrayDestroy(CUarray) { return CUDA_SUCCESS; }
CUresult cuEventDestroy(CUevent event) { return delete event, CUDA_SUCCESS; }

CUresult cuMemHostAlloc(void **address, size_t size, unsigned) {
    NEEDS_CONTEXT;
    return *address = (void *)allocate(size), CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *address) { return buffers.erase(CUdeviceptr(address)) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE; }

CUresult cuMemHostGetDevicePointer(CUdeviceptr *mapped, void *address, unsigned) {
    NEEDS_CONTEXT;
    *mapped = CUdeviceptr(address);
    return holds(*mapped, 1) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemsetD8(CUdeviceptr address, unsigned char byte, size_t size) {
    NEEDS_CONTEXT;
    if (!holds(address, size)) return CUDA_ERROR_INVALID_VALUE;
    return is_idle = false, memset((void *)address, byte, size), CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size) {
    return copy(to, CUdeviceptr(from), size, holds(to, size)) ?: wait();
}
CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size) {
    return copy(CUdeviceptr(to), from, size, holds(from, size)) ?: wait();
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream) {
    return copy(to, CUdeviceptr(from), size, holds(to, size));
}
CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream) {
    return copy(CUdeviceptr(to), from, size, holds(from, size));
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream) {
    return copy(to, from, size, holds(to, size) && holds(from, size));
}

CUresult cuEventCreate(CUevent *event, unsigned) {
    NEEDS_CONTEXT;
    return *event = new CUevent_st{0, current}, CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream) {
    NEEDS_CONTEXT;
    if (event->context != current) return CUDA_ERROR_INVALID_HANDLE;
    double now = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch()).count();
    if (getenv("STANDIN_BLOCK_NS")) now = made_up_ms += 3e-3;
    // An idle GPU stamps it at once, so the host's time to launch what follows counts. Here that is absurd.
    *event = {now * setting("STANDIN_SLOWER", 1) - is_idle * 1e9, current, true, waits};
    return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent) { return cuStreamSynchronize(nullptr); }

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    NEEDS_CONTEXT;
    if (!start->is_recorded || !end->is_recorded) return CUDA_ERROR_INVALID_HANDLE;
    if (start->waits == waits || end->waits == waits) return CUDA_ERROR_NOT_READY;
    return *milliseconds = end->milliseconds - start->milliseconds, CUDA_SUCCESS;
}

// Drivers export the first version too.
extern "C" CUresult first_elapsed_time(float *milliseconds, CUevent start, CUevent end) __asm__("cuEventElapsedTime");
CUresult first_elapsed_time(float *milliseconds, CUevent start, CUevent end) {
    return cuEventElapsedTime(milliseconds, start, end);
}

// load_module.py answers with a status, the emulator's library, and each kernel's launch bound
// and the sizes of its parameters.
CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    NEEDS_CONTEXT;
    auto *header = (const Elf64_Ehdr *)image;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG)) return CUDA_ERROR_INVALID_IMAGE;
    size_t size = std::max(header->e_shoff + header->e_shnum * header->e_shentsize,
                           header->e_phoff + header->e_phnum * header->e_phentsize);
    if (header->e_type == ET_REL) return CUDA_ERROR_INVALID_IMAGE;
    std::string bytes((const char *)image, size), machine = std::to_string(setting("STANDIN_CAPABILITY", 90)) + "-" +
                                                            std::to_string(setting("STANDIN_CUDA", 13000));
    std::string path = getenv("STANDIN_FOLDER") + ("/" + machine + "-") + std::to_string(std::hash<std::string>()(bytes));
    if (access((path + ".reply").c_str(), R_OK)) {  // it is kept, as it takes seconds
        std::ofstream(path, std::ios::binary) << bytes;
        setenv("STANDIN_CUBIN", path.c_str(), 1);
        if (system("\"$STANDIN_PYTHON\" -m tests.standin.load_module \"$STANDIN_CUBIN\"")) return CUDA_ERROR_UNKNOWN;
    }
    FILE *reply = fopen((path + ".reply").c_str(), "r");
    int status = CUDA_ERROR_UNKNOWN, bound;
    char word[4096];
    if (fscanf(reply, "%d %4095[^\n]", &status, word) == 2 && !status) {
        void *library = dlopen(word, RTLD_NOW);
        *module = new CUmod_st{library, (decltype(emulator_launch) *)dlsym(library, "emulator_launch")};
        for (int count, size; fscanf(reply, "%4095s %d %d", word, &bound, &count) == 3;) {
            (*module)->most_threads[word] = bound;
            while (count-- && fscanf(reply, "%d", &size) == 1) (*module)->parameter_sizes[word].push_back(size);
        }
    }
    return fclose(reply), CUresult(status);
}

CUresult cuModuleUnload(CUmodule module) { return dlclose(module->library), CUDA_SUCCESS; }

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *size, CUmodule module, const char *name) {
    const emulator::Entry *entry = ((decltype(emulator_find) *)dlsym(module->library, "emulator_find"))(name);
    if (!entry) return CUDA_ERROR_NOT_FOUND;
    return *address = CUdeviceptr(entry->address), *size = buffers[*address] = entry->size, CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || size_t(value) > SHARED) return CUDA_ERROR_INVALID_VALUE;
    return function->most_shared = value, CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    NEEDS_CONTEXT;
    if (!module->most_threads.count(name)) return CUDA_ERROR_NOT_FOUND;
    return *function = new CUfunc_st{module, name}, CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction, int threads, size_t shared) {
    NEEDS_CONTEXT;
    return *blocks = threads <= 64 && shared <= SHARED / 2 ? 2 : 1, CUDA_SUCCESS;
}

static CUresult launch(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x, unsigned y,
                       unsigned z, unsigned shared, CUstream stream, void **arguments, bool is_cooperative) {
    NEEDS_CONTEXT;
    if (stream && stream->capture) {
        std::vector<std::string> values;
        for (int size : function->module->parameter_sizes[function->name]) values.emplace_back((char *)*arguments++, size);
        stream->capture->launches.push_back([=]() mutable {
            std::vector<void *> pointers;
            for (std::string &value : values) pointers.push_back(value.data());
            return launch(function, grid_x, grid_y, grid_z, x, y, z, shared, nullptr, pointers.data(), is_cooperative);
        });
        return CUDA_SUCCESS;
    }
    made_up_ms += 1e-3 + 1e-6 * setting("STANDIN_BLOCK_NS", 0) * grid_x * grid_y * grid_z;
    const char *name = function->name.c_str();
    if (shared > function->most_shared || grid_y > 65535 || grid_z > 65535 || z > 64) return CUDA_ERROR_INVALID_VALUE;
    if (!grid_x || !grid_y || !grid_z || !(x * y * z) || int(x * y * z) > function->module->most_threads[name])
        return CUDA_ERROR_INVALID_VALUE;
    if (names("STANDIN_SKIP", name)) x /= 2;
    is_idle = false;
    if (names("STANDIN_GRID_BARRIER", name) && !is_cooperative) return sticky = CUDA_ERROR_LAUNCH_FAILED, CUDA_SUCCESS;
    emulator::Launch launch = {name, arguments, nullptr, nullptr, {grid_x, grid_y, grid_z}, {x, y, z}, shared};
    emulator::Report report;
    auto outcome = function->module->launch(&launch, &report);
    if (outcome == emulator::UNSUPPORTED) return CUDA_ERROR_NOT_SUPPORTED;
    // As on a GPU, the launch itself succeeds, and every call after it fails.
    if (outcome == emulator::FAULT || outcome == emulator::CRASH || names("STANDIN_FAULT", name)) sticky = CUDA_ERROR_ILLEGAL_ADDRESS;
    else if (outcome != emulator::DONE) sticky = CUDA_ERROR_LAUNCH_FAILED;
    if (strstr(report.message, "assert")) sticky = CUDA_ERROR_ASSERT;
    if (*report.message) fprintf(stderr, "%s: %s\n", name, report.message);
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x,
                        unsigned y, unsigned z, unsigned shared, CUstream stream, void **arguments, void **) {
    return launch(function, grid_x, grid_y, grid_z, x, y, z, shared, stream, arguments, false);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x,
                                   unsigned y, unsigned z, unsigned shared, CUstream stream, void **arguments) {
    int resident = 0;
    cuOccupancyMaxActiveBlocksPerMultiprocessor(&resident, function, x * y * z, shared);
    if (grid_x * grid_y * grid_z > 2u * resident) return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
    return launch(function, grid_x, grid_y, grid_z, x, y, z, shared, stream, arguments, true);
}

CUresult cuStreamCreate(CUstream *stream, unsigned) {
    NEEDS_CONTEXT;
    return *stream = new CUstream_st{}, CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
    if (!stream) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    return stream->capture = new CUgraph_st, CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    if (!stream || !stream->capture) return CUDA_ERROR_ILLEGAL_STATE;
    return *graph = stream->capture, stream->capture = nullptr, CUDA_SUCCESS;
}

CUresult cuGraphInstantiate(CUgraphExec *ready, CUgraph graph, unsigned long long) {
    return *ready = new CUgraphExec_st{*graph}, CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec ready, CUstream) {
    for (auto &launch : ready->launches)
        if (CUresult status = launch()) return status;
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) { return delete stream, CUDA_SUCCESS; }
CUresult cuGraphDestroy(CUgraph graph) { return delete graph, CUDA_SUCCESS; }
CUresult cuGraphExecDestroy(CUgraphExec ready) { return delete ready, CUDA_SUCCESS; }

// The bindings ask for everything by its plain name. cuda.h's macros give the current version.
CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t, CUdriverProcAddressQueryResult *status) {
    if (version > setting("STANDIN_CUDA", 13000)) return *function = nullptr, CUDA_ERROR_INVALID_VALUE;
#define F(each) {#each, (void *)each}
    static const std::map<std::string, void *> known = {
        F(cuInit), F(cuDriverGetVersion), F(cuGetExportTable), F(cuDeviceGetCount), F(cuDeviceGet),
        F(cuDeviceGetName), F(cuDeviceGetUuid), F(cuDeviceTotalMem), F(cuDeviceGetAttribute),
        F(cuDevicePrimaryCtxRetain), F(cuCtxSetCurrent), F(cuStreamSynchronize), F(cuMemGetInfo),
        F(cuMemAlloc), F(cuMemHostAlloc), F(cuMemHostGetDevicePointer), F(cuMemsetD8), F(cuMemcpyHtoD),
        F(cuMemcpyDtoH), F(cuMemcpyHtoDAsync), F(cuMemcpyDtoHAsync), F(cuMemcpyDtoDAsync), F(cuEventCreate),
        F(cuEventRecord), F(cuEventSynchronize), F(cuEventElapsedTime), F(cuModuleLoadData),
        F(cuModuleGetFunction), F(cuOccupancyMaxActiveBlocksPerMultiprocessor), F(cuLaunchKernel),
        F(cuCtxSynchronize), F(cuDeviceGetDevResource), F(cuDevSmResourceSplitByCount), F(cuDevResourceGenerateDesc),
        F(cuGreenCtxCreate), F(cuCtxFromGreenCtx), F(cuMemFree), F(cuArray3DCreate), F(cuMemcpy2D), F(cuTexObjectCreate),
        F(cuSurfObjectCreate), F(cuTexObjectDestroy), F(cuSurfObjectDestroy), F(cuArrayDestroy), F(cuEventDestroy),
        F(cuModuleUnload), F(cuModuleGetGlobal), F(cuFuncSetAttribute), F(cuMemFreeHost), F(cuLaunchCooperativeKernel),
        F(cuCtxPushCurrent), F(cuCtxPopCurrent), F(cuDevicePrimaryCtxRelease), F(cuStreamCreate), F(cuStreamDestroy),
        F(cuStreamBeginCapture), F(cuStreamEndCapture), F(cuGraphInstantiateWithFlags), F(cuGraphLaunch),
        F(cuGraphDestroy), F(cuGraphExecDestroy),
    };
    auto found = known.find(name);
    *function = found != known.end() ? found->second : (void *)+[] { return CUDA_ERROR_NOT_SUPPORTED; };
    if (status) *status = CU_GET_PROC_ADDRESS_SUCCESS;
    return CUDA_SUCCESS;
}
