// TER's edits: Tercom's greedy search for shifts, with the limits and the ties that sacreBLEU gives it.
#pragma once

#include <tuple>

#include "beam.hpp"

namespace jaeda {

class ShiftSearch {
 public:
  struct Edits {
    int32_t shifts, substitutions, deletions, insertions;
  };

  Edits edits(Tokens hypothesis, Tokens reference, size_t highest) {
    words_.assign(hypothesis.numbers, hypothesis.numbers + hypothesis.size);
    size_ = static_cast<int32_t>(hypothesis.size), reference_ = reference, tried_ = 0;
    distance_.reset(reference, hypothesis.size, highest);
    next_.resize(reference.size), first_.resize(highest + 1);
    for (int32_t shifts = 0;; ++shifts) {
      distance_.keep(words_.data());
      Edits edits = align();
      edits.shifts = shifts;
      const Shift best = best_shift();
      if (tried_ >= kMostTried || best.gain == 0) return edits;
      apply(best, words_.data());
    }
  }

 private:
  static constexpr int32_t kLongestShift = 10, kFarthestShift = 50, kMostTried = 1000;

  // The words start:start + length go before the word `target`.
  struct Shift {
    int32_t gain, length, start, target;

    auto merit() const { return std::tuple(gain, length, -start, -target); }
  };

  // Walks back through the table. Pairing two words wins a tie, and then leaving out one of the hypothesis.
  Edits align() {
    Edits edits{};
    int32_t i = size_, j = static_cast<int32_t>(reference_.size), cost = distance_.at(i, j);
    wrong_.assign(i, true), missed_.assign(j, true), after_.resize(j);
    while (i || j) {
      const bool differ = i && j && words_[i - 1] != reference_[j - 1];
      if (i && j && distance_.at(i - 1, j - 1) + differ == cost) {
        after_[--j] = i--;
        wrong_[i] = missed_[j] = differ;
        edits.substitutions += differ, cost -= differ;
      } else if (--cost; i && distance_.at(i - 1, j) == cost) {
        --i, ++edits.insertions;
      } else {
        after_[--j] = i, ++edits.deletions;
      }
    }
    return edits;
  }

  // Tries each phrase that both sides have, and that has an error on both, at the places of its twin.
  Shift best_shift() {
    const int32_t width = static_cast<int32_t>(reference_.size);
    std::fill(first_.begin(), first_.end(), width);
    for (int32_t j = width; j--;) next_[j] = std::exchange(first_[reference_[j]], j);
    shifted_ = words_;
    Shift best{0, kLongestShift + 1, 0, 0};
    for (int32_t start = 0; start < size_; ++start) {
      interrupts_.after(kFarthestShift);
      int32_t& nearest = first_[words_[start]];
      while (nearest < std::min(start - kFarthestShift, width)) nearest = next_[nearest];
      for (int32_t twin = nearest; twin < std::min(start + kFarthestShift + 1, width); twin = next_[twin]) {
        const int32_t longest = std::min({kLongestShift, size_ - start, width - twin});
        bool wrong = false, missed = false;
        for (int32_t last = 0; last < longest && words_[start + last] == reference_[twin + last]; ++last) {
          wrong |= wrong_[start + last] != 0, missed |= missed_[twin + last] != 0;
          if (!wrong || !missed || (start < after_[twin] && after_[twin] <= start + last + 1)) continue;
          for (int32_t j = twin - 1, target = -1; j <= twin + last; ++j) {
            const int32_t place = j < 0 ? 0 : after_[j];
            if (place != std::exchange(target, place)) try_shift({0, last + 1, start, target}, best);
          }
          if (tried_ >= kMostTried) return best;
        }
      }
    }
    return best;
  }

  void try_shift(Shift shift, Shift& best) {
    ++tried_;
    const auto [first, last] = apply(shift, shifted_.data());
    shift.gain = distance_.gain(shifted_.data(), first, last, std::max(best.gain, 1));
    if (shift.merit() > best.merit()) best = shift;
    std::copy(words_.data() + first, words_.data() + last, shifted_.data() + first);
  }

  // Returns the span that changed. A target within the phrase counts from the phrase's end, as in Tercom.
  std::pair<int32_t, int32_t> apply(Shift shift, uint32_t* words) const {
    const int32_t stop = shift.start + shift.length;
    if (shift.target < shift.start) {
      std::rotate(words + shift.target, words + shift.start, words + stop);
      return {shift.target, stop};
    }
    const int32_t last = shift.target > stop ? shift.target : std::min(shift.target + shift.length, size_);
    std::rotate(words + shift.start, words + stop, words + last);
    return {shift.start, last};
  }

  BeamDistance distance_;
  Interrupts interrupts_;
  Tokens reference_{};
  int32_t size_ = 0, tried_ = 0;
  std::vector<uint32_t> words_, shifted_;
  std::vector<uint8_t> wrong_,
      missed_;                         // Which words of the hypothesis, and of the reference, have no equal.
  std::vector<int32_t> after_;         // For each reference word, the hypothesis's words up to it.
  std::vector<int32_t> first_, next_;  // Where the reference has each number, as linked lists.
};

// `counts` has a column for each reference: shifts, substitutions, deletions, insertions, and its length.
inline void count_ter(nb::handle hypotheses, nb::handle references, In<int64_t> offsets, size_t start,
                      size_t stop, InOut<int32_t, 2> counts) {
  const Units units(hypotheses, references, offsets, start, stop);
  const size_t width = counts.shape(1);
  require(counts.shape(0) == 5 && units.first_reference(stop) <= width, "the counts have the wrong shape");
  nb::gil_scoped_release released;
  vectorised([&] {
    Words words[2];
    Numbering numbering;
    ShiftSearch search;
    for (size_t unit = start; unit < stop; ++unit) {
      words[0].split(units.hypothesis(unit));
      const Tokens hypothesis = numbering.hypothesis(words[0]);
      for (size_t index = units.first_reference(unit); index < units.first_reference(unit + 1); ++index) {
        words[1].split(units.reference(index));
        const ShiftSearch::Edits edits =
            search.edits(hypothesis, numbering.reference(words[1]), numbering.highest());
        int32_t* out = counts.data() + index;
        for (const int32_t count : {edits.shifts, edits.substitutions, edits.deletions, edits.insertions})
          *out = count, out += width;
        *out = static_cast<int32_t>(words[1].size());
      }
    }
  });
}

}  // namespace jaeda
