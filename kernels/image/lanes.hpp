// Four doubles that are added, multiplied and divided together.
#pragma once

#include <cstddef>

#include "dispatch.hpp"

namespace jaeda {

constexpr size_t kLanes = 4;

#if defined(__GNUC__)
// Lanes never cross a call that is not inlined, so their calling convention does not matter.
#pragma GCC diagnostic ignored "-Wpsabi"
typedef double Lanes __attribute__((vector_size(32), aligned(8), may_alias));
#define JAEDA_UNROLL _Pragma("GCC unroll 8")
#else
struct Lanes {
  double values[kLanes];
  double operator[](size_t lane) const { return values[lane]; }
};
#define JAEDA_LANEWISE(op)                                           \
  JAEDA_INLINE Lanes operator op(const Lanes& a, const Lanes& b) {   \
    return {a[0] op b[0], a[1] op b[1], a[2] op b[2], a[3] op b[3]}; \
  }
JAEDA_LANEWISE(+)
JAEDA_LANEWISE(-)
JAEDA_LANEWISE(*)
JAEDA_LANEWISE(/)
#define JAEDA_UNROLL
#endif

JAEDA_INLINE const Lanes& lanes_at(const double* values) { return *reinterpret_cast<const Lanes*>(values); }
JAEDA_INLINE Lanes& lanes_at(double* values) { return *reinterpret_cast<Lanes*>(values); }

}  // namespace jaeda
