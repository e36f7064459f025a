// The special registers that CUB reads, which libcu++ leaves out for a host compiler.
#pragma once
#include <cuda/std/detail/__config>

namespace cuda::ptx {

inline unsigned get_sreg_laneid() { return emulator::lane(); }
inline unsigned get_sreg_lanemask_eq() { return 1u << emulator::lane(); }
inline unsigned get_sreg_lanemask_lt() { return get_sreg_lanemask_eq() - 1; }
inline unsigned get_sreg_lanemask_le() { return 2 * get_sreg_lanemask_eq() - 1; }
inline unsigned get_sreg_lanemask_gt() { return ~get_sreg_lanemask_le(); }
inline unsigned get_sreg_lanemask_ge() { return ~get_sreg_lanemask_lt(); }

}  // namespace cuda::ptx
