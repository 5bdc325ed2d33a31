// A shortest edit script, by Myers' bit vectors, in memory that grows with the length alone.
//
// Of several shortest scripts it picks the one that jiwer reports. That fixes the order of preference when
// tracing back, and where a long pair is cut in two.
#pragma once

#include <cstdlib>

#include "interrupt.hpp"
#include "slopes.hpp"
#include "text.hpp"

namespace jaeda {

// Tokens are small numbers.
struct Tokens {
  const uint32_t* data;
  ptrdiff_t size;

  uint32_t operator[](ptrdiff_t index) const { return data[index]; }
  Tokens part(ptrdiff_t start, ptrdiff_t stop) const { return {data + start, stop - start}; }
};

// The diagonals, as column minus row, within which every script of at most `edits` edits stays.
struct Band {
  ptrdiff_t low, high;

  Band(ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t edits) {
    const ptrdiff_t excess = columns - rows, slack = (edits - std::abs(excess)) / 2 + 2;
    low = std::min<ptrdiff_t>(excess, 0) - slack, high = std::max<ptrdiff_t>(excess, 0) + slack;
  }

  // The 64 rows after `top` take the hypothesis tokens first(top):last(top).
  ptrdiff_t first(ptrdiff_t top) const { return std::max<ptrdiff_t>(top + low, 0); }
  ptrdiff_t last(ptrdiff_t top, ptrdiff_t columns) const { return std::min(top + 64 + high, columns); }
};

// `Script` is told of each run of equal tokens and of each step, from the last to the first.
class Levenshtein {
 public:
  // Every token is below `alphabet`.
  template <class Script>
  void align(Tokens reference, Tokens hypothesis, size_t alphabet, Script& script) {
    room(matches_, alphabet);
    align(reference, hypothesis, script, kUnknown);
  }

 private:
  static constexpr ptrdiff_t kUnknown = PTRDIFF_MAX / 4, kMostCellsToKeep = 1 << 22;

  template <class Script>
  void align(Tokens reference, Tokens hypothesis, Script& script, ptrdiff_t edits) {
    const ptrdiff_t shorter = std::min(reference.size, hypothesis.size);
    ptrdiff_t before = 0, after = 0;
    while (before < shorter && reference[before] == hypothesis[before]) ++before;
    while (before + after < shorter &&
           reference[reference.size - 1 - after] == hypothesis[hypothesis.size - 1 - after])
      ++after;
    reference = reference.part(before, reference.size - after);
    hypothesis = hypothesis.part(before, hypothesis.size - after);
    const ptrdiff_t bound = std::min(edits, std::max(reference.size, hypothesis.size));
    script.equal(after);
    if (reference.size <= 64) {
      align_short(reference, hypothesis, script);
    } else if (std::min(reference.size, 2 * bound + 1) * hypothesis.size < kMostCellsToKeep ||
               hypothesis.size < 10) {
      align_in_band(reference, hypothesis, script, bound);
    } else {
      const Cut cut = best_cut(reference, hypothesis, edits);
      const ptrdiff_t half = hypothesis.size / 2;
      align(reference.part(cut.row, reference.size), hypothesis.part(half, hypothesis.size), script,
            cut.after);
      align(reference.part(0, cut.row), hypothesis.part(0, half), script, cut.before);
    }
    script.equal(before);
  }

  template <class Script>
  JAEDA_INLINE void align_short(Tokens reference, Tokens hypothesis, Script& script) {
    Slopes* const table = room(table_, hypothesis.size + 1);
    const uint64_t* const matches = mark(reference);
    Slopes slopes;
    table[0] = slopes;
    for (ptrdiff_t column = 0; column < hypothesis.size; ++column) {
      uint64_t carry = 1;
      slopes.advance(matches[hypothesis[column]], carry);
      table[column + 1] = slopes;
    }
    unmark(reference);
    trace(reference, hypothesis, script, [&](ptrdiff_t, ptrdiff_t column) { return table + column; });
  }

  template <class Script>
  void align_in_band(Tokens reference, Tokens hypothesis, Script& script, ptrdiff_t edits) {
    const Band band(reference.size, hypothesis.size, edits);
    const ptrdiff_t width = std::min(band.high - band.low + 64, hypothesis.size) + 1;
    Slopes* const table = room(table_, (reference.size + 63) / 64 * width);
    const auto cell = [&](ptrdiff_t row, ptrdiff_t column) {
      return table + (row >> 6) * width + (column - band.first(row & ~63));
    };
    sweep(
        reference, hypothesis, band,
        [&](ptrdiff_t top, ptrdiff_t column, Slopes slopes) { *cell(top, column) = slopes; },
        [](ptrdiff_t, Slopes) {});
    trace(reference, hypothesis, script, cell);
  }

  // A deletion wins a tie, and then an insertion.
  template <class Script, class Cell>
  static JAEDA_INLINE void trace(Tokens reference, Tokens hypothesis, Script& script, Cell cell) {
    ptrdiff_t row = reference.size, column = hypothesis.size;
    while (row && column) {
      const Slopes* const here = cell(row - 1, column);
      const uint64_t bit = uint64_t{1} << ((row - 1) & 63);
      if (here[0].rising & bit) {
        script.deleted(1), --row;
      } else if (here[-1].falling & bit) {
        script.inserted(1), --column;
      } else {
        --row, --column;
        script.paired(reference[row] != hypothesis[column]);
      }
    }
    script.deleted(row), script.inserted(column);
  }

  struct Cut {
    ptrdiff_t row, before, after;
  };

  // The first row at which a shortest script crosses the middle column, and its edits on either side.
  Cut best_cut(Tokens reference, Tokens hypothesis, ptrdiff_t edits) {
    const ptrdiff_t rows = reference.size, half = hypothesis.size / 2;
    const std::vector<uint32_t> backwards = reversed(reference);
    const std::vector<uint32_t> last_half = reversed(hypothesis.part(half, hypothesis.size));
    const auto within = [&](ptrdiff_t most) {
      const Band band(rows, hypothesis.size, most);
      const auto before = last_column(reference, hypothesis.part(0, half), band);
      const auto after =
          last_column({backwards.data(), rows}, {last_half.data(), hypothesis.size - half}, band);
      Cut best{0, kUnknown, kUnknown};
      for (ptrdiff_t row = 0; row <= rows; ++row)
        if (before[row] + after[rows - row] < best.before + best.after)
          best = {row, before[row], after[rows - row]};
      return best;
    };
    if (edits != kUnknown) return within(edits);
    // The best script in a narrow band is cheap to find, and bounds the band of the true one.
    const ptrdiff_t narrow = std::abs(rows - hypothesis.size) + rows / 32;
    const Cut first = within(narrow);
    return first.before + first.after <= narrow ? first : within(first.before + first.after);
  }

  static std::vector<uint32_t> reversed(Tokens tokens) {
    return {std::make_reverse_iterator(tokens.data + tokens.size), std::make_reverse_iterator(tokens.data)};
  }

  // The distance from each start of the reference to the whole hypothesis. Off the band it is too high.
  std::vector<ptrdiff_t> last_column(Tokens reference, Tokens hypothesis, Band band) {
    std::vector<ptrdiff_t> distances(reference.size + 65, kUnknown);
    ptrdiff_t distance = 0, reached = 0;
    sweep(
        reference, hypothesis, band, [](ptrdiff_t, ptrdiff_t, Slopes) {},
        [&](ptrdiff_t top, Slopes slopes) {
          const ptrdiff_t last = band.last(top, hypothesis.size);
          distance += last - std::exchange(reached, last);
          if (last < hypothesis.size) {
            distance += ptrdiff_t{count_bits(slopes.rising)} - count_bits(slopes.falling);
            return;
          }
          distances[top] = distance;
          for (int bit = 0; bit < 64; ++bit) {
            distance += ptrdiff_t(slopes.rising >> bit & 1) - ptrdiff_t(slopes.falling >> bit & 1);
            distances[top + bit + 1] = distance;
          }
        });
    return distances;
  }

  // Fills the band, 64 rows at a time, so that only those rows need a table of matches.
  template <class EachColumn, class EachBlock>
  void sweep(Tokens reference, Tokens hypothesis, const Band band, EachColumn each_column,
             EachBlock each_block) {
    uint16_t* const carries = room(carries_, hypothesis.size);
    std::fill_n(carries, hypothesis.size, 1);
    for (ptrdiff_t top = 0; top < reference.size && band.first(top) <= hypothesis.size; top += 64) {
      const Tokens block = reference.part(top, std::min(top + 64, reference.size));
      const ptrdiff_t first = band.first(top), last = band.last(top, hypothesis.size);
      const uint64_t* const matches = mark(block);
      Slopes slopes;
      each_column(top, first, slopes);
      for (ptrdiff_t column = first; column < last; ++column) {
        uint64_t carry = carries[column];
        slopes.advance(matches[hypothesis[column]], carry);
        carries[column] = static_cast<uint16_t>(carry);
        each_column(top, column + 1, slopes);
      }
      unmark(block);
      each_block(top, slopes);
      interrupts_.after(static_cast<size_t>(last - first));
    }
  }

  JAEDA_INLINE const uint64_t* mark(Tokens block) {
    uint64_t* const matches = matches_.data();
    for (ptrdiff_t row = 0; row < block.size; ++row) matches[block[row]] |= uint64_t{1} << row;
    return matches;
  }

  JAEDA_INLINE void unmark(Tokens block) {
    uint64_t* const matches = matches_.data();
    for (ptrdiff_t row = 0; row < block.size; ++row) matches[block[row]] = 0;
  }

  std::vector<uint64_t> matches_;  // For each token, the rows that hold it; all 0 between blocks.
  std::vector<Slopes> table_;
  std::vector<uint16_t> carries_;
  Interrupts interrupts_;
};

}  // namespace jaeda
