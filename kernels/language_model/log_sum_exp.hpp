// log Σ exp over one row of logits, reading memory once, in blocks that stay in the first cache.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "dispatch.hpp"

namespace jaeda {

struct Float16 {
  uint16_t bits;
};

struct BFloat16 {
  uint16_t bits;
};

template <class To, class From>
JAEDA_INLINE To same_bits(From from) {
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

JAEDA_INLINE double widened(double value) { return value; }
JAEDA_INLINE float widened(float value) { return value; }
JAEDA_INLINE float widened(BFloat16 value) { return same_bits<float>(uint32_t{value.bits} << 16); }

// Without branches, so that it vectorises on processors that have no instruction for it.
JAEDA_INLINE float widened(Float16 value) {
  const uint32_t exponent = value.bits & 0x7c00u;
  const uint32_t subnormal = 0u - (exponent == 0), infinite = 0u - (exponent == 0x7c00u);
  const uint32_t rebiased = ((value.bits & 0x7fffu) << 13) + (112u << 23) + (subnormal & 1u << 23);
  const float size =
      same_bits<float>(rebiased | (infinite & 0x7f800000u)) - same_bits<float>(subnormal & 113u << 23);
  return same_bits<float>(same_bits<uint32_t>(size) | (value.bits & 0x8000u) << 16);
}

// exp(x) = 2ⁿ · exp(r), where n = round(x ÷ ln 2). Adding `rounder` leaves n's biased form in the low bits.
template <class Real>
struct Exp;

template <>
struct Exp<float> {
  using Bits = uint32_t;
  static constexpr int fraction_bits = 23;
  static constexpr float rounder = 0x1.8p23f + 127, ln2_high = 0.693359375f, ln2_low = -2.12194440e-4f;

  static JAEDA_INLINE float near_zero(float r) {
    const float square = r * r;
    const float high = (1.f / 24 + 1.f / 120 * r) + 1.f / 720 * square;
    return 1 + (r + square * ((1.f / 2 + 1.f / 6 * r) + square * high));
  }
};

template <>
struct Exp<double> {
  using Bits = uint64_t;
  static constexpr int fraction_bits = 52;
  static constexpr double rounder = 0x1.8p52 + 1023, ln2_high = 0x1.62e42feep-1,
                          ln2_low = 0x1.a39ef35793c76p-33;

  static JAEDA_INLINE double near_zero(double r) {
    const double square = r * r;
    double sum = (1. / 3628800 + 1. / 39916800 * r) + 1. / 479001600 * square;
    sum = (1. / 40320 + 1. / 362880 * r) + square * sum;
    sum = (1. / 720 + 1. / 5040 * r) + square * sum;
    sum = (1. / 24 + 1. / 120 * r) + square * sum;
    return 1 + (r + square * ((1. / 2 + 1. / 6 * r) + square * sum));
  }
};

constexpr size_t kBlock = 1024;
constexpr size_t kStride = 128;  // Values between two requests for the memory ahead.

template <class Real>
JAEDA_INLINE Real largest(const Real* values, size_t size, Real start) {
  constexpr size_t kLanes = 32;
  Real lanes[kLanes];
  for (Real& lane : lanes) lane = start;
  for (size_t at = 0; at < size; at += kLanes)
    for (size_t lane = 0; lane < kLanes; ++lane)
      lanes[lane] = lanes[lane] > values[at + lane] ? lanes[lane] : values[at + lane];
  for (size_t width = kLanes / 2; width; width /= 2)
    for (size_t lane = 0; lane < width; ++lane)
      lanes[lane] = lanes[lane] > lanes[lane + width] ? lanes[lane] : lanes[lane + width];
  return lanes[0];
}

// Adds exp(value − top) of kStride values to the lanes. Short loops keep more of them in flight.
template <class Real>
JAEDA_INLINE void add_exponentials(const Real* values, Real top, Real floor, double (&lanes)[kStride / 4]) {
  using E = Exp<Real>;
  Real rest[kStride], power[kStride];
  for (size_t i = 0; i < kStride; ++i) {
    const Real gap = values[i] - top;
    const Real x = floor > gap ? floor : gap;  // Keeps NaN.
    const Real shifted = x * Real(1.4426950408889634) + E::rounder, n = shifted - E::rounder;
    rest[i] = (x - n * E::ln2_high) - n * E::ln2_low;
    power[i] = same_bits<Real>(same_bits<typename E::Bits>(shifted) << E::fraction_bits);
  }
  for (size_t i = 0; i < kStride; ++i) rest[i] = E::near_zero(rest[i]) * power[i];
  constexpr size_t kQuarter = kStride / 4;
  for (size_t i = 0; i < kQuarter; ++i)
    lanes[i] += (rest[i] + rest[i + kQuarter]) + (rest[i + 2 * kQuarter] + rest[i + 3 * kQuarter]);
}

JAEDA_INLINE void prefetch([[maybe_unused]] uintptr_t address, [[maybe_unused]] size_t bytes) {
#if defined(__GNUC__)
  for (size_t at = 0; at < bytes; at += 64) __builtin_prefetch(reinterpret_cast<const void*>(address + at));
#endif
}

// −log softmax(row)[target]. NaN if the row has NaN or +∞, or nothing above −∞.
// `floor` is a gap whose exponential is too small to count, and too large to be subnormal.
template <class Stored>
JAEDA_INLINE double target_loss(const Stored* row, size_t size, ptrdiff_t step, size_t target, float floor) {
  using Real = decltype(widened(Stored{}));
  constexpr Real kInfinity = std::numeric_limits<Real>::infinity();
  Real top = std::numeric_limits<Real>::lowest(), buffer[kBlock];
  bool possible = false;
  double lanes[kStride / 4] = {};
  for (size_t start = 0; start < size; start += kBlock) {
    const size_t count = std::min(kBlock, size - start), padded = (count + kStride - 1) / kStride * kStride;
    const Stored* const stored = row + static_cast<ptrdiff_t>(start) * step;
    const Real* values = buffer;
    if (std::is_same_v<Stored, Real> && step == 1 && count == padded) {
      values = reinterpret_cast<const Real*>(stored);
    } else {
      if (step == 1)
        for (size_t i = 0; i < count; ++i) buffer[i] = widened(stored[i]);
      else
        for (size_t i = 0; i < count; ++i) buffer[i] = widened(stored[static_cast<ptrdiff_t>(i) * step]);
      std::fill(buffer + count, buffer + padded, -kInfinity);
    }
    const Real block_top = largest(values, padded, -kInfinity);
    possible |= block_top != -kInfinity;
    if (block_top > top) {
      const double shrink = std::exp(double{top} - block_top);
      for (double& lane : lanes) lane *= shrink;
      top = block_top;
    }
    for (size_t at = 0; at < padded; at += kStride) {
      prefetch(reinterpret_cast<uintptr_t>(stored + at) + kBlock * sizeof(Stored), kStride * sizeof(Stored));
      add_exponentials<Real>(values + at, top, floor, lanes);
    }
  }
  if (!possible) return std::numeric_limits<double>::quiet_NaN();
  double sum = 0;
  for (const double lane : lanes) sum += lane;
  return (double{top} - widened(row[static_cast<ptrdiff_t>(target) * step])) + std::log(sum);
}

}  // namespace jaeda
