// Finds the entities that tags mark, by rules given as a table, and counts those that agree.
#pragma once

#include <algorithm>

#include "tags.hpp"

namespace jaeda {

enum Rule : uint8_t { kStarts = 1, kContinues = 2, kCloses = 4 };

struct Entity {
  int64_t start, stop;
  int32_t type;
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

  // The entities of tags[start:stop], which is one sentence.
  void find(const TagCode* tags, int64_t start, int64_t stop, std::vector<Entity>& found) const {
    found.clear();
    for (int64_t at = start; (at = next_marked(tags, at, stop)) < stop;) {
      const int64_t first = at++;
      if (!(rule(first > start ? tags[first - 1] : 0, tags[first]) & kStarts)) continue;
      while (at < stop && rule(tags[at - 1], tags[at]) & kContinues) ++at;
      if (rule(tags[at - 1], at < stop ? tags[at] : 0) & kCloses)
        found.push_back({first, at, types_[tags[first]]});
    }
  }

 private:
  static int64_t next_marked(const TagCode* tags, int64_t at, int64_t stop) {
    while (at < stop && !tags[at]) ++at;
    return at;
  }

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
  require(offsets.size() > 0, "the offsets are empty");
  const size_t size = offsets.size() - 1;
  const int64_t* const offset = offsets.data();
  std::vector<int32_t> lengths(size), records;  // A record is: type, true, predicted, correct.
  {
    nb::gil_scoped_release released;
    require(offset[0] >= 0 && std::is_sorted(offset, offset + size + 1), "the offsets do not ascend");
    require(static_cast<size_t>(offset[size]) <= std::min(truth.size(), pred.size()), "too few tags");
    TagCode highest = 0;
    for (int64_t at = offset[0]; at < offset[size]; ++at)
      highest = std::max(highest, std::max(truth.data()[at], pred.data()[at]));
    require(highest < prefixes.size(), "a tag has no prefix");

    std::vector<ptrdiff_t> record_of(*std::max_element(types.data(), types.data() + types.size()) + size_t{1},
                                     -1);
    std::vector<Entity> wanted, given;
    for (size_t sentence = 0; sentence < size; ++sentence) {
      const ptrdiff_t first = records.size();
      const auto record = [&](int32_t type) {
        if (record_of[type] < first) {
          record_of[type] = records.size();
          for (const int32_t value : {type, 0, 0, 0}) records.push_back(value);
        }
        return &records[record_of[type]];
      };
      finder.find(truth.data(), offset[sentence], offset[sentence + 1], wanted);
      finder.find(pred.data(), offset[sentence], offset[sentence + 1], given);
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
