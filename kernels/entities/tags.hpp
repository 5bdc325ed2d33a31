// Turns Python lists of tags into small integers.
#pragma once

#include <cstdint>
#include <cstring>

#include "text.hpp"

namespace jaeda {

using TagCode = uint16_t;

// Gives each distinct string its index in `names`, a Python list that it extends. Needs the GIL.
class TagCoder {
 public:
  explicit TagCoder(nb::list names) : names_(names), slots_(256) {
    for (size_t code = 0; code < names.size(); ++code) {
      require(PyUnicode_Check(names[code].ptr()), "a name is not text");
      add(names[code].ptr());
    }
  }

  // The tag's code, or -1 if it is not text or there are too many.
  int operator()(PyObject* tag) {
    if (!PyUnicode_Check(tag)) return -1;
    if (const Slot& slot = find(key_of(tag), tag); slot.tag) return slot.code;
    if (count_ > UINT16_MAX) return -1;
    names_.append(nb::handle(tag));
    return add(tag);
  }

 private:
  // Holds every byte of a tag of up to 16 bytes.
  struct Key {
    uint64_t head, tail, size_and_kind;
  };

  struct Slot {
    Key key{};
    PyObject* tag = nullptr;
    int code = 0;
  };

  template <class Part>
  static JAEDA_INLINE uint64_t part_at(const uint8_t* bytes) {
    Part part;
    std::memcpy(&part, bytes, sizeof part);
    return part;
  }

  static JAEDA_INLINE Key key_of(PyObject* tag) {
    const auto* const bytes = static_cast<const uint8_t*>(PyUnicode_DATA(tag));
    const size_t kind = PyUnicode_KIND(tag), size = PyUnicode_GET_LENGTH(tag) * kind;
    const uint64_t both = uint64_t{size} << 3 | kind;
    if (size >= 8) return {part_at<uint64_t>(bytes), part_at<uint64_t>(bytes + size - 8), both};
    if (size >= 4) return {part_at<uint32_t>(bytes), part_at<uint32_t>(bytes + size - 4), both};
    if (size >= 2) return {part_at<uint16_t>(bytes), part_at<uint16_t>(bytes + size - 2), both};
    return {bytes[0], 0, both};  // An empty string has its terminator.
  }

  int add(PyObject* tag) {
    if (8 * static_cast<size_t>(count_) >= slots_.size())
      for (const Slot& old : std::exchange(slots_, std::vector<Slot>(2 * slots_.size())))
        if (old.tag) find(old.key, old.tag) = old;
    const Key key = key_of(tag);
    find(key, tag) = {key, tag, count_};
    return count_++;
  }

  JAEDA_INLINE Slot& find(const Key& key, PyObject* tag) {
    constexpr uint64_t kMix = 0x9e3779b97f4a7c15u;
    const uint64_t mixed = key.head * kMix + key.tail + key.size_and_kind;
    const size_t size = key.size_and_kind >> 3;
    for (size_t at = (mixed ^ mixed >> 32) * kMix >> 40;; ++at) {
      Slot& slot = slots_[at & (slots_.size() - 1)];
      if (!slot.tag) return slot;
      if (slot.key.head == key.head && slot.key.tail == key.tail &&
          slot.key.size_and_kind == key.size_and_kind &&
          (size <= 16 || std::memcmp(PyUnicode_DATA(slot.tag), PyUnicode_DATA(tag), size) == 0))
        return slot;
    }
  }

  nb::list names_;
  std::vector<Slot> slots_;
  int count_ = 0;
};

inline bool is_list_or_tuple(PyObject* value) { return PyList_Check(value) || PyTuple_Check(value); }

inline nb::object code_tags(nb::handle sentences, nb::list names) {
  const auto [items, size] = items_of(sentences);
  std::vector<int64_t> offsets(size + 1);
  for (size_t sentence = 0; sentence < size; ++sentence) {
    if (sentence + 16 < size) prefetch(items[sentence + 16]);
    if (!is_list_or_tuple(items[sentence])) return nb::none();
    offsets[sentence + 1] = offsets[sentence] + PySequence_Fast_GET_SIZE(items[sentence]);
  }
  std::vector<TagCode> codes(offsets[size]);
  TagCoder coder(names);
  // Most tags are the first name, "O", of which Python keeps a single object.
  PyObject* const first_name = names.size() ? names[0].ptr() : nullptr;
  // The others lie all over the heap, so a few hundred are gathered and then fetched ahead of their use.
  constexpr size_t kGathered = 512, kAhead = 16;
  PyObject* others[kGathered];
  int64_t places[kGathered];
  size_t count = 0;
  const auto code_others = [&](size_t gathered) {
    for (size_t at = 0; at < gathered + kAhead; ++at) {
      if (at < gathered)
        prefetch(others[at]), prefetch(reinterpret_cast<char*>(others[at]) + sizeof(PyASCIIObject));
      if (at < kAhead) continue;
      const int code = coder(others[at - kAhead]);
      if (code < 0) return false;
      codes[places[at - kAhead]] = static_cast<TagCode>(code);
    }
    return true;
  };
  for (size_t sentence = 0; sentence < size; ++sentence) {
    if (sentence + 16 < size) prefetch(items[sentence + 16]);
    if (const size_t next = sentence + 8; next < size)
      for (const int64_t halves : {0, 1, 2})
        prefetch(PySequence_Fast_ITEMS(items[next]) + (offsets[next + 1] - offsets[next]) * halves / 2);
    PyObject* const* tag = PySequence_Fast_ITEMS(items[sentence]);
    for (int64_t place = offsets[sentence], stop = offsets[sentence + 1]; place < stop; ++place, ++tag) {
      others[count] = *tag, places[count] = place;
      count += *tag != first_name;
      if (count == kGathered && !code_others(std::exchange(count, 0))) return nb::none();
    }
  }
  if (!code_others(count)) return nb::none();
  return nb::make_tuple(to_numpy(std::move(codes)), to_numpy(std::move(offsets)));
}

}  // namespace jaeda
