#pragma once

using __mbarrier_t = uint64_t;
using __mbarrier_token_t = uint64_t;

BUILT_IN void __mbarrier_init(__mbarrier_t *barrier, unsigned expected) { emulator::set_up_arrivals(barrier, expected); }
BUILT_IN void __mbarrier_inval(__mbarrier_t *) {}
BUILT_IN uint64_t __mbarrier_arrive(__mbarrier_t *barrier) { return emulator::arrive(barrier, 1, false); }
BUILT_IN uint64_t __mbarrier_arrive_and_drop(__mbarrier_t *barrier) { return emulator::arrive(barrier, 1, true); }
BUILT_IN bool __mbarrier_test_wait(__mbarrier_t *barrier, uint64_t token) { return emulator::has_passed(barrier, token % 2, false); }
BUILT_IN bool __mbarrier_test_wait_parity(__mbarrier_t *barrier, bool parity) { return emulator::has_passed(barrier, parity, false); }
BUILT_IN bool __mbarrier_try_wait(__mbarrier_t *barrier, uint64_t token, unsigned) { return __mbarrier_test_wait(barrier, token); }
BUILT_IN bool __mbarrier_try_wait_parity(__mbarrier_t *barrier, bool parity, unsigned) { return __mbarrier_test_wait_parity(barrier, parity); }
