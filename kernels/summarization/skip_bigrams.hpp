// Clipped matches of ordered pairs of words, one first word at a time, so that memory stays linear.
#pragma once

#include "interrupt.hpp"
#include "ngrams.hpp"

namespace jaeda {

class SkipBigrams {
 public:
  // How many pairs are at most `reach` positions apart.
  static double count(size_t size, size_t reach) {
    const double longest = static_cast<double>(size ? std::min(reach, size - 1) : 0);
    return longest * static_cast<double>(size) - longest * (longest + 1) / 2;
  }

  JAEDA_RARE uint64_t matches(Tokens hypothesis, Tokens reference, size_t highest, size_t reach) {
    ours_.index(hypothesis, highest), theirs_.index(reference, highest);
    unclaimed_.assign(highest + 1, 0);
    uint64_t* const unclaimed = unclaimed_.data();
    uint64_t hits = 0;
    for (uint32_t first = 1; first <= highest; ++first) {
      if (theirs_.first[first] == reference.size) continue;
      size_t visits =
          ours_.after(first, reach, [&](uint32_t second, uint64_t times) { unclaimed[second] += times; });
      visits += theirs_.after(first, reach, [&](uint32_t second, uint64_t times) {
        const uint64_t claimed = std::min(times, unclaimed[second]);
        unclaimed[second] -= claimed, hits += claimed;
      });
      ours_.after(first, reach, [&](uint32_t second, uint64_t) { unclaimed[second] = 0; });
      interrupts_.after(visits);
    }
    return hits;
  }

 private:
  // Each number's first position, and each position's next one with the same number; else the size.
  struct Occurrences {
    Tokens tokens{};
    std::vector<size_t> first, next;

    void index(Tokens all, size_t highest) {
      tokens = all;
      first.assign(highest + 1, all.size), next.resize(all.size);
      for (size_t i = all.size; i--;) next[i] = std::exchange(first[all[i]], i);
    }

    // Visits each token within reach after `number`, with how many of its occurrences reach that far.
    // Returns the number of visits.
    template <class Visit>
    JAEDA_INLINE size_t after(uint32_t number, size_t reach, Visit visit) const {
      size_t entering = first[number], leaving = entering, visits = 0;
      uint64_t times = 0;
      for (size_t i = entering + 1; i < tokens.size;) {
        if (entering + 1 == i) ++times, entering = next[entering];
        if (leaving + reach + 1 == i) --times, leaving = next[leaving];
        const size_t stop = std::min({entering + 1, leaving + reach + 1, tokens.size});
        visits += times ? stop - i : 0;
        for (; times && i < stop; ++i) visit(tokens[i], times);
        i = stop;
      }
      return visits;
    }
  };

  Occurrences ours_, theirs_;
  std::vector<uint64_t> unclaimed_;
  Interrupts interrupts_;
};

}  // namespace jaeda
