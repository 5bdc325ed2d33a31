// Bootstrap counts, and totals under them.
#include <algorithm>
#include <cstdint>

#include "arrays.hpp"
#include "dispatch.hpp"

namespace jaeda {
namespace {

// SplitMix64 (Steele, Lea and Flood, 2014).
struct Random {
  uint64_t state;
  uint64_t next() {
    uint64_t bits = state += 0x9e3779b97f4a7c15ULL;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9ULL;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebULL;
    return bits ^ (bits >> 31);
  }
};

Out<double> draw_counts(size_t size, uint64_t seed) {
  require(size > 0 && size <= UINT32_MAX, "can resample 1 to 2^32 - 1 units");
  std::vector<double> weights;
  {
    nb::gil_scoped_release released;
    // Bytes stay in cache. The chance that a unit is drawn 256 times is below 1e-500.
    std::vector<uint8_t> counts(size);
    uint8_t* const count = counts.data();
    Random random{Random{seed}.next()};
    // Rejecting these few products makes every unit exactly as likely (Lemire, 2019).
    const uint32_t uneven = static_cast<uint32_t>((uint64_t{1} << 32) % size);
    size_t left = size;
    const auto draw = [&](uint32_t bits) {
      const uint64_t product = uint64_t{bits} * size;
      if (static_cast<uint32_t>(product) < uneven) return;
      ++count[product >> 32];
      --left;
    };
    while (left > 1) {
      const uint64_t bits = random.next();
      draw(static_cast<uint32_t>(bits));
      draw(static_cast<uint32_t>(bits >> 32));
    }
    while (left > 0) draw(static_cast<uint32_t>(random.next()));
    vectorised([&] { weights.assign(counts.begin(), counts.end()); });
  }
  return to_numpy(std::move(weights));
}

// BLAS would start threads of its own, and its sums would depend on how many.
Out<double> weighted_totals(In<double> weights, In<double, 2> rows) {
  require(weights.shape(0) == rows.shape(0), "one weight per row");
  const size_t size = rows.shape(0), width = rows.shape(1);
  std::vector<double> totals(width);
  {
    nb::gil_scoped_release released;
    const double* const weight = weights.data();
    const double* const value = rows.data();
    double* const total = totals.data();
    vectorised([&] {
      size_t row = 0;
      if (width == 1) {
        double lanes[16] = {};
        for (; row + 16 <= size; row += 16)
          for (size_t lane = 0; lane < 16; ++lane)
            lanes[lane] += weight[row + lane] != 0 ? weight[row + lane] * value[row + lane] : 0.0;
        for (const double lane : lanes) total[0] += lane;
      }
      for (; row < size; ++row) {
        const double times = weight[row];
        if (times == 0) continue;  // An absent unit adds nothing, even if its value is infinite.
        for (size_t column = 0; column < width; ++column)
          total[column] += times * value[row * width + column];
      }
    });
  }
  return to_numpy(std::move(totals));
}

}  // namespace
}  // namespace jaeda

NB_MODULE(resampling, module) {
  module.def("draw_counts", &jaeda::draw_counts);
  module.def("weighted_totals", &jaeda::weighted_totals);
}
