// Sums over recommended lists. A list's items are codes: rows of a table of features.
#include <nanobind/stl/tuple.h>

#include <bitset>
#include <cstdint>

#include "arrays.hpp"
#include "dispatch.hpp"
#include "interrupt.hpp"
#include "lists.hpp"
#include "score_rows.hpp"

namespace jaeda {
namespace {

// `sum(items, length)` for each list. Its items are checked to be below `item_count`.
template <class Sum>
Out<double> each_list(const In<int64_t>& offsets, const In<int32_t>& codes, size_t item_count, Sum sum) {
  std::vector<double> sums;
  {
    nb::gil_scoped_release released;
    const Offsets lists(offsets, codes.shape(0));
    const int32_t* const code = codes.data();
    sums.resize(lists.lists);
    vectorised([&] {
      uint32_t highest = 0;
      for (int64_t record = lists.first(), stop = lists[lists.lists]; record < stop; ++record)
        highest = std::max(highest, static_cast<uint32_t>(code[record]));
      require(!lists.records() || highest < std::min<size_t>(item_count, INT32_MAX),
              "a code is out of range");
      for (size_t list = 0; list < lists.lists; ++list)
        sums[list] = sum(code + lists[list], static_cast<size_t>(lists[list + 1] - lists[list]));
    });
  }
  return to_numpy(std::move(sums));
}

int64_t ones(uint64_t bits) { return static_cast<int64_t>(std::bitset<64>(bits).count()); }

double jaccard_distance(int64_t both, int64_t either) {
  return static_cast<double>(either - both) / static_cast<double>(either + (either == 0));
}

constexpr size_t kLanes = 8;

Out<double> list_sums(In<int64_t> offsets, In<int32_t> codes, In<double> values) {
  return each_list(offsets, codes, values.shape(0),
                   [value = values.data()](const int32_t* items, size_t length) {
                     double total = 0;
                     for (size_t i = 0; i < length; ++i) total += value[items[i]];
                     return total;
                   });
}

// Each row meets the running sum of those before it, so the cost is linear in the length of a list.
Out<double> pair_products(In<int64_t> offsets, In<int32_t> codes, In<double, 2> vectors) {
  const size_t width = vectors.shape(1);
  const double* const table = vectors.data();
  require(width % kLanes == 0, "pad the vectors to a multiple of 8");
  return each_list(offsets, codes, vectors.shape(0), [&](const int32_t* items, size_t length) {
    double products[kLanes] = {};
    for (size_t column = 0; column < width; column += kLanes) {
      double before[kLanes] = {};
      for (size_t i = 0; i < length; ++i) {
        const double* const row = table + items[i] * width + column;
#pragma GCC unroll 1
        for (size_t lane = 0; lane < kLanes; ++lane) {
          products[lane] += before[lane] * row[lane];
          before[lane] += row[lane];
        }
      }
    }
    double total = 0;
    for (const double product : products) total += product;
    return total;
  });
}

Out<double> pair_jaccard(In<int64_t> offsets, In<int32_t> codes, In<uint64_t, 2> sets) {
  const size_t words = sets.shape(1);
  const uint64_t* const table = sets.data();
  Interrupts interrupts;
  return each_list(offsets, codes, sets.shape(0), [&](const int32_t* items, size_t length) {
    double total = 0;
    for (size_t i = 1; i < length; ++i) {
      double partial = 0;
      for (size_t j = 0; j < i; ++j) {
        const uint64_t *const a = table + items[i] * words, *const b = table + items[j] * words;
        int64_t both = 0, either = 0;
        for (size_t word = 0; word < words; ++word) {
          both += ones(a[word] & b[word]);
          either += ones(a[word] | b[word]);
        }
        partial += jaccard_distance(both, either);
      }
      total += partial;
      interrupts.after(i * words);
    }
    return total;
  });
}

// The stored entries of each item, as a CSR matrix has them.
class SparseRows {
 public:
  SparseRows(const In<int64_t>& starts, const In<int32_t>& columns)
      : rows_(starts, columns.shape(0)), columns_(columns.data()) {
    for (int64_t entry = rows_.first(); entry < rows_[rows_.lists]; ++entry) {
      require(columns_[entry] >= 0, "a column is negative");
      width = std::max(width, columns_[entry] + size_t{1});
    }
  }

  size_t items() const { return rows_.lists; }
  int64_t size(size_t item) const { return rows_[item + 1] - rows_[item]; }

  template <class Visit>
  void each(size_t item, Visit visit) const {
    for (int64_t entry = rows_[item]; entry < rows_[item + 1]; ++entry) visit(entry, columns_[entry]);
  }

  size_t width = 0;

 private:
  Offsets rows_;
  const int32_t* columns_;
};

Out<double> sparse_products(In<int64_t> offsets, In<int32_t> codes, In<int64_t> starts, In<int32_t> columns,
                            In<double> values) {
  require(values.shape(0) == columns.shape(0), "one value per entry");
  const SparseRows rows(starts, columns);
  const double* const value = values.data();
  std::vector<double> before(rows.width);
  return each_list(offsets, codes, rows.items(), [&](const int32_t* items, size_t length) {
    double total = 0;
    for (size_t i = 0; i < length; ++i)
      rows.each(items[i], [&](int64_t entry, int32_t column) {
        total += before[column] * value[entry];
        before[column] += value[entry];
      });
    for (size_t i = 0; i < length; ++i)
      rows.each(items[i], [&](int64_t, int32_t column) { before[column] = 0; });
    return total;
  });
}

Out<double> sparse_jaccard(In<int64_t> offsets, In<int32_t> codes, In<int64_t> starts, In<int32_t> columns) {
  const SparseRows rows(starts, columns);
  std::vector<uint8_t> has(rows.width);
  Interrupts interrupts;
  return each_list(offsets, codes, rows.items(), [&](const int32_t* items, size_t length) {
    double total = 0;
    for (size_t i = 1; i < length; ++i) {
      rows.each(items[i], [&](int64_t, int32_t column) { has[column] = 1; });
      for (size_t j = 0; j < i; ++j) {
        int64_t both = 0;
        rows.each(items[j], [&](int64_t, int32_t column) { both += has[column]; });
        total += jaccard_distance(both, rows.size(items[i]) + rows.size(items[j]) - both);
      }
      rows.each(items[i], [&](int64_t, int32_t column) { has[column] = 0; });
      interrupts.after(i * (1 + rows.size(items[i])));
    }
    return total;
  });
}

Out<int64_t> tally(In<int32_t> codes, size_t items) {
  std::vector<int64_t> counts(items);
  {
    nb::gil_scoped_release released;
    std::for_each_n(codes.data(), codes.shape(0), [&](int32_t code) {
      require(static_cast<size_t>(code) < items, "a code is out of range");
      ++counts[code];
    });
  }
  return to_numpy(std::move(counts));
}

}  // namespace
}  // namespace jaeda

NB_MODULE(recommendation, module) {
  module.def("list_sums", &jaeda::list_sums);
  module.def("pair_products", &jaeda::pair_products);
  module.def("pair_jaccard", &jaeda::pair_jaccard);
  module.def("sparse_products", &jaeda::sparse_products);
  module.def("sparse_jaccard", &jaeda::sparse_jaccard);
  module.def("tally", &jaeda::tally);
  const auto any = nb::arg();
  const auto exact = nb::arg().noconvert();  // A converted copy would take the output with it.
  module.def("rank_rows", &jaeda::rank_rows<float>, exact, any, any, any, exact, exact, exact);
  module.def("rank_rows", &jaeda::rank_rows<double>, exact, any, any, any, exact, exact, exact);
}
