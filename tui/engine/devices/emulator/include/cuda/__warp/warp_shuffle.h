// libcu++'s shuffles of any type, which it leaves out for a host compiler.
#pragma once
#include <cuda/std/type_traits>

namespace cuda::device {

template <class T> struct warp_shuffle_result {
    T data;
    bool pred;
    BUILT_IN operator T() const { return data; }
};

#define SHUFFLE(name, intrinsic, is_inside)                                                                        \
    template <int WIDTH = 32, class T>                                                                             \
    BUILT_IN warp_shuffle_result<T> name(const T &value, int by, uint32_t mask = ~0u, ::cuda::std::integral_constant<int, WIDTH> = {}) { \
        int own = emulator::lane() % WIDTH;                                                                        \
        return {intrinsic(mask, value, by, WIDTH), is_inside};                                                     \
    }
SHUFFLE(warp_shuffle_idx, __shfl_sync, true)
SHUFFLE(warp_shuffle_up, __shfl_up_sync, own >= by)
SHUFFLE(warp_shuffle_down, __shfl_down_sync, own + by < WIDTH)
SHUFFLE(warp_shuffle_xor, __shfl_xor_sync, (own ^ by) < WIDTH)
#undef SHUFFLE

}  // namespace cuda::device
