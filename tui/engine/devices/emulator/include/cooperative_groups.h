// Blocks and their tiles. A grid cannot wait for itself here, since its blocks run one by one.
#pragma once

namespace cooperative_groups {

struct thread_block {
    BUILT_IN static void sync() { __syncthreads(); }
    static unsigned thread_rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
    static unsigned size() { return blockDim.x * blockDim.y * blockDim.z; }
    static unsigned num_threads() { return size(); }
    static dim3 group_index() { return blockIdx; }
    static dim3 thread_index() { return threadIdx; }
    static dim3 group_dim() { return blockDim; }
    static dim3 dim_threads() { return blockDim; }
};
inline thread_block this_thread_block() { return {}; }

struct grid_group {
    BUILT_IN static void sync() { emulator::unsupported("a barrier of the whole grid"); }
    static uint64_t block_rank() { return (uint64_t(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x; }
    static uint64_t thread_rank() { return block_rank() * thread_block::size() + thread_block::thread_rank(); }
    static uint64_t size() { return uint64_t(gridDim.x) * gridDim.y * gridDim.z * thread_block::size(); }
    static uint64_t num_threads() { return size(); }
    static uint64_t num_blocks() { return uint64_t(gridDim.x) * gridDim.y * gridDim.z; }
    static dim3 block_index() { return blockIdx; }
    static dim3 group_dim() { return gridDim; }
    static dim3 dim_blocks() { return gridDim; }
};
inline grid_group this_grid() { return {}; }

template <unsigned SIZE, class Parent = void> struct thread_block_tile {
    unsigned parent_size;
    explicit thread_block_tile(unsigned parent_size) : parent_size(parent_size) {}
    template <class Other> thread_block_tile(const thread_block_tile<SIZE, Other> &other) : parent_size(other.parent_size) {}
    static unsigned first() { return emulator::lane() / SIZE * SIZE; }
    static unsigned mask() { return ~0u >> (32 - SIZE) << first(); }
    static constexpr unsigned size() { return SIZE; }
    static constexpr unsigned num_threads() { return SIZE; }
    static unsigned thread_rank() { return emulator::lane() % SIZE; }
    unsigned meta_group_rank() const { return thread_block::thread_rank() % parent_size / SIZE; }
    unsigned meta_group_size() const { return (parent_size + SIZE - 1) / SIZE; }
    BUILT_IN static void sync() { __syncwarp(mask()); }
    BUILT_IN static unsigned ballot(int vote) { return __ballot_sync(mask(), vote) >> first(); }
    BUILT_IN static int any(int vote) { return __any_sync(mask(), vote); }
    BUILT_IN static int all(int vote) { return __all_sync(mask(), vote); }
    template <class T> BUILT_IN static T shfl(T value, int source) { return __shfl_sync(mask(), value, source, SIZE); }
    template <class T> BUILT_IN static T shfl_up(T value, int by) { return __shfl_up_sync(mask(), value, by, SIZE); }
    template <class T> BUILT_IN static T shfl_down(T value, int by) { return __shfl_down_sync(mask(), value, by, SIZE); }
    template <class T> BUILT_IN static T shfl_xor(T value, int by) { return __shfl_xor_sync(mask(), value, by, SIZE); }
    template <class T> BUILT_IN static unsigned match_any(T value) { return __match_any_sync(mask(), value) >> first(); }
};
template <unsigned SIZE, class Parent> BUILT_IN thread_block_tile<SIZE, Parent> tiled_partition(const Parent &parent) {
    if (SIZE > 32) emulator::unsupported("a tile wider than a warp");
    return thread_block_tile<SIZE, Parent>(parent.size());
}
inline thread_block_tile<1> this_thread() { return thread_block_tile<1>(1); }

// The lanes of a mask, such as those that run together.
struct coalesced_group {
    unsigned lanes;
    unsigned mask() const { return lanes; }
    unsigned size() const { return __builtin_popcount(lanes); }
    unsigned num_threads() const { return size(); }
    unsigned thread_rank() const { return __builtin_popcount(lanes & ((1u << emulator::lane()) - 1)); }
    BUILT_IN void sync() const { __syncwarp(lanes); }
    BUILT_IN int any(int vote) const { return __any_sync(lanes, vote); }
    BUILT_IN int all(int vote) const { return __all_sync(lanes, vote); }
    template <class T> BUILT_IN T shfl(T value, unsigned rank) const {
        unsigned rest = lanes;
        for (rank %= size(); rank; --rank) rest &= rest - 1;
        return __shfl_sync(lanes, value, __builtin_ctz(rest));
    }
    template <class T> BUILT_IN T shfl_up(T value, unsigned by) const { return shfl(value, thread_rank() - (thread_rank() < by ? 0 : by)); }
    template <class T> BUILT_IN T shfl_down(T value, unsigned by) const { return shfl(value, thread_rank() + (thread_rank() + by < size() ? by : 0)); }
    BUILT_IN unsigned ballot(int vote) const { return __reduce_or_sync(lanes, unsigned(vote != 0) << thread_rank()); }
};
template <class Group, class Label> BUILT_IN coalesced_group labeled_partition(const Group &group, Label label) {
    return {__match_any_sync(group.mask(), label)};
}
template <class Group> BUILT_IN coalesced_group binary_partition(const Group &group, bool side) { return labeled_partition(group, side); }
BUILT_IN coalesced_group coalesced_threads() { return {__activemask()}; }

// Any of them. With no lanes, it is the block.
struct thread_group {
    coalesced_group part = {};
    thread_group(const thread_block &) {}
    template <class Group> thread_group(const Group &group) : part{group.mask()} {}
    unsigned size() const { return part.lanes ? part.size() : thread_block::size(); }
    unsigned num_threads() const { return size(); }
    unsigned thread_rank() const { return part.lanes ? part.thread_rank() : thread_block::thread_rank(); }
    BUILT_IN void sync() const { part.lanes ? part.sync() : __syncthreads(); }
};
BUILT_IN thread_group tiled_partition(const thread_block &, unsigned size) {
    if (size > 32) emulator::unsupported("a tile wider than a warp");
    return coalesced_group{~0u >> (32 - size) << emulator::lane() / size * size};
}

template <class Group> BUILT_IN void sync(const Group &group) { group.sync(); }
template <class Group, class Function, class... Values> BUILT_IN void invoke_one(const Group &group, Function &&function, Values &&...values) {
    if (!group.thread_rank()) function(values...);
}

}  // namespace cooperative_groups
