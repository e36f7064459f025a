// None of CUB is emulated. A function that uses it is skipped, and the rest of its file runs.
#pragma once

namespace cub {}
