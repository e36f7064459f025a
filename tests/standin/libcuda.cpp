// A libcuda.so.1 for the real bindings to load. Kernels run in the engine's emulator.
#include <cuda.h>
#include <dlfcn.h>
#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "machine.h"
#include "runtime.h"

struct CUevent_st {
    std::chrono::steady_clock::time_point at;
    bool is_recorded;
};
struct CUmod_st {
    void *library;
    decltype(emulator_launch) *launch;
    std::map<std::string, int> most_threads;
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

#define NEEDS_DEVICE(device)                               \
    if (!is_initialised) return CUDA_ERROR_NOT_INITIALIZED; \
    if (device < 0 || device >= int(visible.size())) return CUDA_ERROR_INVALID_DEVICE
#define NEEDS_CONTEXT                               \
    if (!current) return CUDA_ERROR_INVALID_CONTEXT; \
    if (sticky) return sticky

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
    return memcpy((void *)to, (void *)from, size), CUDA_SUCCESS;
}

}  // namespace

// Defined under their own names, so that the compiler holds each to its declaration in cuda.h.

CUresult cuInit(unsigned) {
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
        case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return *value = SHARED, CUDA_SUCCESS;
        case CU_DEVICE_ATTRIBUTE_INTEGRATED: return *value = 0, CUDA_SUCCESS;
        default: return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    NEEDS_DEVICE(device);
    setenv("STANDIN_HAS_CONTEXT", "1", 1);  // for NVML, which then counts this process
    return *context = CUcontext(&visible[device]), CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) { return current = context, CUDA_SUCCESS; }

CUresult cuStreamSynchronize(CUstream) {
    NEEDS_CONTEXT;
    return CUDA_SUCCESS;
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

CUresult cuMemHostGetDevicePointer(CUdeviceptr *mapped, void *address, unsigned) {
    NEEDS_CONTEXT;
    *mapped = CUdeviceptr(address);
    return holds(*mapped, 1) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemsetD8(CUdeviceptr address, unsigned char byte, size_t size) {
    NEEDS_CONTEXT;
    if (!holds(address, size)) return CUDA_ERROR_INVALID_VALUE;
    return memset((void *)address, byte, size), CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size) {
    return copy(to, CUdeviceptr(from), size, holds(to, size));
}
CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size) {
    return copy(CUdeviceptr(to), from, size, holds(from, size));
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream) {
    return cuMemcpyHtoD(to, from, size);
}
CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream) {
    return cuMemcpyDtoH(to, from, size);
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream) {
    return copy(to, from, size, holds(to, size) && holds(from, size));
}

CUresult cuEventCreate(CUevent *event, unsigned) {
    NEEDS_CONTEXT;
    return *event = new CUevent_st(), CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream) {
    NEEDS_CONTEXT;
    return *event = {std::chrono::steady_clock::now(), true}, CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent) { return cuStreamSynchronize(nullptr); }

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    NEEDS_CONTEXT;
    if (!start->is_recorded || !end->is_recorded) return CUDA_ERROR_INVALID_HANDLE;
    return *milliseconds = std::chrono::duration<float, std::milli>(end->at - start->at).count(), CUDA_SUCCESS;
}

// load_module.py answers with a status, the emulator's library, and each kernel's launch bound.
CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    NEEDS_CONTEXT;
    auto *header = (const Elf64_Ehdr *)image;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG)) return CUDA_ERROR_INVALID_IMAGE;
    size_t size = std::max(header->e_shoff + header->e_shnum * header->e_shentsize,
                           header->e_phoff + header->e_phnum * header->e_phentsize);
    std::string cubin = std::string(getenv("STANDIN_FOLDER")) + "/" + std::to_string(getpid()) + ".cubin";
    std::ofstream(cubin, std::ios::binary).write((const char *)image, size);
    setenv("STANDIN_CUBIN", cubin.c_str(), 1);
    FILE *reply = popen("\"$STANDIN_PYTHON\" -m tests.standin.load_module \"$STANDIN_CUBIN\"", "r");
    int status = CUDA_ERROR_UNKNOWN, bound;
    char word[4096];
    if (fscanf(reply, "%d %4095[^\n]", &status, word) == 2 && !status) {
        void *library = dlopen(word, RTLD_NOW);
        *module = new CUmod_st{library, (decltype(emulator_launch) *)dlsym(library, "emulator_launch")};
        while (fscanf(reply, "%4095s %d", word, &bound) == 2) (*module)->most_threads[word] = bound;
    }
    return pclose(reply), CUresult(status);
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

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x,
                        unsigned y, unsigned z, unsigned shared, CUstream, void **arguments, void **) {
    NEEDS_CONTEXT;
    const char *name = function->name.c_str();
    if (shared > function->most_shared) return CUDA_ERROR_INVALID_VALUE;
    if (!grid_x || !grid_y || !grid_z || !(x * y * z) || int(x * y * z) > function->module->most_threads[name])
        return CUDA_ERROR_INVALID_VALUE;
    if (names("STANDIN_SKIP", name)) x /= 2;
    emulator::Launch launch = {name, arguments, nullptr, nullptr, {grid_x, grid_y, grid_z}, {x, y, z}, shared};
    emulator::Report report;
    auto outcome = function->module->launch(&launch, &report);
    if (outcome == emulator::UNSUPPORTED) return CUDA_ERROR_NOT_SUPPORTED;
    // As on a GPU, the launch itself succeeds, and every call after it fails.
    if (outcome == emulator::FAULT || names("STANDIN_FAULT", name)) sticky = CUDA_ERROR_ILLEGAL_ADDRESS;
    else if (outcome != emulator::DONE) sticky = CUDA_ERROR_LAUNCH_FAILED;
    if (*report.message) fprintf(stderr, "%s: %s\n", name, report.message);
    return CUDA_SUCCESS;
}

// The bindings ask for everything by its plain name. cuda.h's macros give the current version.
CUresult cuGetProcAddress(const char *name, void **function, int, cuuint64_t, CUdriverProcAddressQueryResult *status) {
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
        F(cuModuleUnload), F(cuModuleGetGlobal), F(cuFuncSetAttribute),
    };
    auto found = known.find(name);
    *function = found != known.end() ? found->second : (void *)+[] { return CUDA_ERROR_NOT_SUPPORTED; };
    if (status) *status = CU_GET_PROC_ADDRESS_SUCCESS;
    return CUDA_SUCCESS;
}
