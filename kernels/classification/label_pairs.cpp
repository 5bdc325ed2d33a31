// The confusion matrix of small whole numbers, in one pass that also finds their range.
#include <algorithm>
#include <cstdint>
#include <optional>

#include "kernels.hpp"
#include "prefetch.hpp"

namespace jaeda {
namespace {

// A square of counts whose side, a power of two, grows as larger labels turn up.
struct Square {
  size_t side = 2;
  std::vector<uint32_t> counts = std::vector<uint32_t>(4);

  void grow_past(size_t label) {
    size_t wider = side;
    while (wider <= label) wider *= 2;
    std::vector<uint32_t> moved(wider * wider);
    for (size_t row = 0; row < side; ++row) std::copy_n(&counts[row * side], side, &moved[row * wider]);
    counts.swap(moved);
    side = wider;
  }

  // Counts from `start` on, and returns the index of the first pair that does not fit.
  template <class Label>
  size_t add(const Label* truth, const Label* pred, size_t start, size_t size) {
    uint32_t* const count = counts.data();
    const uint64_t width = side;
    const auto at = [](const Label* labels, size_t index) { return static_cast<uint64_t>(labels[index]); };
    size_t index = start;
    for (; index + 4 <= size; index += 4) {
      if (sizeof(Label) == 8) {  // The counting leaves the processor too busy to read ahead by itself.
        const size_t ahead = std::min(index + 256, size - 1);
        prefetch(truth + ahead), prefetch(pred + ahead);
      }
      uint64_t bits = 0, cells[4];
      for (size_t lane = 0; lane < 4; ++lane) {
        const uint64_t row = at(truth, index + lane), column = at(pred, index + lane);
        bits |= row | column;
        cells[lane] = row * width + column;
      }
      if (bits >= width) break;
      for (const uint64_t cell : cells) ++count[cell];
    }
    for (; index < size && (at(truth, index) | at(pred, index)) < width; ++index)
      ++count[at(truth, index) * width + at(pred, index)];
    return index;
  }

  // The number of rows in use if they are the first ones, with no gap; else 0.
  size_t leading_rows() const {
    size_t used = 0;
    for (size_t row = 0; row < side; ++row) {
      const uint32_t* const first = &counts[row * side];
      if (std::any_of(first, first + side, [](uint32_t count) { return count != 0; }) && used++ != row)
        return 0;
    }
    return used;
  }
};

template <class Label>
nb::object count_pairs(In<Label> truth, In<Label> pred, size_t limit) {
  const size_t size = truth.shape(0);
  require(pred.shape(0) == size && size <= UINT32_MAX, "two arrays of one length, below 2^32");
  require(limit <= 1 << 14, "the limit is at most 2^14");
  Square square;
  size_t done = 0;
  {
    std::optional<nb::gil_scoped_release> released;
    if (size > 4096) released.emplace();  // Handing over the lock costs more than a short count.
    while ((done = square.add(truth.data(), pred.data(), done, size)) < size) {
      const auto larger = std::max<uint64_t>(truth.data()[done], pred.data()[done]);
      if (larger >= limit) break;
      square.grow_past(larger);
    }
  }
  if (done < size) return nb::none();
  const size_t leading = square.leading_rows();
  return nb::make_tuple(to_numpy(std::move(square.counts), {square.side, square.side}), leading);
}

template <class... Labels>
void add_for(nb::module_& module) {
  (module.def("count_pairs", &count_pairs<Labels>, nb::arg().noconvert(), nb::arg().noconvert(), nb::arg()),
   ...);
}

}  // namespace

void add_label_pairs(nb::module_& module) { add_for<int64_t, uint8_t, int32_t>(module); }

}  // namespace jaeda
