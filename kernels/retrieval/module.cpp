// Ranked lists: reading them, grouping them, and finding the judged documents in them.
#include <nanobind/stl/pair.h>

#include "arrays.hpp"
#include "grouping.hpp"
#include "ranking.hpp"
#include "trec.hpp"

namespace jaeda {
namespace {

std::string_view view(const In<uint8_t>& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.shape(0)};
}

nb::bytes copied(std::string_view text) { return nb::bytes(text.data(), text.size()); }

nb::tuple scan_trec(In<uint8_t> text, int columns) {
  trec::Columns out;
  {
    nb::gil_scoped_release released;
    out = trec::scan(view(text), columns);
  }
  nb::list queries;
  for (const std::string_view query : out.queries) queries.append(copied(query));
  return nb::make_tuple(queries, to_numpy(std::move(out.owners)), to_numpy(std::move(out.offsets)),
                        to_numpy(std::move(out.documents)), copied({out.ids.get(), out.ids_size}),
                        to_numpy(std::move(out.values)), to_numpy(std::move(out.lines)), out.line_count,
                        out.ascii, static_cast<int>(out.fault), copied(out.faulty_line));
}

size_t last_stretch(In<uint8_t> text) {
  nb::gil_scoped_release released;
  return trec::last_stretch(view(text));
}

}  // namespace
}  // namespace jaeda

NB_MODULE(retrieval, module) {
  using namespace jaeda;
  const auto any = nb::arg();
  const auto written = nb::arg().noconvert();  // A converted copy would take the output with it.
  module.def("scan_trec", &scan_trec);
  module.def("last_stretch", &last_stretch);
  module.def("stretches", &stretches);
  module.def("encode", &encode, any, written);
  module.def("find", &find, any, any, written);
  module.def("group", &group, any, any, written);
  module.def("rank_judged", &rank_judged, any, any, any, any, any, any, any, any, written);
  module.def("rank_order", &rank_order);
  module.def("ascending", &ascending);
  module.def("repeats", &repeats);
  module.def("found_in_order", &found_in_order);
}
