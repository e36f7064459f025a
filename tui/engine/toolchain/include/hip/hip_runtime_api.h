// Enough of the host's API for the host code in a kernel's file to parse. None of it is compiled.
#pragma once

enum hipError_t { hipSuccess, hipErrorInvalidValue, hipErrorOutOfMemory, hipErrorNotReady };
enum hipMemcpyKind {
  hipMemcpyHostToHost, hipMemcpyHostToDevice, hipMemcpyDeviceToHost, hipMemcpyDeviceToDevice,
  hipMemcpyDefault
};
enum { hipStreamNonBlocking = 1, hipHostMallocDefault = 0, hipEventDisableTiming = 2 };
enum hipFuncAttribute { hipFuncAttributeMaxDynamicSharedMemorySize };
using hipStream_t = struct ihipStream_t*;
using hipEvent_t = struct ihipEvent_t*;
#define hipStreamDefault 0
struct hipDeviceProp_t {
  char name[256], gcnArchName[256];
  size_t totalGlobalMem, sharedMemPerBlock, totalConstMem;
  int major, minor, warpSize, multiProcessorCount, maxThreadsPerBlock, maxThreadsPerMultiProcessor;
  int clockRate, memoryClockRate, memoryBusWidth, l2CacheSize, regsPerBlock;
  int maxThreadsDim[3], maxGridSize[3];
};

const char* hipGetErrorString(hipError_t);
const char* hipGetErrorName(hipError_t);
extern "C" hipError_t __hipPushCallConfiguration(dim3, dim3, size_t = 0, hipStream_t = 0);
#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_SYMBOL(name) name
#define hipLaunchKernelGGL(kernel, grid, block, bytes, stream, ...) \
  (kernel)<<<(grid), (block), (bytes), (stream)>>>(__VA_ARGS__)

// These have bodies, since an argument may be of a local or unnamed type.
#define GPULENS_API(name) template <class... A> hipError_t hip##name(A&&...) { return {}; }
GPULENS_API(Malloc) GPULENS_API(MallocManaged) GPULENS_API(MallocAsync) GPULENS_API(MallocPitch)
GPULENS_API(HostMalloc) GPULENS_API(HostAlloc) GPULENS_API(HostFree) GPULENS_API(HostRegister)
GPULENS_API(Free) GPULENS_API(FreeAsync) GPULENS_API(MemGetInfo) GPULENS_API(MemPrefetchAsync)
GPULENS_API(Memcpy) GPULENS_API(MemcpyAsync) GPULENS_API(Memcpy2D) GPULENS_API(MemcpyToSymbol)
GPULENS_API(MemcpyFromSymbol) GPULENS_API(MemcpyHtoD) GPULENS_API(MemcpyDtoH)
GPULENS_API(Memset) GPULENS_API(MemsetAsync) GPULENS_API(GetLastError) GPULENS_API(PeekAtLastError)
GPULENS_API(DeviceSynchronize) GPULENS_API(DeviceReset) GPULENS_API(GetDevice)
GPULENS_API(SetDevice) GPULENS_API(GetDeviceCount) GPULENS_API(GetDeviceProperties)
GPULENS_API(StreamCreate) GPULENS_API(StreamCreateWithFlags) GPULENS_API(StreamDestroy)
GPULENS_API(StreamSynchronize) GPULENS_API(StreamWaitEvent) GPULENS_API(EventCreate)
GPULENS_API(EventCreateWithFlags) GPULENS_API(EventRecord) GPULENS_API(EventSynchronize)
GPULENS_API(EventElapsedTime) GPULENS_API(EventDestroy) GPULENS_API(FuncSetAttribute)
GPULENS_API(OccupancyMaxActiveBlocksPerMultiprocessor) GPULENS_API(OccupancyMaxPotentialBlockSize)

// What stands for any other name of the API: a function, a constant or a type.
struct gpulens_unknown {
  void* handle;
  template <class... A> gpulens_unknown(const A&...) {}
  template <class... A> hipError_t operator()(A&&...) const { __builtin_trap(); }
  template <class T> operator T() const { __builtin_trap(); }
  template <class T> friend unsigned operator|(const gpulens_unknown&, const T&) { return 0; }
  template <class T> friend bool operator==(const T&, const gpulens_unknown&) { return 0; }
  template <class T> friend bool operator!=(const T&, const gpulens_unknown&) { return 0; }
};
