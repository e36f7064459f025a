// libcu++ drops an atomic's scope on the host. Its callers have it as `_Sco`, so these pass it on.
#pragma once
#include_next <cuda/std/__atomic/functions/host.h>
#include <cuda/std/__atomic/scopes.h>

namespace emulator {
template <class Tag> struct InScope {
    BUILT_IN InScope() { library_scope = std::is_same_v<Tag, cuda::std::__thread_scope_block_tag> ? BLOCK : DEVICE; }
    BUILT_IN ~InScope() { library_scope = DEVICE; }
};
}  // namespace emulator

#define IN_SCOPE(call) (::emulator::InScope<_Sco>(), call)
#define __atomic_store_host(...) IN_SCOPE(__atomic_store_host(__VA_ARGS__))
#define __atomic_load_host(...) IN_SCOPE(__atomic_load_host(__VA_ARGS__))
#define __atomic_exchange_host(...) IN_SCOPE(__atomic_exchange_host(__VA_ARGS__))
#define __atomic_compare_exchange_strong_host(...) IN_SCOPE(__atomic_compare_exchange_strong_host(__VA_ARGS__))
#define __atomic_compare_exchange_weak_host(...) IN_SCOPE(__atomic_compare_exchange_weak_host(__VA_ARGS__))
#define __atomic_fetch_add_host(...) IN_SCOPE(__atomic_fetch_add_host(__VA_ARGS__))
#define __atomic_fetch_sub_host(...) IN_SCOPE(__atomic_fetch_sub_host(__VA_ARGS__))
#define __atomic_fetch_and_host(...) IN_SCOPE(__atomic_fetch_and_host(__VA_ARGS__))
#define __atomic_fetch_or_host(...) IN_SCOPE(__atomic_fetch_or_host(__VA_ARGS__))
#define __atomic_fetch_xor_host(...) IN_SCOPE(__atomic_fetch_xor_host(__VA_ARGS__))
#define __atomic_fetch_min_host(...) IN_SCOPE(__atomic_fetch_min_host(__VA_ARGS__))
#define __atomic_fetch_max_host(...) IN_SCOPE(__atomic_fetch_max_host(__VA_ARGS__))
