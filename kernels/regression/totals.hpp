// Sums over the rows of one chunk, in float64, for each output.
#pragma once

#include <cmath>
#include <cstddef>

namespace jaeda::regression {

// Independent partial sums let the compiler use vectors without reordering a sum.
constexpr size_t kLanes = 16;

struct Unweighted {
  double operator[](size_t) const { return 1.0; }
};

inline double sum_of(const double (&lanes)[kLanes]) {
  double total = 0;
  for (const double lane : lanes) total += lane;
  return total;
}

// Adds term(row, cell, output) of every cell to totals[output].
template <class Term>
void add_up(size_t size, size_t width, double* totals, Term term) {
  size_t row = 0;
  if (width == 1) {
    double lanes[kLanes] = {};
    for (; row + kLanes <= size; row += kLanes)
      for (size_t lane = 0; lane < kLanes; ++lane) lanes[lane] += term(row + lane, row + lane, 0);
    totals[0] += sum_of(lanes);
  }
  for (; row < size; ++row)
    for (size_t output = 0; output < width; ++output)
      totals[output] += term(row, row * width + output, output);
}

// A NaN or an infinity in either input reaches the total, even under a weight of 0: that is the validation.
template <class T, class Weights>
void add_errors(const T* truth, const T* pred, Weights weights, size_t size, size_t width, double* squared,
                double* absolute) {
  const auto add = [=](size_t row, size_t cell, double& squares, double& sizes) {
    const double error = std::fabs(double{pred[cell]} - double{truth[cell]}), weighted = weights[row] * error;
    squares += weighted * error, sizes += weighted;
  };
  size_t row = 0;
  if (width == 1) {
    double squares[kLanes] = {}, sizes[kLanes] = {};
    for (; row + kLanes <= size; row += kLanes) {
#pragma GCC unroll 1  // Unrolled, the lanes would be vectorised across rows, with a shuffle for each.
      for (size_t lane = 0; lane < kLanes; ++lane) add(row + lane, row + lane, squares[lane], sizes[lane]);
    }
    squared[0] += sum_of(squares), absolute[0] += sum_of(sizes);
  }
  for (; row < size; ++row)
    for (size_t output = 0; output < width; ++output)
      add(row, row * width + output, squared[output], absolute[output]);
}

// The mean is kept as `origin + offset`, where the origin is one of the values. A constant truth then has
// a spread of exactly 0, and a large mean costs no digits.
template <class T, class Weights>
void find_spread(const T* truth, Weights weights, size_t size, size_t width, double* origin, double* offset,
                 double* spread) {
  size_t first = 0;
  while (first < size && weights[first] == 0) ++first;
  if (first == size) return;
  for (size_t output = 0; output < width; ++output) origin[output] = truth[first * width + output];
  double mass = 0;
  add_up(size, 1, &mass, [=](size_t row, size_t, size_t) { return weights[row]; });
  add_up(size, width, offset, [=](size_t row, size_t cell, size_t output) {
    return weights[row] * (truth[cell] - origin[output]);
  });
  for (size_t output = 0; output < width; ++output) offset[output] /= mass;
  add_up(size, width, spread, [=](size_t row, size_t cell, size_t output) {
    const double deviation = (truth[cell] - origin[output]) - offset[output];
    return weights[row] * deviation * deviation;
  });
}

}  // namespace jaeda::regression
