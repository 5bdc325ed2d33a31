// Ranks the rows of a users × items matrix of scores, without sorting them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <tuple>
#include <vector>

#include "arrays.hpp"
#include "dispatch.hpp"
#include "interrupt.hpp"

namespace jaeda {

// Some columns for each row: the list of each row or -1, the lists' offsets, and their columns or -1.
using RowLists = std::tuple<In<int32_t>, In<int64_t>, In<int32_t>>;

class ColumnsOfRows {
 public:
  ColumnsOfRows(const RowLists& lists, size_t rows, size_t width)
      : list_of_(std::get<0>(lists).data()),
        offsets_(std::get<1>(lists).data()),
        columns_(std::get<2>(lists).data()) {
    require(std::get<0>(lists).shape(0) == rows, "one list per row");
    const int64_t count = std::get<1>(lists).shape(0) - 1, records = std::get<2>(lists).shape(0);
    for (size_t row = 0; row < rows; ++row) {
      require(list_of_[row] < count, "a list is out of range");
      require(0 <= start(row) && start(row) <= stop(row) && stop(row) <= records,
              "an offset is out of range");
      each(row, [&](int64_t, size_t column) { require(column < width, "a column is out of range"); });
    }
  }

  int64_t size(size_t row) const { return stop(row) - start(row); }

  template <class Visit>
  void each(size_t row, Visit visit) const {
    for (int64_t record = start(row); record < stop(row); ++record)
      if (columns_[record] >= 0) visit(record, columns_[record]);
  }

 private:
  int64_t start(size_t row) const { return list_of_[row] < 0 ? 0 : offsets_[list_of_[row]]; }
  int64_t stop(size_t row) const { return list_of_[row] < 0 ? 0 : offsets_[list_of_[row] + size_t{1}]; }

  const int32_t* list_of_;
  const int64_t* offsets_;
  const int32_t* columns_;
};

// One row's items, by falling score and then by rising `tie_order`. A score of -infinity hides its item.
template <class T>
class ScoreRow {
 public:
  static constexpr T kHidden = -std::numeric_limits<T>::infinity();

  ScoreRow(const int32_t* tie_order, int32_t width) : tie_order_(tie_order), width_(width), scores_(width) {}

  // False if there is a NaN.
  bool load(const T* given) {
    T* const scores = scores_.data();
    int32_t numbers = 0, shown = 0;
    for (int32_t i = 0, width = width_; i < width; ++i) {
      numbers += given[i] == given[i];
      shown += given[i] > kHidden;
      scores[i] = given[i];
    }
    shown_ = shown;
    return numbers == width_;
  }

  void hide(int32_t column) {
    shown_ -= scores_[column] > kHidden;
    scores_[column] = kHidden;
  }

  int32_t shown() const { return shown_; }

  int32_t rank(int32_t column) const {
    const T *const scores = scores_.data(), own = scores[column];
    if (own == kHidden) return 0;
    int32_t higher = 0, equal = 0;
    for (int32_t i = 0; i < width_; ++i) {
      higher += scores[i] > own;
      equal += scores[i] == own;
    }
    if (equal > 1)
      for (int32_t i = 0, place = tie_order_[column]; i < width_; ++i)
        higher += (scores[i] == own) & (tie_order_[i] < place);
    return higher + 1;
  }

  // The best columns in order. Candidates pile up until a cut to the best raises the bar for the rest.
  JAEDA_RARE const std::vector<int32_t>& best(size_t depth) {
    const auto before = [&](int32_t a, int32_t b) {
      return scores_[a] > scores_[b] || (scores_[a] == scores_[b] && tie_order_[a] < tie_order_[b]);
    };
    const auto cut = [&] {
      std::nth_element(best_.begin(), best_.begin() + (depth - 1), best_.end(), before);
      best_.resize(depth);
      return scores_[best_.back()];
    };
    best_.clear();
    if (depth == 0) return best_;
    T bar = std::numeric_limits<T>::lowest();
    for (int32_t column = 0; column < width_; ++column) {
      if (scores_[column] < bar) continue;
      best_.push_back(column);
      if (best_.size() == 2 * depth) bar = cut();
    }
    if (best_.size() > depth) cut();
    std::sort(best_.begin(), best_.end(), before);
    return best_;
  }

 private:
  const int32_t* tie_order_;
  int32_t width_, shown_ = 0;
  std::vector<T> scores_;
  std::vector<int32_t> best_;
};

// A pass over the row for each judged item beats sorting the row, up to about this many.
constexpr int64_t kMostPasses = 512;

template <class T>
int64_t rank_rows(In<T, 2> scores, In<int32_t> tie_order, RowLists hidden_lists, RowLists judged_lists,
                  InOut<int32_t> ranks, InOut<int64_t, 2> top, InOut<int64_t> lengths) {
  const size_t rows = scores.shape(0), width = scores.shape(1), depth = top.shape(1);
  require(width < INT32_MAX && tie_order.shape(0) == width, "one place in the tie order per column");
  require(top.shape(0) == rows && lengths.shape(0) == rows, "one top list and length per row");
  require(ranks.shape(0) == std::get<2>(judged_lists).shape(0), "one rank per judgement");
  nb::gil_scoped_release released;
  const ColumnsOfRows hidden(hidden_lists, rows, width), judged(judged_lists, rows, width);
  ScoreRow<T> items(tie_order.data(), static_cast<int32_t>(width));
  Interrupts interrupts;
  return vectorised([&]() -> int64_t {
    for (size_t row = 0; row < rows; ++row) {
      if (!items.load(scores.data() + row * width)) return static_cast<int64_t>(row);
      hidden.each(row, [&](int64_t, int32_t column) { items.hide(column); });
      lengths.data()[row] = items.shown();
      const std::vector<int32_t>& best = items.best(depth);
      std::fill(std::copy(best.begin(), best.end(), top.data() + row * depth), top.data() + (row + 1) * depth,
                -1);
      std::vector<int32_t> rank_of;
      if (judged.size(row) > kMostPasses) {
        rank_of.resize(width);
        int32_t rank = 0;
        for (const int32_t column : items.best(width)) rank_of[column] = ++rank;
      }
      judged.each(row, [&](int64_t record, int32_t column) {
        ranks.data()[record] = rank_of.empty() ? items.rank(column) : rank_of[column];
        interrupts.after(width / 8);
      });
    }
    return -1;
  });
}

}  // namespace jaeda
