// The made-up machine that both stand-ins describe. Its GPUs are tiny, so that tests are quick.
//
//   STANDIN_CAPABILITY  90 unless set           STANDIN_CUDA   the driver's version, 13000
//   STANDIN_BUSY        a GPU that others use   STANDIN_MIG    a GPU that is a MIG instance
//   STANDIN_THROTTLE    NVML's reason bits      STANDIN_SKIP   a kernel that runs half its threads
//   STANDIN_FAULT       a kernel that faults    STANDIN_SLOWER what events multiply time by
//   STANDIN_INIT_ERROR  what cuInit answers     STANDIN_EXCLUSIVE a file that one context may hold
//   STANDIN_GRID_BARRIER  a kernel that traps unless its launch is cooperative
//   STANDIN_BLOCK_NS    a made-up clock: a launch takes 1 us and this per block, an event 3 us
//   STANDIN_SOURCE      the source of cubins that have no line information
#pragma once
#include <cstdlib>
#include <cstring>

constexpr int GPUS = 2;

inline int setting(const char *name, int otherwise) {
    const char *text = getenv(name);
    return text ? atoi(text) : otherwise;
}

inline bool names(const char *variable, const char *kernel) {
    return getenv(variable) && !strcmp(getenv(variable), kernel);
}

// A real one can hold a zero byte too, which must not end it.
inline char uuid_byte(int gpu, int place) { return place == 3 ? 0 : 0xa0 + gpu; }
