// The ranks of a few scores within each column of a wide matrix, without sorting or transposing it.
#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "dispatch.hpp"
#include "kernels.hpp"

namespace jaeda {
namespace {

// A tile of scores stays in the first cache while every layer of limits passes over it.
constexpr size_t kRows = 16, kColumns = 16;

template <size_t Rows, size_t Columns, class Score, class Count>
JAEDA_INLINE void count_tile(const Score* __restrict scores, size_t width, const Score* __restrict limits,
                             Count* __restrict below, Count* __restrict up_to) {
#pragma GCC unroll 1
  for (size_t lane = 0; lane < Columns; ++lane) {
    Count less = 0, at_most = 0;
#pragma GCC unroll 16
    for (size_t row = 0; row < Rows; ++row) {
      less += scores[row * width + lane] < limits[lane];
      at_most += scores[row * width + lane] <= limits[lane];
    }
    below[lane] += less, up_to[lane] += at_most;
  }
}

template <size_t Rows, class Score, class Count>
JAEDA_INLINE void count_rows(const Score* scores, size_t width, const size_t* depths, const Score* limits,
                             Count* below, Count* up_to) {
  for (size_t column = 0; column < width;) {
    const bool whole = column + kColumns <= width;
    for (size_t layer = 0, at = column; layer < depths[column / kColumns]; ++layer, at += width) {
      if (whole)
        count_tile<Rows, kColumns>(scores + column, width, limits + at, below + at, up_to + at);
      else
        count_tile<Rows, 1>(scores + column, width, limits + at, below + at, up_to + at);
    }
    column += whole ? kColumns : 1;
  }
}

template <class Score>
auto rank_in_columns(In<Score, 2> scores, In<Score, 2> limits) {
  using Count = std::conditional_t<sizeof(Score) == 4, int32_t, int64_t>;
  const size_t size = scores.shape(0), width = scores.shape(1), layers = limits.shape(0);
  require(limits.shape(1) == width && size < 1 << 24, "one width, and fewer than 2^24 rows");
  std::vector<Count> counts(2 * layers * width);
  {
    nb::gil_scoped_release released;
    const Score *const score = scores.data(), *const limit = limits.data();
    Count *const below = counts.data(), *const up_to = below + layers * width;
    std::vector<size_t> depths(width / kColumns + 1);
    for (size_t layer = 0; layer < layers; ++layer)
      for (size_t column = 0; column < width; ++column)
        if (const Score value = limit[layer * width + column]; value == value)
          depths[column / kColumns] = layer + 1;
    vectorised([&] {
      size_t row = 0;
      for (; row + kRows <= size; row += kRows)
        count_rows<kRows>(score + row * width, width, depths.data(), limit, below, up_to);
      for (; row < size; ++row) count_rows<1>(score + row * width, width, depths.data(), limit, below, up_to);
    });
  }
  return to_numpy(std::move(counts), {2, layers, width});
}

}  // namespace

void add_column_ranks(nb::module_& module) {
  const auto exact = nb::arg().noconvert();
  module.def("rank_in_columns", &rank_in_columns<float>, exact, exact);
  module.def("rank_in_columns", &rank_in_columns<double>, exact, exact);
}

}  // namespace jaeda
