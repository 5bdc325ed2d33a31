// Parts the scores of two classes, and compares the parts once each is sorted.
#include <algorithm>
#include <cstdint>
#include <functional>
#include <type_traits>

#include "dispatch.hpp"
#include "kernels.hpp"

namespace jaeda {
namespace {

template <class Score>
void split_scores(In<Score> scores, In<uint8_t> chosen, InOut<Score> into, size_t first, size_t second) {
  const size_t size = scores.shape(0), room = into.shape(0);
  require(chosen.shape(0) == size, "one mark per score");
  nb::gil_scoped_release released;
  const Score* const score = scores.data();
  const uint8_t* const mark = chosen.data();
  Score* const out = into.data();
  const size_t marked = vectorised([&] {
    size_t total = 0;
    for (size_t start = 0; start < size; start += 224) {
      uint8_t some = 0;
      for (size_t index = start; index < std::min(size, start + 224); ++index) some += mark[index] != 0;
      total += some;
    }
    return total;
  });
  require(first <= room && marked <= room - first && second <= room && size - marked <= room - second,
          "both parts must fit");
  // Writing each score to both parts needs no branch. It is safe while both still have a free slot.
  Score *yes = out + first, *no = out + second;
  const Score *const yes_end = yes + marked, *const no_end = no + (size - marked);
  size_t index = 0;
  while (const size_t safe = std::min(yes_end - yes, no_end - no)) {
    size_t taken = 0;
#pragma GCC unroll 4
    for (size_t step = 0; step < safe; ++step) {
      yes[taken] = no[step - taken] = score[index + step];
      taken += mark[index + step] != 0;
    }
    yes += taken, no += safe - taken, index += safe;
  }
  std::copy(score + index, score + size, yes < yes_end ? yes : no);
}

// A merge that moves a block at a time, and compares all the pairs of the two blocks in hand.
template <class Score>
uint64_t pairs_above(In<Score> these, In<Score> those) {
  static constexpr size_t block = 16;  // MSVC takes no plain local constant into a lambda.
  const size_t size = these.shape(0), other_size = those.shape(0);
  require(other_size == 0 || size <= UINT64_MAX / other_size, "fewer than 2^64 pairs");
  nb::gil_scoped_release released;
  const Score *high = these.data(), *low = those.data();
  const Score *const high_end = high + size, *const low_end = low + other_size;
  uint64_t pairs = 0;
  vectorised([&] {
    using Count = std::conditional_t<sizeof(Score) == 4, uint32_t, uint64_t>;
    while (const size_t steps = std::min<size_t>(std::min(high_end - high, low_end - low) / block, 1 << 20)) {
      Count lanes[block] = {};
      for (size_t step = 0; step < steps; ++step) {
#pragma GCC unroll 1
        for (size_t lane = 0; lane < block; ++lane) {
          Count above = 0;
#pragma GCC unroll 16
          for (size_t other = 0; other < block; ++other) above += high[lane] > low[other];
          lanes[lane] += above;
        }
        const size_t passed = block * (high[block - 1] > low[block - 1]);
        pairs += passed * (high_end - high - block);  // Every later score is above the block that is passed.
        low += passed, high += block - passed;
      }
      for (const Count lane : lanes) pairs += lane;
    }
  });
  if (high_end - high < low_end - low)
    for (; high < high_end; ++high) pairs += std::lower_bound(low, low_end, *high) - low;
  else
    for (; low < low_end; ++low) pairs += high_end - std::upper_bound(high, high_end, *low);
  return pairs;
}

template <class Score>
Out<int64_t> count_below(In<Score> scores, In<Score> limits, bool or_equal) {
  const size_t size = scores.shape(0);
  std::vector<int64_t> counts;
  {
    nb::gil_scoped_release released;
    counts.resize(limits.shape(0), static_cast<int64_t>(size));
    const Score *const score = scores.data(), *const limit = limits.data();
    const auto merge = [&](auto below) {
      size_t passed = 0, index = 0;
      while (passed < size && index < counts.size()) {
        const bool pass = below(score[passed], limit[index]);
        counts[index] = static_cast<int64_t>(passed += pass);
        index += !pass;
      }
    };
    if (or_equal)
      merge(std::less_equal<Score>());
    else
      merge(std::less<Score>());
  }
  return to_numpy(std::move(counts));
}

template <class Score>
void add_for(nb::module_& module) {
  const auto exact = nb::arg().noconvert();
  module.def("split_scores", &split_scores<Score>, exact, exact, exact, nb::arg(), nb::arg());
  module.def("pairs_above", &pairs_above<Score>, exact, exact);
  module.def("count_below", &count_below<Score>, exact, exact, nb::arg());
}

}  // namespace

void add_sorted_scores(nb::module_& module) {
  add_for<float>(module);
  add_for<double>(module);
}

}  // namespace jaeda
