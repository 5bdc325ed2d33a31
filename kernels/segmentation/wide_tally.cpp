#include <algorithm>
#include <utility>

#include "runs.hpp"
#include "tally.hpp"

namespace jaeda {

PairCount& WideTally::slot_of(int32_t truth, int32_t pred) {
  uint64_t bits = uint64_t{static_cast<uint32_t>(truth)} << 32 | static_cast<uint32_t>(pred);
  bits *= 0x9e3779b97f4a7c15ULL;
  size_t at = (bits ^ bits >> 32) * 0xbf58476d1ce4e5b9ULL >> shift_;
  while (slots_[at].pixels && (slots_[at].truth != truth || slots_[at].pred != pred))
    at = (at + 1) & (slots_.size() - 1);
  return slots_[at];
}

void WideTally::grow() {
  shift_ = slots_.empty() ? 64 - 8 : shift_ - 1;
  const auto old = std::exchange(slots_, std::vector<PairCount>(size_t{1} << (64 - shift_)));
  for (const PairCount& count : old)
    if (count.pixels) slot_of(count.truth, count.pred) = count;
}

void WideTally::add(int32_t truth, int32_t pred, int64_t pixels) {
  if (2 * used_ >= slots_.size()) grow();
  PairCount& slot = slot_of(truth, pred);
  used_ += !slot.pixels;
  slot = {truth, pred, slot.pixels + pixels};
}

void WideTally::add(const int32_t* truth, const int32_t* pred, size_t size) {
  for (size_t start = 0, end, truth_end = 0, pred_end = 0; start < size; start = end) {
    if (start == truth_end) truth_end = end_of_run(truth, start, size);
    if (start == pred_end) pred_end = end_of_run(pred, start, size);
    end = std::min(truth_end, pred_end);
    add(truth[start], pred[start], static_cast<int64_t>(end - start));
  }
}

void WideTally::drain(std::vector<PairCount>& counts) {
  for (const PairCount& count : slots_)
    if (count.pixels) counts.push_back(count);
  slots_.clear();
  used_ = 0;
}

}  // namespace jaeda
