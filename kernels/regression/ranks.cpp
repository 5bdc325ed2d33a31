// Ranks from a plain sort of integers, which NumPy does with vectors, and the pairs behind Kendall's tau.
#include "ranks.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <tuple>

#include "dispatch.hpp"
#include "prefetch.hpp"
#include "totals.hpp"

namespace jaeda::regression {
namespace {

constexpr size_t kAhead = 16;

// An integer that sorts as the value does. The two zeros are one.
JAEDA_INLINE int64_t ordinal(double value) {
  int64_t bits;
  std::memcpy(&bits, &value, sizeof bits);
  return bits < 0 ? INT64_MIN - bits : bits;
}

// The low bits of a key, which hold its index.
uint64_t index_mask(size_t size) {
  require(size < size_t{1} << 31, "fewer than 2^31 values");
  uint64_t mask = 0;
  while (mask + 1 < size) mask = 2 * mask + 1;
  return mask;
}

// The values are stretched over all 64 bits first, so that few of them differ only where the index goes.
void sort_keys(In<double> values, double low, double high, InOut<uint64_t> keys) {
  const size_t size = values.shape(0);
  require(keys.shape(0) == size, "one key per value");
  const uint64_t mask = index_mask(size);
  nb::gil_scoped_release released;
  const double* const value = values.data();
  uint64_t* const key = keys.data();
  vectorised([=] {
    const uint64_t origin = static_cast<uint64_t>(ordinal(low)),
                   range = static_cast<uint64_t>(ordinal(high)) - origin;
    int shift = 0;
    while (shift < 63 && !(range << shift >> 63)) ++shift;
    for (size_t at = 0; at < size; ++at)
      key[at] = ((static_cast<uint64_t>(ordinal(value[at])) - origin) << shift & ~mask) | at;
  });
}

Out<uint32_t> doubled_ranks(In<double> values, In<uint64_t> keys) {
  const size_t size = values.shape(0);
  require(keys.shape(0) == size, "one key per value");
  const uint64_t mask = index_mask(size);
  std::vector<uint32_t> ranks;
  {
    nb::gil_scoped_release released;
    ranks.resize(size);
    const uint64_t* const key = keys.data();
    const auto index = [&](size_t at) {
      require((key[at] & mask) < size, "an index is out of range");
      return static_cast<uint32_t>(key[at] & mask);
    };
    std::vector<std::pair<double, uint32_t>> run;
    const auto by_value = [](const auto& left, const auto& right) { return left.first < right.first; };
    for (size_t start = 0, stop; start < size; start = stop) {
      for (stop = start + 1; stop < size && (key[stop] ^ key[start]) <= mask;) ++stop;
      if (stop == start + 1) {
        if (start + kAhead < size) prefetch(&ranks[std::min<size_t>(key[start + kAhead] & mask, size - 1)]);
        ranks[index(start)] = static_cast<uint32_t>(2 * start);
        continue;
      }
      run.clear();  // These are tied, or differ in the bits that the keys lack.
      for (size_t at = start; at < stop; ++at) {
        run.emplace_back(values.data()[index(at)], index(at));
        require(run.back().first == run.back().first, "no value is NaN");
      }
      if (!std::is_sorted(run.begin(), run.end(), by_value)) std::sort(run.begin(), run.end(), by_value);
      for (size_t first = 0, last; first < run.size(); first = last) {
        for (last = first + 1; last < run.size() && run[last].first == run[first].first;) ++last;
        for (size_t at = first; at < last; ++at)
          ranks[run[at].second] = static_cast<uint32_t>(2 * start + first + last - 1);
      }
    }
  }
  return to_numpy(std::move(ranks));
}

double centred_product(In<uint32_t> first, In<uint32_t> second) {
  const size_t size = first.shape(0);
  require(second.shape(0) == size && size < size_t{1} << 31, "two sides of one length, below 2^31");
  nb::gil_scoped_release released;
  const auto centred = [middle = static_cast<uint32_t>(size - 1)](uint32_t rank) {
    return static_cast<double>(static_cast<int32_t>(rank - middle));
  };
  double total = 0;
  vectorised([&] {
    add_up(size, 1, &total, [=, left = first.data(), right = second.data()](size_t row, size_t, size_t) {
      return centred(left[row]) * centred(right[row]);
    });
  });
  return total;
}

// The mass seen so far above any rank. Each node has, for each of its children, the mass of the later ones,
// so an update is a vector addition on each level, where a Fenwick tree would wait on a long chain of loads.
template <class Mass>
class MassAbove {
 public:
  explicit MassAbove(size_t ranks) {
    size_t slots = 0;
    do {
      ranks = (ranks + kChildren - 1) / kChildren;
      starts_[levels_++] = slots;
      slots += ranks * kChildren;
    } while (ranks > 1);
    storage_.resize(slots + kLine / sizeof(Mass));
    nodes_ = storage_.data() + (kLine - reinterpret_cast<uintptr_t>(storage_.data()) % kLine) / sizeof(Mass);
    for (size_t child = 0; child < kChildren; ++child)
      for (size_t other = 0; other < kChildren; ++other) before_[child][other] = other < child;
  }

  JAEDA_INLINE void expect(size_t rank) const { prefetch(nodes_ + rank); }

  JAEDA_INLINE Mass add(size_t rank, Mass mass) {
    Mass above = 0;
    for (size_t level = 0; level < levels_; ++level, rank /= kChildren) {
      Mass* __restrict const node = nodes_ + starts_[level] + rank / kChildren * kChildren;
      const Mass* __restrict const before = before_[rank % kChildren];
      above += node[rank % kChildren];
      Mass sums[kChildren];
      for (size_t child = 0; child < kChildren; ++child) sums[child] = node[child] + mass * before[child];
      for (size_t child = 0; child < kChildren; ++child) node[child] = sums[child];
    }
    return above;
  }

 private:
  static constexpr size_t kLine = 64, kChildren = kLine / sizeof(Mass);
  std::vector<Mass> storage_;
  Mass* nodes_;
  Mass before_[kChildren][kChildren];
  size_t starts_[12], levels_ = 0;
};

// Runs of equal keys: the sum of their squared masses, and how many have any.
struct Ties {
  double squares = 0, distinct = 0, open = 0;

  JAEDA_INLINE void add(double mass, bool closes) {
    open += mass;
    if (closes) squares += open * open, distinct += open > 0, open = 0;
  }
};

using PairTotals = std::tuple<double, double, double, double, double, double>;

template <class Mass, class MassAt>
PairTotals count_pairs(const uint64_t* key, size_t size, MassAt mass_at) {
  const auto rank = [&](size_t at) { return static_cast<uint32_t>(key[at]) / 2; };
  Ties first, second, both;
  double discordant = 0, total = 0;
  std::vector<Mass> by_rank(size);
  for (size_t at = 0; at < size; ++at) {
    require(rank(at) < size, "a rank is out of range");
    const uint64_t change = at + 1 < size ? key[at] ^ key[at + 1] : UINT64_MAX;
    if (at + kAhead < size) prefetch(&by_rank[std::min<size_t>(rank(at + kAhead), size - 1)]);
    by_rank[rank(at)] += mass_at(at), total += mass_at(at);
    first.add(mass_at(at), change >> 32), both.add(mass_at(at), change);
  }
  for (const Mass mass : by_rank) second.add(mass, true);
  MassAbove<Mass> seen(size);
  discordant = vectorised([&] {
    double sum = 0;
    for (size_t at = 0; at < size; ++at) {
      if (at + kAhead < size) seen.expect(rank(at + kAhead));
      sum += static_cast<double>(mass_at(at)) * seen.add(rank(at), mass_at(at));
    }
    return sum;
  });
  return {discordant,     total,        first.squares,
          second.squares, both.squares, std::min(first.distinct, second.distinct)};
}

PairTotals pair_totals(In<uint64_t> keys, std::optional<In<double>> weights) {
  const size_t size = keys.shape(0);
  require(size < size_t{1} << 31 && (!weights || weights->shape(0) == size),
          "one weight per key, below 2^31");
  nb::gil_scoped_release released;
  if (!weights) return count_pairs<int32_t>(keys.data(), size, [](size_t) { return 1; });
  return count_pairs<double>(keys.data(), size, [weight = weights->data()](size_t at) { return weight[at]; });
}

}  // namespace

void add_ranks(nb::module_& module) {
  module.def("sort_keys", &sort_keys, nb::arg(), nb::arg(), nb::arg(), nb::arg().noconvert());
  module.def("doubled_ranks", &doubled_ranks);
  module.def("centred_product", &centred_product);
  module.def("pair_totals", &pair_totals, nb::arg("keys"), nb::arg("weights").none());
}

}  // namespace jaeda::regression
