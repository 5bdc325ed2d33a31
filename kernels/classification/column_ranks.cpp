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

template <size_t Columns, class Score, class Count>
JAEDA_INLINE void count_tile(const Score* scores, size_t rows, size_t width, const Score* limits,
                             Count* below, Count* up_to) {
  Count less[Columns] = {}, at_most[Columns] = {};
  for (size_t row = 0; row < rows; ++row) {
#pragma GCC unroll 1
    for (size_t lane = 0; lane < Columns; ++lane) {
      less[lane] += scores[row * width + lane] < limits[lane];
      at_most[lane] += scores[row * width + lane] <= limits[lane];
    }
  }
  for (size_t lane = 0; lane < Columns; ++lane) below[lane] += less[lane], up_to[lane] += at_most[lane];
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
      for (size_t row = 0; row < size; row += kRows) {
        const size_t rows = std::min(kRows, size - row);
        for (size_t column = 0; column < width;) {
          const bool whole = column + kColumns <= width;
          const Score* const tile = score + row * width + column;
          for (size_t layer = 0, at = column; layer < depths[column / kColumns]; ++layer, at += width) {
            if (whole)
              count_tile<kColumns>(tile, rows, width, limit + at, below + at, up_to + at);
            else
              count_tile<1>(tile, rows, width, limit + at, below + at, up_to + at);
          }
          column += whole ? kColumns : 1;
        }
      }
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
