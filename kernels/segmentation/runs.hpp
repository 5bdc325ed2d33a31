// Label maps are mostly long runs of one value.
#pragma once

#include <cstddef>
#include <cstring>

namespace jaeda {

// The first place after `start` whose value is another, or `size`.
template <class T>
inline size_t end_of_run(const T* values, size_t start, size_t size) {
  // A comparison of a constant size is compiled to a few wide loads.
  constexpr size_t kLong = 32 / sizeof(T), kShort = 8 / sizeof(T);
  size_t end = start + 1;
  while (end + kLong <= size && !std::memcmp(values + end - 1, values + end, 32)) end += kLong;
  while (end + kShort <= size && !std::memcmp(values + end - 1, values + end, 8)) end += kShort;
  while (end < size && values[end] == values[start]) ++end;
  return end;
}

}  // namespace jaeda
