// Finds the entities that tags mark, by rules given as a table, and counts those that agree.
#pragma once

#include <algorithm>

#include "lists.hpp"
#include "tags.hpp"

namespace jaeda {

enum Rule : uint8_t { kStarts = 1, kContinues = 2, kCloses = 4 };

struct Entity {
  int64_t start, stop;
  int32_t type;
};

// The position of the next tag that is not 0, or else `end`. It passes over whole sentences without any.
struct Marked {
  const TagCode* tags;
  int64_t end, at = 0;

  void seek(int64_t from) {
    for (; from + 64 <= end; from += 64) {
      uint8_t flags[64];
      for (int i = 0; i < 64; ++i) flags[i] = tags[from + i] != 0;
      if (const uint64_t bits = bits_where(flags, [](uint8_t flag) { return flag != 0; })) {
        at = from + lowest_bit(bits);
        return;
      }
    }
    for (at = from; at < end && !tags[at];) ++at;
  }
};

// Tag 0 is the outside tag, which also stands before and after each sentence.
class EntityFinder {
 public:
  EntityFinder(In<uint8_t> prefixes, In<int32_t> types, In<uint8_t, 3> rules)
      : prefixes_(prefixes.data()), types_(types.data()), rules_(rules.data()), width_(rules.shape(0)) {
    require(prefixes.size() && types.size() == prefixes.size(), "one prefix and one type a tag");
    require(rules.shape(1) == width_ && rules.shape(2) == 2, "the rules are prefixes × prefixes × 2");
    require(*std::max_element(prefixes_, prefixes_ + prefixes.size()) < width_, "a prefix has no rule");
    require(*std::min_element(types_, types_ + types.size()) >= 0, "a type is negative");
  }

  // The entities of the sentence start:stop. `marked` is at its first tag that is not 0, and moves past it.
  void find(Marked& marked, int64_t start, int64_t stop, std::vector<Entity>& found) const {
    const TagCode* const tags = marked.tags;
    found.clear();
    while (marked.at < stop) {
      const int64_t first = marked.at;
      int64_t at = first + 1;
      if (rule(first > start ? tags[first - 1] : 0, tags[first]) & kStarts) {
        while (at < stop && rule(tags[at - 1], tags[at]) & kContinues) ++at;
        if (rule(tags[at - 1], at < stop ? tags[at] : 0) & kCloses)
          found.push_back({first, at, types_[tags[first]]});
      }
      marked.seek(at);
    }
  }

 private:
  uint8_t rule(TagCode before, TagCode tag) const {
    return rules_[(prefixes_[before] * width_ + prefixes_[tag]) * 2 + (types_[before] == types_[tag])];
  }

  const uint8_t* prefixes_;
  const int32_t* types_;
  const uint8_t* rules_;
  size_t width_;
};

inline nb::tuple count_entities(In<TagCode> truth, In<TagCode> pred, In<int64_t> offsets,
                                In<uint8_t> prefixes, In<int32_t> types, In<uint8_t, 3> rules) {
  const EntityFinder finder(prefixes, types, rules);
  const Offsets offset(offsets, std::min(truth.size(), pred.size()));
  const size_t size = offset.lists;
  std::vector<int32_t> lengths(size), records;  // A record is: type, true, predicted, correct.
  {
    nb::gil_scoped_release released;
    const TagCode highest = vectorised([&, start = offset[0], stop = offset[size]] {
      TagCode most = 0;
      for (const TagCode* const tags : {truth.data(), pred.data()})
        for (int64_t at = start; at < stop; ++at) most = tags[at] > most ? tags[at] : most;
      return most;
    });
    require(highest < prefixes.size(), "a tag has no prefix");

    std::vector<ptrdiff_t> record_of(*std::max_element(types.data(), types.data() + types.size()) + size_t{1},
                                     -1);
    std::vector<Entity> wanted, given;
    Marked in_truth{truth.data(), offset[size]}, in_pred{pred.data(), offset[size]};
    in_truth.seek(offset[0]), in_pred.seek(offset[0]);
    for (size_t sentence = 0; sentence < size; ++sentence) {
      if (std::min(in_truth.at, in_pred.at) >= offset[sentence + 1]) continue;
      const ptrdiff_t first = records.size();
      const auto record = [&](int32_t type) {
        if (record_of[type] < first) {
          record_of[type] = records.size();
          for (const int32_t value : {type, 0, 0, 0}) records.push_back(value);
        }
        return &records[record_of[type]];
      };
      finder.find(in_truth, offset[sentence], offset[sentence + 1], wanted);
      finder.find(in_pred, offset[sentence], offset[sentence + 1], given);
      for (const Entity& entity : wanted) ++record(entity.type)[1];
      auto match = wanted.begin();
      for (const Entity& entity : given) {
        while (match != wanted.end() && match->start < entity.start) ++match;
        int32_t* const counts = record(entity.type);
        ++counts[2];
        counts[3] += match != wanted.end() && match->start == entity.start && match->stop == entity.stop &&
                     match->type == entity.type;
      }
      lengths[sentence] = static_cast<int32_t>((records.size() - first) / 4);
    }
  }
  const size_t count = records.size() / 4;
  return nb::make_tuple(to_numpy(std::move(lengths)), to_numpy(std::move(records), {count, 4}));
}

}  // namespace jaeda
