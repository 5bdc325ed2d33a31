// The counts behind BLEU, chrF, TER and METEOR.
#include <nanobind/stl/string_view.h>

#include "bleu.hpp"
#include "chrf.hpp"
#include "meteor.hpp"
#include "ter.hpp"

NB_MODULE(translation, module) {
  module.attr("HIGHEST_ORDER") = jaeda::NgramMatcher::kHighestOrder;
  module.attr("DIGIT") = int{jaeda::kDigit};
  module.attr("ALONE") = int{jaeda::kAlone};
  module.attr("STOP") = int{jaeda::kStop};
  module.attr("DASH") = int{jaeda::kDash};
  module.def("count_bleu", &jaeda::count_bleu);
  module.def("count_chrf", &jaeda::count_chrf);
  module.def("count_ter", &jaeda::count_ter);
  module.def("count_meteor", &jaeda::count_meteor);
  module.def("stemmed", &jaeda::stemmed);
  module.def("tokenized", &jaeda::tokenized);
}
