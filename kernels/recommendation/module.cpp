// Sums over recommended lists. A list's items are codes: rows of a table of features.
#include <bitset>
#include <cstdint>

#include "arrays.hpp"
#include "dispatch.hpp"
#include "lists.hpp"

namespace jaeda {
namespace {

// `sum(rows, length)` for each list, where `rows` point at its items' features.
template <class T, class Sum>
Out<double> each_list(const In<int64_t>& offsets, const In<int32_t>& codes, const In<T, 2>& features,
                      Sum sum) {
  std::vector<double> sums;
  {
    nb::gil_scoped_release released;
    const Offsets lists(offsets, codes.shape(0));
    const int32_t* const code = codes.data();
    const T* const table = features.data();
    const size_t items = features.shape(0), width = features.shape(1);
    std::vector<const T*> rows(lists.longest);
    sums.resize(lists.lists);
    vectorised([&] {
      for (size_t list = 0; list < lists.lists; ++list) {
        const size_t length = lists[list + 1] - lists[list];
        for (size_t i = 0; i < length; ++i) {
          const auto item = static_cast<size_t>(code[lists[list] + i]);
          require(item < items, "a code is out of range");
          rows[i] = table + item * width;
        }
        sums[list] = sum(rows.data(), length);
      }
    });
  }
  return to_numpy(std::move(sums));
}

template <class T, class Distance>
Out<double> each_pair(const In<int64_t>& offsets, const In<int32_t>& codes, const In<T, 2>& features,
                      Distance distance) {
  return each_list(offsets, codes, features, [&](const T* const* rows, size_t length) {
    double total = 0;
    for (size_t i = 1; i < length; ++i) {
      decltype(distance(rows[0], rows[0])) partial = 0;
      for (size_t j = 0; j < i; ++j) partial += distance(rows[i], rows[j]);
      total += partial;
    }
    return total;
  });
}

int64_t ones(uint64_t bits) { return static_cast<int64_t>(std::bitset<64>(bits).count()); }

Out<double> list_sums(In<int64_t> offsets, In<int32_t> codes, In<double, 2> values) {
  require(values.shape(1) == 1, "one value per item");
  return each_list(offsets, codes, values, [](const double* const* rows, size_t length) {
    double total = 0;
    for (size_t i = 0; i < length; ++i) total += *rows[i];
    return total;
  });
}

// Each row meets the running sum of those before it, so the cost is linear in the length of a list.
Out<double> pair_products(In<int64_t> offsets, In<int32_t> codes, In<double, 2> vectors) {
  constexpr size_t kLanes = 8;
  const size_t width = vectors.shape(1);
  require(width % kLanes == 0, "pad the vectors to a multiple of 8");
  return each_list(offsets, codes, vectors, [&](const double* const* rows, size_t length) {
    double products[kLanes] = {};
    for (size_t column = 0; column < width; column += kLanes) {
      double before[kLanes] = {};
      for (size_t i = 0; i < length; ++i) {
        const double* const row = rows[i] + column;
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
  return each_pair(offsets, codes, sets, [words = sets.shape(1)](const uint64_t* a, const uint64_t* b) {
    int64_t one = 0, either = 0;
    for (size_t word = 0; word < words; ++word) {
      one += ones(a[word] ^ b[word]);
      either += ones(a[word] | b[word]);
    }
    return static_cast<double>(one) / static_cast<double>(either + (either == 0));
  });
}

Out<double> pair_differing_bits(In<int64_t> offsets, In<int32_t> codes, In<uint64_t, 2> sets) {
  return each_pair(offsets, codes, sets, [words = sets.shape(1)](const uint64_t* a, const uint64_t* b) {
    int64_t differing = 0;
    for (size_t word = 0; word < words; ++word) differing += ones(a[word] ^ b[word]);
    return differing;
  });
}

Out<double> pair_differing_values(In<int64_t> offsets, In<int32_t> codes, In<double, 2> vectors) {
  return each_pair(offsets, codes, vectors, [width = vectors.shape(1)](const double* a, const double* b) {
    int64_t differing = 0;
    for (size_t column = 0; column < width; ++column) differing += a[column] != b[column];
    return differing;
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
  module.def("pair_differing_bits", &jaeda::pair_differing_bits);
  module.def("pair_differing_values", &jaeda::pair_differing_values);
  module.def("tally", &jaeda::tally);
}
