// Matrices that are spread over a warp, for wmma and for PTX's mma.
#pragma once

namespace emulator {

// PTX's layout: tiles of 8 rows, down and then across, in which a lane has RUN neighbours of one row.
template <int ROWS, int RUN> struct Spread {
    static constexpr int row(int lane, int at) { return at / RUN % (ROWS / 8) * 8 + lane / 4; }
    static constexpr int column(int lane, int at) { return (at / RUN / (ROWS / 8) * 4 + lane % 4) * RUN + at % RUN; }
};

BUILT_IN const Exchange &whole_warp(uint64_t value, Purpose purpose) {
    const Exchange &all = exchange(~0u, value, purpose);
    if (all.lanes != ~0u) trap("runs a matrix instruction without all 32 lanes of its warp");
    return all;
}

// A lane's part of sums += a * b, where b is spread by its columns. Doubles hold every input exactly.
template <int M, int N, int K, int RUN> struct Product {
    double a[M * K / 32], b[N * K / 32], sums[M * N / 32];

    // Not instrumented, as it reads other lanes' stacks.
    __attribute__((noinline, no_sanitize("thread", "alignment"))) void add_terms(const uint64_t *lanes, int own) {
        for (int at = 0; at < M * N / 32; ++at) {
            int row = Spread<M, 2>::row(own, at), column = Spread<M, 2>::column(own, at);
            for (int k = 0; k < K; ++k) {
                int quad = k / RUN % 4, step = k / RUN / 4;
                sums[at] += ((Product *)lanes[row % 8 * 4 + quad])->a[(step * (M / 8) + row / 8) * RUN + k % RUN] *
                            ((Product *)lanes[column % 8 * 4 + quad])->b[(step * (N / 8) + column / 8) * RUN + k % RUN];
            }
        }
    }

    // It needs every lane's operands, so their loads come before whatever follows it.
    BUILT_IN void multiply() { add_terms(whole_warp(uint64_t(this), MATRIX).values, lane()), whole_warp(0, SYNC); }
};

BUILT_IN float as_tf32(float value) { return __uint_as_float(__float_as_uint(value) & ~0x1fffu); }

}  // namespace emulator
