// Quick looks at lists of strings, for the intake of every text task.
#include "text.hpp"

namespace jaeda {
namespace {

nb::tuple survey(nb::handle strings) {
  const auto [items, size] = items_of(strings);
  std::vector<int64_t> lengths(size);
  uint32_t highest = 0x7f;
  for (size_t index = 0; index < size; ++index) {
    if (index + 16 < size) prefetch(items[index + 16]);
    PyObject* const item = items[index];
    lengths[index] = PyUnicode_Check(item) ? PyUnicode_GetLength(item) : -1;
    if (lengths[index] > 0) highest = std::max<uint32_t>(highest, PyUnicode_MAX_CHAR_VALUE(item));
  }
  return nb::make_tuple(to_numpy(std::move(lengths)), highest);
}

nb::tuple flatten(nb::handle groups) {
  nb::list flat;
  const auto [items, size] = items_of(groups);
  std::vector<int64_t> offsets(size + 1);
  for (size_t index = 0; index < size; ++index) {
    if (index + 16 < size) prefetch(items[index + 16]);
    if (PyList_Check(items[index]) || PyTuple_Check(items[index])) {
      const auto [members, count] = items_of(items[index]);
      for (size_t member = 0; member < count; ++member)
        if (members[member] != Py_None) flat.append(nb::handle(members[member]));
    } else {
      flat.append(nb::handle(items[index]));
    }
    offsets[index + 1] = static_cast<int64_t>(flat.size());
  }
  return nb::make_tuple(flat, to_numpy(std::move(offsets)));
}

Out<int64_t> containing(nb::handle strings, size_t start, size_t stop, In<bool> sought) {
  nb::list wide;  // Most texts are too narrow to have any, and need not be borrowed.
  const auto [items, size] = items_of(strings);
  require(start <= stop && stop <= size, "the span must lie within the list");
  require(sought.shape(0) > 0, "the table must not be empty");
  const bool* const table = sought.data();
  const size_t last = sought.shape(0) - 1;
  const size_t lowest = static_cast<size_t>(std::find(table, table + last, true) - table);
  std::vector<int64_t> indices;
  for (size_t index = start; index < stop; ++index) {
    if (index + 16 < stop) prefetch(items[index + 16]);
    const Text text = Text::of(items[index]);
    if (lowest >= (text.ascii ? 0x80u : text.width == 1 ? 0x100u : UINT32_MAX)) continue;
    wide.append(nb::handle(items[index])), indices.push_back(static_cast<int64_t>(index));
  }
  const Borrowed texts(wide, 0, indices.size());
  {
    nb::gil_scoped_release released;
    size_t kept = 0;
    for (size_t index = 0; index < texts.size(); ++index) {
      const Text text = texts[index];
      indices[kept] = indices[index];
      kept += text.visit([&](auto codes) {
        bool any = false;
        for (size_t i = 0; i < text.size; ++i) any |= table[std::min<size_t>(codes[i], last)];
        return any;
      });
    }
    indices.resize(kept);
  }
  return to_numpy(std::move(indices));
}

Out<uint64_t> digests(nb::handle strings, size_t start, size_t stop) {
  const Borrowed texts(strings, start, stop);
  std::vector<uint64_t> hashes(texts.size());
  {
    nb::gil_scoped_release released;
    for (size_t index = 0; index < texts.size(); ++index) {
      const Text text = texts[index];
      uint64_t hash = text.size;
      const auto mix = [&](uint64_t bits) {
        hash = (hash ^ bits) * 0x9e3779b97f4a7c15ULL;
        hash ^= hash >> 29;
      };
      mix(1);
      text.visit([&](auto codes) {
        size_t i = 0;
        for (; i + 3 <= text.size; i += 3)
          mix(uint64_t{codes[i]} | uint64_t{codes[i + 1]} << 21 | uint64_t{codes[i + 2]} << 42);
        for (; i < text.size; ++i) mix(codes[i]);
      });
      hashes[index] = hash;
    }
  }
  return to_numpy(std::move(hashes));
}

}  // namespace
}  // namespace jaeda

NB_MODULE(text, module) {
  module.attr("LONGEST") = jaeda::Text::kLongest;
  module.def("survey", &jaeda::survey);
  module.def("flatten", &jaeda::flatten);
  module.def("containing", &jaeda::containing);
  module.def("digests", &jaeda::digests);
}
