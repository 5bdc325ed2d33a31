// BLEU's counts for each segment.
#pragma once

#include "ngrams.hpp"
#include "tokenizers.hpp"

namespace jaeda {

// `counts` has a column for each unit: the closest reference length, the n-grams by order, then the matches.
inline void count_bleu(nb::handle hypotheses, nb::handle references, In<int64_t> offsets, size_t start,
                       size_t stop, std::string_view tokenizer, In<uint8_t> roles, InOut<int32_t, 2> counts) {
  const size_t order = counts.shape(0) / 2, width = counts.shape(1);
  require(counts.shape(0) % 2 == 1 && order >= 1 && order <= NgramMatcher::kHighestOrder && stop <= width,
          "the counts have the wrong shape");
  const Tokenizer tokenize(tokenizer, roles);
  const Units units(hypotheses, references, offsets, start, stop);
  nb::gil_scoped_release released;
  vectorised([&] {
    Words words[2];
    Numbering numbering;
    NgramMatcher matcher;
    for (size_t unit = start; unit < stop; ++unit) {
      const size_t first = units.first_reference(unit), texts = units.first_reference(unit + 1) - first + 1;
      int64_t length = 0, closest = INT32_MAX;
      for (size_t index = 0; index < texts; ++index) {
        const Text& text = index ? units.reference(first + index - 1) : units.hypothesis(unit);
        Words& cut = words[index > 0];
        tokenize(text, cut);
        const int64_t size = static_cast<int64_t>(cut.size());
        if (index == 0) {
          const Tokens hypothesis = numbering.hypothesis(cut);
          matcher.reset(hypothesis, numbering.highest(), order);
          length = size;
          continue;
        }
        matcher.add(numbering.reference(cut));
        if (std::pair(std::abs(size - length), size) < std::pair(std::abs(closest - length), closest))
          closest = size;
      }
      int32_t* const column = counts.data() + unit;
      column[0] = static_cast<int32_t>(closest);
      for (size_t n = 1; n <= order; ++n) {
        column[n * width] = static_cast<int32_t>(std::max<int64_t>(length + 1 - static_cast<int64_t>(n), 0));
        column[(order + n) * width] = static_cast<int32_t>(matcher.matches(n));
      }
    }
  });
}

}  // namespace jaeda
