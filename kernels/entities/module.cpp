#include "spans.hpp"
#include "tags.hpp"

NB_MODULE(entities, module) {
  module.def("code_tags", &jaeda::code_tags);
  module.def("count_entities", &jaeda::count_entities);
}
