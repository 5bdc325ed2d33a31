// The sums behind ROC AUC and average precision, for rows that were sorted once and get many weightings.
#include <nanobind/stl/tuple.h>

#include <algorithm>
#include <cstdint>
#include <tuple>

#include "kernels.hpp"

namespace jaeda {
namespace {

using Sums = std::tuple<double, double, double>;

// Indices are copied and checked once, so that no weighting checks them again.
std::vector<uint32_t> checked(In<int64_t> indices, size_t limit) {
  require(limit <= UINT32_MAX, "fewer than 2^32 rows");
  const int64_t *const first = indices.data(), *const last = first + indices.shape(0);
  require(std::all_of(first, last, [&](int64_t index) { return static_cast<uint64_t>(index) < limit; }),
          "an index is out of range");
  return std::vector<uint32_t>(first, last);
}

// The rows of one class from the highest score down, and their masses unless all are 1.
struct Side {
  std::vector<uint32_t> rows;
  std::vector<double> masses;

  Side(In<int64_t> order, In<double> mass, size_t size)
      : rows(checked(order, size)), masses(mass.data(), mass.data() + mass.shape(0)) {
    require(masses.empty() || masses.size() == rows.size(), "one mass per row, or none");
  }

  // Calls `use` with a function that gives the weighted mass at each position.
  template <class Use>
  auto under(const double* weight, Use use) const {
    const uint32_t* const row = rows.data();
    const double* const mass = masses.data();
    if (masses.empty()) return use([=](size_t index) { return weight[row[index]]; });
    return use([=](size_t index) { return weight[row[index]] * mass[index]; });
  }

  // Entry i is the mass of the first i rows.
  std::unique_ptr<double[]> running(const double* weight) const {
    const size_t size = rows.size();
    std::unique_ptr<double[]> totals(new double[size + 1]);
    double* const out = totals.get() + 1;
    under(weight, [&](auto mass) {
      double total = totals[0] = 0;
      size_t index = 0;
      for (; index + 4 <= size; index += 4) {  // Only one addition in four waits for the one before.
        const double one = mass(index), two = one + mass(index + 1), three = two + mass(index + 2);
        const double four = three + mass(index + 3);
        out[index] = total + one, out[index + 1] = total + two, out[index + 2] = total + three;
        out[index + 3] = total += four;
      }
      for (; index < size; ++index) out[index] = total += mass(index);
    });
    return totals;
  }
};

class SortedRows {
 public:
  SortedRows(size_t size, In<int64_t> positive_rows, In<double> positive_masses, In<int64_t> negative_rows,
             In<double> negative_masses, In<int64_t> above, In<int64_t> reached, In<int64_t> found)
      : size_(size),
        positives_(positive_rows, positive_masses, size),
        negatives_(negative_rows, negative_masses, size),
        above_(checked(above, negatives_.rows.size() + 1)),
        reached_(checked(reached, negatives_.rows.size() + 1)),
        found_(checked(found, positives_.rows.size() + 1)) {
    const size_t count = positives_.rows.size();
    require(above_.size() == count && reached_.size() == count && found_.size() == count,
            "one count per positive row");
  }

  Sums wrong_pairs(In<double> positive_weights, In<double> negative_weights) const {
    require_weights(positive_weights, negative_weights);
    nb::gil_scoped_release released;
    const auto running = negatives_.running(negative_weights.data());
    const double* const negatives = running.get();
    const uint32_t *const above = above_.data(), *const reached = reached_.data();
    const size_t count = above_.size();
    return positives_.under(positive_weights.data(), [&](auto mass) {
      double pairs[2] = {}, totals[2] = {};
      const auto add = [&](size_t index, size_t lane) {
        const double weight = mass(index);
        pairs[lane] += weight * (negatives[above[index]] + negatives[reached[index]]);
        totals[lane] += weight;
      };
      for (size_t index = 0; index + 1 < count; index += 2) add(index, 0), add(index + 1, 1);
      if (count % 2) add(count - 1, 0);
      return Sums{(pairs[0] + pairs[1]) / 2, totals[0] + totals[1], negatives[negatives_.rows.size()]};
    });
  }

  Sums precisions(In<double> positive_weights, In<double> negative_weights) const {
    require_weights(positive_weights, negative_weights);
    nb::gil_scoped_release released;
    const auto negatives = negatives_.running(negative_weights.data());
    const auto positives = positives_.running(positive_weights.data());
    double sum = 0;
    for (size_t index = 0; index < found_.size(); ++index) {
      const double found = positives[found_[index]], all = found + negatives[reached_[index]];
      sum += (positives[index + 1] - positives[index]) * (all > 0 ? found / all : 0.0);
    }
    return {sum, positives[found_.size()], negatives[negatives_.rows.size()]};
  }

 private:
  void require_weights(const In<double>& positive, const In<double>& negative) const {
    require(positive.shape(0) == size_ && negative.shape(0) == size_, "one weight per row");
  }

  size_t size_;
  Side positives_, negatives_;
  std::vector<uint32_t> above_, reached_, found_;
};

}  // namespace

void add_reweighted(nb::module_& module) {
  using Indices = In<int64_t>;
  nb::class_<SortedRows>(module, "SortedRows")
      .def(nb::init<size_t, Indices, In<double>, Indices, In<double>, Indices, Indices, Indices>())
      .def("wrong_pairs", &SortedRows::wrong_pairs)
      .def("precisions", &SortedRows::precisions);
}

}  // namespace jaeda
