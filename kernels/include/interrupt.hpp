// Lets Ctrl-C through a long loop that runs without the GIL.
#pragma once

#include "arrays.hpp"

namespace jaeda {

// A loop reports its work in steps of a few nanoseconds each. Every so often, this throws if the user has
// pressed Ctrl-C. Only the main thread sees signals, so the others ask whether it has given up on them.
class Interrupts {
 public:
  void after(size_t steps) {
    if ((steps_ += steps) > kStepsBetweenChecks) check();
  }

 private:
  static constexpr size_t kStepsBetweenChecks = size_t{1} << 24;

  JAEDA_COLD void check() {
    steps_ = 0;
    nb::gil_scoped_acquire held;
    if (PyErr_CheckSignals() < 0) throw nb::python_error();
    nb::module_::import_("jaeda._kernels.interrupts").attr("stop_if_abandoned")();
  }

  size_t steps_ = 0;
};

}  // namespace jaeda
