#pragma once

#include "arrays.hpp"

namespace jaeda::regression {

void add_ranks(nb::module_& module);

}  // namespace jaeda::regression
