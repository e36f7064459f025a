// Blocks, their tiles and a grid's ranks. A grid's sync is in ROCm's device library, so is absent.
#pragma once
#include "hip_runtime.h"

namespace cooperative_groups {

struct thread_block {
  static GPULENS_INLINE dim3 group_index() { return blockIdx; }
  static GPULENS_INLINE dim3 thread_index() { return threadIdx; }
  static GPULENS_INLINE dim3 group_dim() { return blockDim; }
  static GPULENS_INLINE unsigned size() { return blockDim.x * blockDim.y * blockDim.z; }
  static GPULENS_INLINE unsigned num_threads() { return size(); }
  static GPULENS_INLINE unsigned thread_rank() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  }
  static GPULENS_INLINE void sync() { __syncthreads(); }
};

struct grid_group {
  static GPULENS_INLINE unsigned size() {
    return gridDim.x * gridDim.y * gridDim.z * thread_block::size();
  }
  static GPULENS_INLINE unsigned num_threads() { return size(); }
  static GPULENS_INLINE unsigned thread_rank() {
    unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    return block * thread_block::size() + thread_block::thread_rank();
  }
};

#define GPULENS_TILE_SHUFFLE(name) \
  template <class T> static GPULENS_INLINE T name(T value, int n) { return __##name(value, n, Size); }

template <unsigned Size, class Parent = thread_block> struct thread_block_tile {
  static_assert(Size && Size <= 64 && !(Size & (Size - 1)), "a tile is a power of two in a wave");
  static GPULENS_INLINE constexpr unsigned size() { return Size; }
  static GPULENS_INLINE constexpr unsigned num_threads() { return Size; }
  static GPULENS_INLINE unsigned thread_rank() { return thread_block::thread_rank() % Size; }
  static GPULENS_INLINE unsigned meta_group_rank() { return Parent::thread_rank() / Size; }
  static GPULENS_INLINE unsigned meta_group_size() { return (Parent::size() + Size - 1) / Size; }
  static GPULENS_INLINE void sync() { __syncwarp(); }
  GPULENS_TILE_SHUFFLE(shfl)
  GPULENS_TILE_SHUFFLE(shfl_up)
  GPULENS_TILE_SHUFFLE(shfl_down)
  GPULENS_TILE_SHUFFLE(shfl_xor)
  static GPULENS_INLINE unsigned long long ballot(int test) {
    return __ballot(test) >> (__lane_id() & -Size) & ~0ull >> (64 - Size);
  }
  static GPULENS_INLINE int any(int test) { return ballot(test) != 0; }
  static GPULENS_INLINE int all(int test) { return ballot(!test) == 0; }
};

GPULENS_INLINE thread_block this_thread_block() { return {}; }
GPULENS_INLINE grid_group this_grid() { return {}; }
template <unsigned Size, class Parent>
GPULENS_INLINE thread_block_tile<Size, Parent> tiled_partition(const Parent&) { return {}; }
template <class Group> GPULENS_INLINE void sync(const Group& group) { group.sync(); }

}  // namespace cooperative_groups
