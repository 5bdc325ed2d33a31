// Maps of segment ids as runs: rows of the flat index after a run's last pixel, and its id.
#pragma once

#include <cstdint>

#include "arrays.hpp"

namespace jaeda {

Out<int32_t> colour_runs(In<uint8_t, 2> scanlines);
Out<int64_t> count_runs(In<int32_t, 2> truth, In<int32_t, 2> pred);

}  // namespace jaeda
