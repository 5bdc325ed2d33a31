// Myers' bit vectors: 64 rows of a table of edit distances at a time.
#pragma once

#include <cstdint>

#include "dispatch.hpp"

namespace jaeda {

// In one column of the distance table, the 64 rows that are one more and one less than the row above.
struct Slopes {
  uint64_t rising = ~uint64_t{0}, falling = 0;

  // Moves a column on. `carry` is the step along the row above (1 up, 2 down), and becomes the last row's.
  JAEDA_INLINE void advance(uint64_t matches, uint64_t& carry) {
    const uint64_t free = matches | carry >> 1;
    const uint64_t level = (((free & rising) + rising) ^ rising) | free | falling;
    const uint64_t up = falling | ~(level | rising), down = level & rising;
    const uint64_t up_above = up << 1 | (carry & 1), down_above = down << 1 | carry >> 1;
    carry = up >> 63 | down >> 63 << 1;
    rising = down_above | ~(level | up_above);
    falling = level & up_above;
  }
};

}  // namespace jaeda
