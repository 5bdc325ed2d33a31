// The counts behind BLEU and chrF.
#include <nanobind/stl/string_view.h>

#include "bleu.hpp"
#include "chrf.hpp"

NB_MODULE(translation, module) {
  module.attr("HIGHEST_ORDER") = jaeda::NgramMatcher::kHighestOrder;
  module.attr("DIGIT") = int{jaeda::kDigit};
  module.attr("ALONE") = int{jaeda::kAlone};
  module.attr("STOP") = int{jaeda::kStop};
  module.attr("DASH") = int{jaeda::kDash};
  module.def("count_bleu", &jaeda::count_bleu);
  module.def("count_chrf", &jaeda::count_chrf);
}
