// Each file of the module adds its own functions.
#pragma once

#include "arrays.hpp"

namespace jaeda {

void add_label_pairs(nb::module_& module);
void add_sorted_scores(nb::module_& module);
void add_reweighted(nb::module_& module);
void add_column_ranks(nb::module_& module);

}  // namespace jaeda
