// Turns Python lists of tags into small integers.
#pragma once

#include <cstdint>
#include <cstring>

#include "arrays.hpp"

namespace jaeda {

using TagCode = uint16_t;

// Gives each distinct string its index in `names`, a Python list that it extends. Needs the GIL.
class TagCoder {
 public:
  explicit TagCoder(nb::list names) : names_(names), slots_(64) {
    for (size_t code = 0; code < names.size(); ++code) {
      require(PyUnicode_Check(names[code].ptr()), "a name is not text");
      add(names[code].ptr());
    }
  }

  // The tag's code, or -1 if it is not text or there are too many. Most lists repeat a few objects.
  int operator()(PyObject* tag) {
    Slot& recent = recent_[reinterpret_cast<uintptr_t>(tag) >> 4 & 255];
    if (recent.tag != tag) {
      const int code = by_content(tag);
      if (code < 0) return code;
      recent = {tag, code};
    }
    return recent.code;
  }

 private:
  struct Slot {
    PyObject* tag = nullptr;
    int code = 0;
  };

  int by_content(PyObject* tag) {
    if (!PyUnicode_Check(tag)) return -1;
    if (const Slot& slot = find(tag); slot.tag) return slot.code;
    if (count_ > UINT16_MAX) return -1;
    names_.append(nb::handle(tag));
    return add(tag);
  }

  int add(PyObject* tag) {
    if (4 * static_cast<size_t>(count_) >= slots_.size())
      for (const Slot& old : std::exchange(slots_, std::vector<Slot>(2 * slots_.size())))
        if (old.tag) find(old.tag) = old;
    find(tag) = {tag, count_};
    return count_++;
  }

  Slot& find(PyObject* tag) {
    const auto* const bytes = static_cast<const unsigned char*>(PyUnicode_DATA(tag));
    const size_t length = PyUnicode_GET_LENGTH(tag), size = length * PyUnicode_KIND(tag);
    uint64_t hash = size;
    for (size_t at = 0; at < size; ++at) hash = hash * 33 + bytes[at];
    for (size_t at = hash * 0x9e3779b97f4a7c15u >> 40;; ++at) {
      Slot& slot = slots_[at & (slots_.size() - 1)];
      if (!slot.tag || (static_cast<size_t>(PyUnicode_GET_LENGTH(slot.tag)) == length &&
                        PyUnicode_KIND(slot.tag) == PyUnicode_KIND(tag) &&
                        std::memcmp(PyUnicode_DATA(slot.tag), bytes, size) == 0))
        return slot;
    }
  }

  nb::list names_;
  std::vector<Slot> slots_;
  Slot recent_[256];
  int count_ = 0;
};

inline bool is_list_or_tuple(PyObject* value) { return PyList_Check(value) || PyTuple_Check(value); }

inline nb::object code_tags(nb::handle sentences, nb::list names) {
  require(is_list_or_tuple(sentences.ptr()), "the sentences are not a list");
  const size_t size = PySequence_Fast_GET_SIZE(sentences.ptr());
  PyObject* const* const items = PySequence_Fast_ITEMS(sentences.ptr());
  std::vector<int64_t> offsets(size + 1);
  for (size_t sentence = 0; sentence < size; ++sentence) {
    if (!is_list_or_tuple(items[sentence])) return nb::none();
    offsets[sentence + 1] = offsets[sentence] + PySequence_Fast_GET_SIZE(items[sentence]);
  }
  std::vector<TagCode> codes(offsets[size]);
  TagCoder coder(names);
  TagCode* next = codes.data();
  for (size_t sentence = 0; sentence < size; ++sentence) {
    PyObject* const* const tags = PySequence_Fast_ITEMS(items[sentence]);
    const int64_t length = offsets[sentence + 1] - offsets[sentence];
    for (int64_t token = 0; token < length; ++token) {
      const int code = coder(tags[token]);
      if (code < 0) return nb::none();
      *next++ = static_cast<TagCode>(code);
    }
  }
  return nb::make_tuple(to_numpy(std::move(codes)), to_numpy(std::move(offsets)));
}

}  // namespace jaeda
