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

// A block's counts stay in the first cache, and one random word gives four draws from it.
constexpr size_t kBlock = 1 << 14;

// Bytes are enough: the chance that a unit is drawn 256 times is below 1e-500.
void draw_within(size_t size, size_t draws, Random& seeded, uint8_t* count) {
  Random random = seeded;  // A local copy cannot alias the counts, so it stays in a register.
  for (; size == kBlock && draws >= 4; draws -= 4) {
    const uint64_t bits = random.next();
    for (int shift = 0; shift < 64; shift += 16) ++count[(bits >> shift) % kBlock];
  }
  // Rejecting these few products makes every unit exactly as likely (Lemire, 2019).
  const uint32_t uneven = static_cast<uint32_t>((uint64_t{1} << 32) % size);
  const auto draw = [&](uint32_t bits) {
    const uint64_t product = uint64_t{bits} * size;
    if (!draws || static_cast<uint32_t>(product) < uneven) return;
    ++count[product >> 32];
    --draws;
  };
  while (draws) {
    const uint64_t bits = random.next();
    draw(static_cast<uint32_t>(bits));
    draw(static_cast<uint32_t>(bits >> 32));
  }
  seeded = random;
}

void draw_counts(In<int64_t> draws, uint64_t seed, InOut<double> weights) {
  const size_t size = weights.shape(0);
  require(draws.shape(0) == (size + kBlock - 1) / kBlock, "one number of draws per block");
  nb::gil_scoped_release released;
  Random random{Random{seed}.next()};
  uint8_t counts[kBlock];
  for (size_t block = 0; block < draws.shape(0); ++block) {
    const size_t units = std::min(kBlock, size - block * kBlock);
    require(draws(block) >= 0, "draws cannot be negative");
    std::fill_n(counts, units, 0);
    draw_within(units, draws(block), random, counts);
    vectorised(
        [units, from = &counts[0], to = weights.data() + block * kBlock] { std::copy_n(from, units, to); });
  }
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
  module.attr("BLOCK") = jaeda::kBlock;
  module.def("draw_counts", &jaeda::draw_counts, nb::arg(), nb::arg(), nb::arg().noconvert());
  module.def("weighted_totals", &jaeda::weighted_totals);
}
