// Lists stored end to end: list i owns the records from offsets[i] up to offsets[i + 1].
#pragma once

#include <algorithm>
#include <cstdint>

#include "arrays.hpp"

namespace jaeda {

struct Offsets {
  const int64_t* at;
  size_t lists;
  int64_t longest = 0;

  // The offsets may be a slice, and so need not start at 0.
  Offsets(const In<int64_t>& offsets, size_t records) : at(offsets.data()), lists(offsets.shape(0) - 1) {
    require(offsets.shape(0) > 0, "the offsets need their closing entry");
    int64_t shortest = 0, lowest = at[0];
    for (size_t list = 0; list < lists; ++list) lowest = std::min(lowest, at[list + 1]);
    require(lowest >= 0 && static_cast<size_t>(at[lists]) <= records, "an offset is out of range");
    for (size_t list = 0; list < lists; ++list) {
      shortest = std::min(shortest, at[list + 1] - at[list]);
      longest = std::max(longest, at[list + 1] - at[list]);
    }
    require(shortest == 0, "the offsets must ascend");
  }

  int64_t operator[](size_t list) const { return at[list]; }
  int64_t first() const { return at[0]; }
  int64_t records() const { return at[lists] - at[0]; }
};

}  // namespace jaeda
