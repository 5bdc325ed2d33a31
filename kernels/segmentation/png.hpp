// Segment ids from the scanlines of an RGB PNG.
#pragma once

#include <cstdint>

#include "arrays.hpp"

namespace jaeda {

Out<int32_t> colour_ids(In<uint8_t, 2> scanlines);

}  // namespace jaeda
