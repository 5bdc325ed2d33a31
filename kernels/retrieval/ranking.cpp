#include "ranking.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <functional>
#include <numeric>
#include <string_view>

#include "dispatch.hpp"
#include "lists.hpp"
#include "numbers.hpp"

namespace jaeda {
namespace {

constexpr uint64_t kSpread = 0x9e3779b97f4a7c15ULL;

struct Integers {
  const int64_t* items;

  Integers(const In<int64_t>& ids, std::string_view) : items(ids.data()) {}
  int64_t operator[](int64_t record) const { return items[record]; }
  static uint64_t hash(int64_t id) { return static_cast<uint64_t>(id) * kSpread; }
  static bool same(int64_t a, int64_t b) { return a == b; }

  // As text, so that a table of integers and a TREC file of the same ids break ties alike.
  static JAEDA_RARE bool above(int64_t a, int64_t b) {
    char first[20], second[20];
    return std::string_view(first, std::to_chars(first, first + 20, a).ptr - first) >
           std::string_view(second, std::to_chars(second, second + 20, b).ptr - second);
  }
};

struct Texts {
  const int64_t* items;
  const char* text;
  uint64_t last;

  Texts(const In<int64_t>& ids, std::string_view all)
      : items(ids.data()), text(all.data()), last(all.size() - 8) {
    require(all.size() >= 8 && eight_bytes(text + last) == 0, "the text must end in eight zero bytes");
  }

  const char* operator[](int64_t record) const {
    require(static_cast<uint64_t>(items[record]) <= last, "an id starts outside the text");
    return text + items[record];
  }

  static uint64_t hash(const char* id) {
    for (uint64_t state = 0;; id += 8) {
      const uint64_t word = eight_bytes(id);
      const uint64_t zeros = (word - 0x0101010101010101ULL) & ~word & 0x8080808080808080ULL;
      state = (state ^ (word & (zeros ^ (zeros - 1)))) * kSpread;
      state ^= state >> 32;
      if (zeros) return state * kSpread;
    }
  }
  static bool same(const char* a, const char* b) { return std::strcmp(a, b) == 0; }
  static bool above(const char* a, const char* b) { return std::strcmp(a, b) > 0; }
};

std::string_view view(const nb::bytes& text) { return {text.c_str(), text.size()}; }

// The ids of one list at a time. Entries of earlier lists count as empty, so it is never cleared.
template <class Ids>
class Seen {
 public:
  Seen(Ids ids, const Offsets& offsets) : ids_(ids), base_(offsets.first() - 1) {
    require(offsets.records() < INT32_MAX, "take fewer than 2^31 records at a time");
    // A sparse table seldom collides, which spares mispredicted branches.
    const int64_t wanted = std::max(std::min<int64_t>(offsets.longest * 32, 1 << 15), offsets.longest * 2);
    while (int64_t{1} << (64 - shift_) < wanted) --shift_;
    slots_.resize(size_t{1} << (64 - shift_));
    mask_ = slots_.size() - 1;
  }

  void open(int64_t first_record) { floor_ = static_cast<uint32_t>(first_record - base_); }

  // The list's record with this id, or -1.
  template <class Id>
  JAEDA_INLINE int64_t find(Id id) {
    const uint32_t entry = slot(id);
    return entry >= floor_ ? base_ + entry : -1;
  }

  // The earlier record with the same id, or -1.
  JAEDA_INLINE int64_t add(int64_t record) {
    uint32_t& entry = slot(ids_[record]);
    if (entry >= floor_) return base_ + entry;
    entry = static_cast<uint32_t>(record - base_);
    return -1;
  }

 private:
  template <class Id>
  JAEDA_INLINE uint32_t& slot(Id id) {
    size_t at = Ids::hash(id) >> shift_;
    while (slots_[at] >= floor_ && !Ids::same(ids_[base_ + slots_[at]], id)) at = (at + 1) & mask_;
    return slots_[at];
  }

  Ids ids_;
  int64_t base_;
  uint64_t floor_ = 1, shift_ = 54, mask_;
  std::vector<uint32_t> slots_;
};

// The order of a ranking: by score, then by id, both descending. Scores start at the record `first`.
template <class Ids>
struct Order {
  Ids ids;
  const double* scores;
  int64_t first;

  double score(int64_t record) const { return scores[record - first]; }

  bool operator()(int64_t a, int64_t b) const {
    return score(a) > score(b) || (score(a) == score(b) && Ids::above(ids[a], ids[b]));
  }

  int64_t rank(int64_t record, int64_t start, int64_t stop) const {
    const double own = score(record);
    int64_t higher = 0, equal = 0;
    for (int64_t other = start; other < stop; ++other) {
      higher += score(other) > own;
      equal += score(other) == own;
    }
    for (int64_t other = start; equal > 1 && other < stop; ++other)
      higher += score(other) == own && Ids::above(ids[other], ids[record]);
    return higher + 1;
  }

  JAEDA_RARE void sort(int64_t* records, int64_t start, int64_t stop) const {
    int64_t* const end = records + (stop - start);
    std::iota(records, end, start);
    require(std::all_of(records, end, [&](int64_t r) { return score(r) == score(r); }), "a score is NaN");
    if (!std::is_sorted(records, end, *this)) std::sort(records, end, *this);
  }
};

// Turns places in the list into ranks. Counting the better documents beats a sort if few were found.
template <class Ids>
void places_to_ranks(const Order<Ids>& order, int64_t start, int64_t stop, int32_t* ranks, int32_t* end) {
  constexpr int kFew = 32;
  if (end - ranks - std::count(ranks, end, 0) <= kFew) {
    for (; ranks < end; ++ranks)
      if (*ranks) *ranks = static_cast<int32_t>(order.rank(start + *ranks - 1, start, stop));
    return;
  }
  std::vector<int64_t> records(stop - start);
  order.sort(records.data(), start, stop);
  std::vector<int32_t> rank_at(records.size() + 1);
  for (size_t i = 0; i < records.size(); ++i) rank_at[records[i] - start + 1] = static_cast<int32_t>(i + 1);
  for (; ranks < end; ++ranks) *ranks = rank_at[*ranks];
}

// True if neighbours fail to be in order only where a list starts. `values` start with the first list.
template <class T, class Before>
bool all_follow(const Offsets& lists, const T* values, Before before) {
  int64_t breaks = 0;
  for (int64_t i = 1, size = lists.records(); i < size; ++i) breaks += !before(values[i - 1], values[i]);
  for (size_t list = 1; list < lists.lists; ++list) {
    const int64_t i = lists[list] - lists.first();
    if (i > 0 && lists[list + 1] > lists[list]) breaks -= !before(values[i - 1], values[i]);
  }
  return breaks == 0;
}

template <class T>
struct Kind {
  using Ids = T;
};

template <class Loop>
auto by_kind(std::string_view text, Loop loop) {
  nb::gil_scoped_release released;
  return vectorised([&] { return text.empty() ? loop(Kind<Integers>{}) : loop(Kind<Texts>{}); });
}

}  // namespace

int64_t rank_judged(In<int64_t> offsets, In<int64_t> items, nb::bytes text, In<double> scores,
                    In<int32_t> units, In<int64_t> judged_offsets, In<int64_t> judged_items,
                    nb::bytes judged_text, InOut<int32_t> ranks) {
  const std::string_view own_text = view(text), other_text = view(judged_text);
  require(own_text.empty() == other_text.empty(), "both sides' ids must be of one kind");
  require(ranks.shape(0) == judged_items.shape(0), "one rank per judgement");
  return by_kind(own_text, [&](auto kind) -> int64_t {
    using Ids = typename decltype(kind)::Ids;
    const Offsets lists(offsets, items.shape(0));
    const bool scored = scores.shape(0) > 0;
    require(units.shape(0) == lists.lists, "one unit per list");
    require(!scored || static_cast<int64_t>(scores.shape(0)) == lists.records(), "one score per record");
    const Ids ids(items, own_text), judged(judged_items, other_text);
    const Order<Ids> order{ids, scores.data(), lists.first()};
    const int64_t* const judged_at = judged_offsets.data();
    const int32_t* const unit_of = units.data();
    const int64_t unit_count = judged_offsets.shape(0) - 1, judged_count = ranks.shape(0);
    int32_t* const rank = ranks.data();
    Seen<Ids> seen(ids, lists);
    for (size_t list = 0; list < lists.lists; ++list) {
      const int64_t start = lists[list], stop = lists[list + 1], unit = unit_of[list];
      seen.open(start);
      for (int64_t record = start; record < stop; ++record)
        if (seen.add(record) >= 0) return record;
      if (unit < 0) continue;
      require(unit < unit_count, "a unit is out of range");
      const int64_t from = judged_at[unit], to = judged_at[unit + 1];
      require(0 <= from && from <= to && to <= judged_count, "an offset is out of range");
      for (int64_t record = from; record < to; ++record)
        rank[record] = static_cast<int32_t>(std::max<int64_t>(seen.find(judged[record]) - start + 1, 0));
      if (scored) places_to_ranks(order, start, stop, rank + from, rank + to);
    }
    return -1;
  });
}

Out<int64_t> rank_order(In<int64_t> offsets, In<int64_t> items, nb::bytes text, In<double> scores) {
  const std::string_view own_text = view(text);
  return to_numpy(by_kind(own_text, [&](auto kind) {
    using Ids = typename decltype(kind)::Ids;
    const Offsets lists(offsets, items.shape(0));
    const int64_t size = lists.records(), first = lists.first();
    require(static_cast<int64_t>(scores.shape(0)) == size, "one score per record");
    const double* const score = scores.data();
    const bool sorted = all_follow(lists, score, std::greater<>());
    std::vector<int64_t> records(sorted ? 0 : size);
    const Order<Ids> order{Ids(items, own_text), score, first};
    for (size_t list = 0; !sorted && list < lists.lists; ++list)
      order.sort(records.data() + (lists[list] - first), lists[list], lists[list + 1]);
    return records;
  }));
}

bool ascending(In<int64_t> offsets, In<int64_t> ranks) {
  nb::gil_scoped_release released;
  return vectorised([&] {
    const Offsets lists(offsets, ranks.shape(0));
    return all_follow(lists, ranks.data() + lists.first(), std::less<>());
  });
}

Out<int64_t> repeats(In<int64_t> offsets, In<int64_t> items, nb::bytes text) {
  const std::string_view own_text = view(text);
  std::vector<int64_t> pairs = by_kind(own_text, [&](auto kind) {
    using Ids = typename decltype(kind)::Ids;
    const Offsets lists(offsets, items.shape(0));
    Seen<Ids> seen(Ids(items, own_text), lists);
    std::vector<int64_t> found;
    for (size_t list = 0; list < lists.lists; ++list) {
      seen.open(lists[list]);
      for (int64_t record = lists[list], stop = lists[list + 1]; record < stop; ++record)
        if (const int64_t earlier = seen.add(record); earlier >= 0)
          found.insert(found.end(), {earlier, record});
    }
    return found;
  });
  const size_t count = pairs.size() / 2;
  return to_numpy(std::move(pairs), {count, 2});
}

std::pair<Out<int64_t>, Out<int64_t>> found_in_order(In<int64_t> offsets, In<int32_t> ranks) {
  std::vector<int64_t> owners, records;
  {
    nb::gil_scoped_release released;
    const Offsets lists(offsets, ranks.shape(0));
    const int32_t* const rank = ranks.data();
    // Flat passes without branches: the lists are short, and of lengths that no predictor learns.
    const int64_t first = lists.first(), size = lists.records();
    std::vector<int32_t> starting(size + 1);
    for (size_t list = 1; list < lists.lists; ++list) ++starting[lists[list] - first];
    const size_t count = size - std::count(rank + first, rank + first + size, 0);
    owners.resize(count + 1);
    records.resize(count + 1);
    for (int64_t i = 0, owner = 0, kept = 0; i < size; ++i) {
      owners[kept] = owner += starting[i];
      records[kept] = first + i;
      kept += rank[first + i] != 0;
    }
    owners.pop_back();
    records.pop_back();
    const auto earlier = [&](int64_t a, int64_t b) { return rank[a] < rank[b]; };
    for (size_t start = 0, stop; start < count; start = stop) {
      for (stop = start + 1; stop < count && owners[stop] == owners[start];) ++stop;
      if (stop - start > 1) std::sort(&records[start], records.data() + stop, earlier);
    }
  }
  return {to_numpy(std::move(owners)), to_numpy(std::move(records))};
}

}  // namespace jaeda
