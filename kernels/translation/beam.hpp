// The edit distance that TER uses: sacreBLEU's, which looks only at a beam around the table's diagonal.
#pragma once

#include <cmath>

#include "interrupt.hpp"
#include "ngrams.hpp"
#include "slopes.hpp"

namespace jaeda {

// Cell (i, j) is the distance from the first i words of a hypothesis to the first j of the reference.
//
// Leaving the beam costs edits, so a distance below that cost is the plain one, with the same scripts. For a
// reference of up to 64 words, bit vectors then stand in for the table.
class BeamDistance {
 public:
  static constexpr int32_t kFar = 1 << 30;

  // All hypotheses until the next reset have `size` words, numbered up to `highest`.
  void reset(Tokens reference, size_t size, size_t highest) {
    reference_ = reference, size_ = static_cast<int32_t>(size), width_ = static_cast<int32_t>(reference.size);
    const double ratio = size ? static_cast<double>(width_) / size_ : 1;
    const int32_t beam = kBeam < ratio / 2 ? static_cast<int32_t>(std::ceil(ratio / 2 + kBeam)) : kBeam;
    rows_.assign(1, Row{0, width_ + 1, 0});
    cost_of_leaving_ = kFar;
    for (int32_t i = 1; i <= size_; ++i) {
      const int32_t diagonal = static_cast<int32_t>(i * ratio);
      const Row row{std::max(diagonal - beam, 0),
                    i == size_ ? width_ + 1 : std::min(diagonal + beam, width_ + 1), rows_.back().end()};
      // The least cost through a cell falls towards the table's two corner diagonals, and is level between
      // them.
      const auto through = [&](int32_t j) { return std::abs(i - j) + std::abs(size_ - i - width_ + j); };
      if (row.low > 0) cost_of_leaving_ = std::min(cost_of_leaving_, through(std::min(row.low - 1, i)));
      if (row.high <= width_) cost_of_leaving_ = std::min(cost_of_leaving_, through(std::max(row.high, i)));
      rows_.push_back(row);
    }
    if (width_ > 64) return;
    matches_.assign(highest + 1, 0);
    for (int32_t j = 0; j < width_; ++j) matches_[reference[j]] |= uint64_t{1} << j;
  }

  // The distance of these words, whose table `at` and `gain` then use.
  int32_t keep(const uint32_t* words) {
    has_table_ = false, in_bits_ = false, kept_ = words;
    if (width_ <= 64) {
      Slopes* const slopes = room(slopes_, size_ + 1);
      slopes[0] = Slopes{};
      for (int32_t i = 0; i < size_; ++i) slopes[i + 1] = advanced(slopes[i], words[i]);
      in_bits_ = (distance_ = height(slopes[size_], size_, width_)) < cost_of_leaving_;
    }
    if (!in_bits_) fill_table(), distance_ = at(size_, width_);
    return distance_;
  }

  int32_t at(int32_t i, int32_t j) const {
    if (in_bits_) return height(slopes_[i], i, j);
    const Row& row = rows_[i];
    return j < row.low || j >= row.high ? kFar : table_[row.start + (j - row.low)];
  }

  // How much nearer these words are, which differ from the kept ones only within first:last.
  // A gain below `least`, which is above 0, may come back as any other such number.
  int32_t gain(const uint32_t* words, int32_t first, int32_t last, int32_t least) {
    if (width_ <= 64) {
      Slopes slopes = slopes_[first];
      for (int32_t i = first; i < size_; ++i) slopes = advanced(slopes, words[i]);
      const int32_t plain = height(slopes, size_, width_);
      if (plain < cost_of_leaving_ || distance_ - plain < least) return distance_ - plain;
    }
    if (!has_table_) fill_table();
    std::copy(&table_[rows_[first].start], table_.data() + rows_[first].end(),
              above_.data() + 1 + rows_[first].low);
    for (int32_t i = first + 1; i <= size_; ++i) {
      const int32_t* const cells = next_row(i, words[i - 1]);
      if (i < last) continue;
      // The same words follow, so the gain lies between the least and the most of this row.
      const int32_t* const kept = &table_[rows_[i].start];
      int32_t lowest = kFar, highest = -kFar;
      for (int32_t j = 0, count = rows_[i].high - rows_[i].low; j < count; ++j)
        lowest = std::min(lowest, kept[j] - cells[j]), highest = std::max(highest, kept[j] - cells[j]);
      if (lowest == highest || highest < least) return highest;
    }
    return distance_ - above_[1 + width_];
  }

 private:
  static constexpr int32_t kBeam = 25;

  // The columns low:high, kept from `start` on.
  struct Row {
    int32_t low, high;
    size_t start;

    size_t end() const { return start + static_cast<size_t>(high - low); }
  };

  JAEDA_INLINE Slopes advanced(Slopes slopes, uint32_t word) const {
    uint64_t carry = 1;
    return slopes.advance(matches_[word], carry), slopes;
  }

  static JAEDA_INLINE int32_t height(Slopes slopes, int32_t i, int32_t j) {
    const uint64_t before = j < 64 ? (uint64_t{1} << j) - 1 : UINT64_MAX;
    return i + static_cast<int32_t>(count_bits(slopes.rising & before) - count_bits(slopes.falling & before));
  }

  void fill_table() {
    int32_t* const table = room(table_, rows_.back().end());
    room(here_, width_ + 2), room(above_, width_ + 2);
    for (int32_t j = 0; j <= width_; ++j) table[j] = above_[1 + j] = j;
    for (int32_t i = 1; i <= size_; ++i)
      std::copy_n(next_row(i, kept_[i - 1]), rows_[i].high - rows_[i].low, table + rows_[i].start);
    has_table_ = true;
  }

  // Turns `above_`, which holds column j at j + 1, from row i - 1 into row i. Returns its first cell.
  const int32_t* next_row(int32_t i, uint32_t word) {
    const int32_t low = rows_[i].low, high = rows_[i].high;
    int32_t *const above = above_.data() + 1, *const here = here_.data() + 1;
    above[rows_[i - 1].low - 1] = kFar;
    for (int32_t j = rows_[i - 1].high; j < high; ++j) above[j] = kFar;
    if (low == 0) here[0] = above[0] + 1;
    const uint32_t* const reference = reference_.numbers;
    for (int32_t j = std::max(low, 1); j < high; ++j)
      here[j] = std::min(above[j - 1] + (reference[j - 1] != word), above[j] + 1);
    for (int32_t j = low, left = kFar; j < high; ++j) here[j] = left = std::min(here[j], left + 1);
    above_.swap(here_);
    interrupts_.after(static_cast<size_t>(high - low));
    return here + low;
  }

  Tokens reference_{};
  const uint32_t* kept_ = nullptr;
  int32_t size_ = 0, width_ = 0, cost_of_leaving_ = 0, distance_ = 0;
  bool in_bits_ = false, has_table_ = false;
  std::vector<Row> rows_;
  std::vector<uint64_t> matches_;
  std::vector<Slopes> slopes_;
  std::vector<int32_t> table_, above_, here_;
  Interrupts interrupts_;
};

}  // namespace jaeda
