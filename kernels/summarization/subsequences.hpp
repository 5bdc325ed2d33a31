// Longest common subsequences: plain, by sentence, and weighted.
#pragma once

#include <cmath>

#include "interrupt.hpp"
#include "ngrams.hpp"

namespace jaeda {

struct Summary {
  Tokens tokens;
  std::vector<size_t> starts;

  size_t sentences() const { return starts.size() - 1; }
  Tokens sentence(size_t index) const { return tokens.part(starts[index], starts[index + 1]); }

  size_t longest_sentence() const {
    size_t longest = 0;
    for (size_t index = 0; index < sentences(); ++index) longest = std::max(longest, sentence(index).size);
    return longest;
  }
};

// `highest` is the highest number of any token.
class Subsequences {
 public:
  size_t length(Tokens hypothesis, Tokens reference, size_t highest) {
    return sweep(hypothesis, reference, highest, [](size_t, size_t, uint64_t) {});
  }

  // The reference's tokens that are in an LCS with any sentence, each while the hypothesis has one left.
  size_t by_sentence(const Summary& hypothesis, const Summary& reference, size_t highest) {
    size_t hits = 0;
    unite(
        hypothesis, reference, highest, [&](Tokens ours, Tokens theirs) { mark(ours, theirs, highest); },
        [&](bool hit, bool) { hits += hit; });
    return hits;
  }

  // The same with weighted subsequences, as ROUGE-1.5.5 has it: runs count in the reference alone, and a
  // run whose last token is used up carries over to the next one of its sentence.
  JAEDA_RARE double weighted_by_sentence(const Summary& hypothesis, const Summary& reference, size_t highest,
                                         double weight) {
    prepare_powers(reference.tokens.size, weight);
    double total = 0;
    size_t run = 0;
    unite(
        hypothesis, reference, highest,
        [&](Tokens ours, Tokens theirs) { run = 0, mark_weighted(ours, theirs); },
        [&](bool hit, bool ends_run) {
          run += hit;
          if (hit && ends_run) total += powers_[std::exchange(run, 0)];
        });
    return total;
  }

  // Lin's WLCS, where k matches in a row are worth k to the weight.
  JAEDA_RARE double weighted(Tokens hypothesis, Tokens reference, double weight) {
    prepare_powers(reference.size, weight);
    return fill_weighted(hypothesis, reference, [](size_t, bool) {});
  }

 private:
  // Crochemore et al. (2001), 64 tokens of `packed` at a time, so that memory stays linear. A zero bit is
  // where the LCS grows. `note(block, i, bits)` gets the positions that match or where it grows.
  template <class Note>
  JAEDA_INLINE size_t sweep(Tokens packed, Tokens other, size_t highest, Note note) {
    uint64_t* const carries = room(carries_, other.size);
    std::fill_n(carries, other.size, 0);
    size_t length = 0;
    for (size_t block = 0; block * 64 < packed.size; ++block) {
      positions_.with(packed.part(block * 64, block * 64 + 64), highest, [&](const uint64_t* masks) {
        uint64_t level = UINT64_MAX;
        for (size_t i = 0; i < other.size; ++i) {
          const uint64_t equal = masks[other[i]], matched = level & equal;
          const uint64_t partial = level + carries[i], sum = partial + matched;
          carries[i] = uint64_t{partial < level} | uint64_t{sum < partial};
          level = sum | (level ^ matched);
          note(block, i, equal | ~level);
        }
        length += count_bits(~level);
      });
      interrupts_.after(other.size + 8);
    }
    return length;
  }

  template <class Mark, class Count>
  void unite(const Summary& hypothesis, const Summary& reference, size_t highest, Mark mark, Count count) {
    unused_.assign(highest + 1, 0);
    for (size_t i = 0; i < hypothesis.tokens.size; ++i) ++unused_[hypothesis.tokens[i]];
    for (size_t index = 0; index < reference.sentences(); ++index) {
      const Tokens sentence = reference.sentence(index);
      marked_.assign(sentence.size + 1, 0);
      for (size_t other = 0; other < hypothesis.sentences(); ++other)
        mark(hypothesis.sentence(other), sentence);
      for (size_t i = 0; i < sentence.size; ++i) {
        const bool hit = marked_[i] & (unused_[sentence[i]] > 0);
        unused_[sentence[i]] -= hit;
        count(hit, !marked_[i + 1]);
      }
    }
  }

  // Both reference tools walk back from the end, and on a tie give up a token of the reference.
  void mark(Tokens hypothesis, Tokens reference, size_t highest) {
    uint64_t* const stops = room(steps_, (reference.size + 63) / 64 * hypothesis.size);
    sweep(reference, hypothesis, highest, [&](size_t block, size_t column, uint64_t bits) {
      stops[block * hypothesis.size + column] = bits;
    });
    for (size_t row = reference.size, column = hypothesis.size; row && column--;) {
      size_t block = (row - 1) / 64;
      uint64_t bits = stops[block * hypothesis.size + column] & UINT64_MAX >> (63 - (row - 1) % 64);
      while (!bits && block) bits = stops[--block * hypothesis.size + column];
      if (!bits) return;
      const size_t stop = block * 64 + highest_bit(bits);
      const bool equal = reference[stop] == hypothesis[column];
      marked_[stop] |= equal;
      row = stop + !equal;
    }
  }

  void mark_weighted(Tokens hypothesis, Tokens reference) {
    const size_t words = hypothesis.size * reference.size / 64 + 1;
    uint64_t* const upward = room(steps_, words);
    std::fill_n(upward, words, 0);
    fill_weighted(hypothesis, reference,
                  [&](size_t cell, bool up) { upward[cell / 64] |= uint64_t{up} << cell % 64; });
    for (size_t row = reference.size, column = hypothesis.size; row && column;) {
      const size_t cell = (row - 1) * hypothesis.size + column - 1;
      if (reference[row - 1] == hypothesis[column - 1]) {
        marked_[--row] = 1, --column;
      } else {
        --(upward[cell / 64] >> cell % 64 & 1 ? row : column);
      }
    }
  }

  // The order of the additions decides ties, so it is ROUGE-1.5.5's.
  template <class Note>
  double fill_weighted(Tokens hypothesis, Tokens reference, Note note) {
    cells_.assign(hypothesis.size, Cell{});
    Cell left{};
    for (size_t row = 0; row < reference.size; ++row) {
      Cell diagonal = left = Cell{};
      for (size_t column = 0; column < hypothesis.size; ++column) {
        const Cell above = cells_[column];
        if (reference[row] == hypothesis[column]) {
          left = {diagonal.score + powers_[diagonal.run + 1] - powers_[diagonal.run], diagonal.run + 1};
        } else {
          note(row * hypothesis.size + column, above.score >= left.score);
          left = {std::max(above.score, left.score), 0};
        }
        cells_[column] = left, diagonal = above;
      }
      interrupts_.after(hypothesis.size + 8);
    }
    return left.score;
  }

  void prepare_powers(size_t longest, double weight) {
    if (weight != std::exchange(weight_, weight)) powers_.clear();
    while (powers_.size() <= longest)
      powers_.push_back(std::pow(static_cast<double>(powers_.size()), weight));
  }

  struct Cell {
    double score;
    size_t run;
  };

  Positions positions_;
  std::vector<uint64_t> carries_, steps_;
  std::vector<uint32_t> unused_;
  std::vector<uint8_t> marked_;
  std::vector<Cell> cells_;
  std::vector<double> powers_;
  double weight_ = 0;
  Interrupts interrupts_;
};

}  // namespace jaeda
