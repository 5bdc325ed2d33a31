// Decimal text to numbers: correctly rounded, the same in every locale, and free of nanobind.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "dispatch.hpp"

#if defined(_MSC_VER)
#include <intrin.h>
#endif

namespace jaeda {

// The position of the lowest set bit. `bits` is not 0.
JAEDA_INLINE int lowest_bit(uint64_t bits) {
#if defined(_MSC_VER)
  unsigned long position;
  _BitScanForward64(&position, bits);
  return static_cast<int>(position);
#else
  return __builtin_ctzll(bits);
#endif
}

// Eight bytes, the first in the lowest place.
JAEDA_INLINE uint64_t eight_bytes(const char* at) {
  uint64_t word;
  std::memcpy(&word, at, 8);
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
  word = __builtin_bswap64(word);
#endif
  return word;
}

JAEDA_INLINE bool is_digit(char c) { return static_cast<unsigned char>(c - '0') < 10; }

namespace decimal {

template <class T, size_t Count>
constexpr std::array<T, Count> powers(T base) {
  std::array<T, Count> table{1};
  for (size_t i = 1; i < Count; ++i) table[i] = table[i - 1] * base;
  return table;
}

inline constexpr auto kExactTens = powers<double, 23>(10);
inline constexpr auto kTens = powers<uint64_t, 9>(10);
inline constexpr auto kFives = powers<uint64_t, 28>(5);
inline constexpr uint64_t kEachByte = 0x0101010101010101ULL;

// Eight characters in which a digit has become its value.
JAEDA_INLINE uint64_t values_at(const char* at) { return eight_bytes(at) ^ (kEachByte * '0'); }

// Sets the top bit of each byte that is no digit.
JAEDA_INLINE uint64_t non_digits(uint64_t values) {
  return (((values & kEachByte * 0x7f) + kEachByte * 0x76) | values) & kEachByte * 0x80;
}

JAEDA_INLINE uint64_t joined(uint64_t values) {
  values = (values * (1 + (10 << 8)) >> 8) & 0x00ff00ff00ff00ffULL;
  values = (values * (1 + (100 << 16)) >> 16) & 0x0000ffff0000ffffULL;
  return values * (1 + (10000ULL << 32)) >> 32;
}

// Appends a run of digits to `value`, which wraps after 19 of them.
JAEDA_INLINE const char* append_digits(const char* at, const char* end, uint64_t& value) {
  for (; end - at >= 8; at += 8) {
    const uint64_t values = values_at(at), stops = non_digits(values);
    if (stops) {
      const int count = lowest_bit(stops) / 8;
      value = value * kTens[count] + joined(values << (56 - 8 * count) << 8);
      return at + count;
    }
    value = value * kTens[8] + joined(values);
  }
  for (; at < end && is_digit(*at); ++at) value = value * 10 + static_cast<uint64_t>(*at - '0');
  return at;
}

// strtod on the digits without their point, which is the only part that a locale changes.
inline double by_library(const char* at, const char* end, int64_t exponent) {
  constexpr int kDeciding = 780;  // No midpoint between two doubles has more digits.
  char text[kDeciding + 32];
  int size = 0;
  for (; at < end; ++at) {
    if (*at == '.' || (*at == '0' && size == 0)) continue;
    if (size < kDeciding) {
      text[size++] = *at;
    } else {
      ++exponent;
      if (*at != '0') text[size - 1] = '1';
    }
  }
  if (size == 0) return 0;
  std::snprintf(text + size, 32, "e%d", static_cast<int>(std::clamp<int64_t>(exponent, -9999, 9999)));
  return std::strtod(text, nullptr);
}

// digits × 10^exponent, if one exact operation gives it.
inline bool by_arithmetic(uint64_t digits, int64_t exponent, double& value) {
  if (digits <= uint64_t{1} << 53 && exponent >= -22 && exponent <= 22) {
    const double whole = static_cast<double>(static_cast<int64_t>(digits));
    value = exponent < 0 ? whole / kExactTens[-exponent] : whole * kExactTens[exponent];
    return true;
  }
#if defined(__SIZEOF_INT128__)
  // Doubles printed in full. The quotient has 62 or 63 bits, and its last one records a remainder.
  if (digits != 0 && exponent <= 0 && exponent >= -27) {
    const uint64_t divisor = kFives[-exponent];
    const int shift = std::max(0, 62 + __builtin_clzll(digits) - __builtin_clzll(divisor));
    const __uint128_t dividend = static_cast<__uint128_t>(digits) << shift;
    const uint64_t quotient = static_cast<uint64_t>(dividend / divisor);
    const bool inexact = static_cast<uint64_t>(dividend) != quotient * divisor;
    const uint64_t scale_bits = static_cast<uint64_t>(1023 + exponent - shift) << 52;
    double scale;
    std::memcpy(&scale, &scale_bits, 8);
    value = static_cast<double>(quotient | inexact) * scale;
    return true;
  }
#endif
  return false;
}

// Most numbers are like 258.15, and fit in one word. Gives nullptr for any other.
JAEDA_INLINE const char* parse_short(const char* at, const char* end, double& value) {
  if (end - at < 8) return nullptr;
  const uint64_t values = values_at(at), stops = non_digits(values), later = stops & (stops - 1);
  if (!later) return nullptr;
  const size_t point = static_cast<unsigned>(lowest_bit(stops)) / 8;
  const size_t size = static_cast<unsigned>(lowest_bit(later)) / 8;
  if (at[point] != '.' || size == 1 || (at[size] | 0x20) == 'e') return nullptr;
  const uint64_t through_point = stops ^ (stops - 1);
  const uint64_t closed = (values << 8 & through_point) | (values & ~through_point);
  const auto digits = static_cast<int64_t>(joined(closed << (64 - 8 * size)));
  value = static_cast<double>(digits) / kExactTens[size - point - 1];
  return at + size;
}

inline const char* parse_any(const char* at, const char* end, double& value) {
  const bool negative = at < end && *at == '-';
  if (at < end && (*at == '-' || *at == '+')) ++at;
  const char* const first = at;
  uint64_t digits = 0;
  at = append_digits(at, end, digits);
  int64_t count = at - first, exponent = 0;
  if (at < end && *at == '.') {
    const char* const fraction = at + 1;
    at = append_digits(fraction, end, digits);
    exponent = fraction - at;
    count -= exponent;
  }
  if (count == 0) return nullptr;
  const char* const last = at;
  if (at < end && (*at | 0x20) == 'e') {
    const char* next = at + 1;
    const bool down = next < end && *next == '-';
    if (next < end && (*next == '-' || *next == '+')) ++next;
    int64_t power = 0;
    for (; next < end && is_digit(*next); at = ++next)
      power = std::min<int64_t>(power * 10 + (*next - '0'), int64_t{1} << 56);
    exponent += down ? -power : power;
  }
  for (const char* zero = first; count > 19 && (*zero == '0' || *zero == '.'); ++zero) count -= *zero == '0';
  if (count > 19 || !by_arithmetic(digits, exponent, value)) value = by_library(first, last, exponent);
  if (negative) value = -value;
  return at;
}

}  // namespace decimal

// Reads the longest number at the start of [at, end): a sign, digits with an optional point (".5" and "5."
// count), and an exponent. Returns its end, or nullptr if there is none. Never reads at or past `end`.
// Too large a number gives infinity; "nan" and "inf" are not numbers.
JAEDA_INLINE const char* parse_number(const char* at, const char* end, double& value) {
  const char* const stop = decimal::parse_short(at, end, value);
  return stop ? stop : decimal::parse_any(at, end, value);
}

// Reads a sign and 1 to 18 digits. Returns their end, or nullptr if there are none or more.
JAEDA_INLINE const char* parse_integer(const char* at, const char* end, int64_t& value) {
  const bool negative = at < end && *at == '-';
  if (at < end && (*at == '-' || *at == '+')) ++at;
  uint64_t digits = 0;
  const char* const last = decimal::append_digits(at, end, digits);
  if (last == at || last - at > 18) return nullptr;
  value = negative ? -static_cast<int64_t>(digits) : static_cast<int64_t>(digits);
  return last;
}

}  // namespace jaeda
