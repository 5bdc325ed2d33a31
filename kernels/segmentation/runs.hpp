// Label maps are mostly long runs of one value.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

namespace jaeda {

// Of values that take kBytes each: the first place after `start` whose value is another, or `size`.
template <size_t kBytes>
inline size_t end_of_run(const uint8_t* bytes, size_t start, size_t size) {
  size_t at = (start + 1) * kBytes;
  const size_t end = size * kBytes;
#if defined(__SSE2__)
  const auto repeats = [](const uint8_t* from) -> uint64_t {
    const auto load = [](const uint8_t* place) {
      return _mm_loadu_si128(reinterpret_cast<const __m128i*>(place));
    };
    return _mm_movemask_epi8(_mm_cmpeq_epi8(load(from), load(from - kBytes)));
  };
  for (; at + 64 <= end; at += 64) {
    const uint8_t* const from = bytes + at;
    const uint64_t same =
        repeats(from) | repeats(from + 16) << 16 | repeats(from + 32) << 32 | repeats(from + 48) << 48;
    if (~same) return (at + __builtin_ctzll(~same)) / kBytes;
  }
#endif
  while (at + 8 <= end && !std::memcmp(bytes + at, bytes + at - kBytes, 8)) at += 8;
  while (at < end && bytes[at] == bytes[at - kBytes]) ++at;
  return at / kBytes;
}

template <class T>
inline size_t end_of_run(const T* values, size_t start, size_t size) {
  if (start + 1 == size || values[start + 1] != values[start]) return start + 1;
  return end_of_run<sizeof(T)>(reinterpret_cast<const uint8_t*>(values), start, size);
}

}  // namespace jaeda
