// Pairs of a click and a non-click within each group.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "arrays.hpp"

namespace jaeda {
namespace {

struct Row {
  double score, clicks, non_clicks;
};

// Writes the group's clicks, its non-clicks, and the pairs in which the click scores higher, ties as halves.
void count_pairs(Row* begin, Row* end, double* found) {
  double clicks = 0, non_clicks = 0;
  for (const Row* row = begin; row != end; ++row) clicks += row->clicks, non_clicks += row->non_clicks;
  found[0] = clicks, found[1] = non_clicks;
  if (clicks == 0 || non_clicks == 0) return;
  std::sort(begin, end, [](const Row& left, const Row& right) { return left.score < right.score; });
  double below = 0;
  while (begin != end) {
    Row tied = *begin;
    for (++begin; begin != end && begin->score == tied.score; ++begin)
      tied.clicks += begin->clicks, tied.non_clicks += begin->non_clicks;
    found[2] += tied.clicks * (below + tied.non_clicks / 2);
    below += tied.non_clicks;
  }
}

Out<double> pairs_by_group(In<int64_t> groups, size_t count, In<double> scores, In<double> clicks,
                           In<double> non_clicks) {
  const size_t size = groups.shape(0);
  require(scores.shape(0) == size && clicks.shape(0) == size && non_clicks.shape(0) == size,
          "the columns differ in length");
  require(count <= UINT32_MAX, "too many groups");
  std::vector<double> found(3 * count);
  {
    nb::gil_scoped_release released;
    const int64_t* const group = groups.data();
    std::vector<size_t> ends(count + 1);
    for (size_t row = 0; row < size; ++row) {
      require(static_cast<uint64_t>(group[row]) < count, "a group is out of range");
      require(!std::isnan(scores.data()[row]), "a score is NaN");
      ++ends[group[row] + 1];
    }
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    const std::unique_ptr<Row[]> rows(new Row[size]);
    for (size_t row = 0; row < size; ++row)
      rows[ends[group[row]]++] = {scores.data()[row], clicks.data()[row], non_clicks.data()[row]};
    for (size_t at = 0; at < count; ++at)
      count_pairs(rows.get() + (at ? ends[at - 1] : 0), rows.get() + ends[at], &found[3 * at]);
  }
  return to_numpy(std::move(found), {count, 3});
}

}  // namespace
}  // namespace jaeda

NB_MODULE(clicks, module) { module.def("pairs_by_group", &jaeda::pairs_by_group); }
