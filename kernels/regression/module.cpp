// Errors, variance and ranks of predicted numbers.
#include <nanobind/stl/optional.h>

#include <optional>

#include "arrays.hpp"
#include "dispatch.hpp"
#include "ranks.hpp"
#include "totals.hpp"

namespace jaeda::regression {
namespace {

using Weights = std::optional<In<double>>;

template <class Loop>
void under(const Weights& weights, size_t size, Loop loop) {
  require(!weights || weights->shape(0) == size, "one weight per row");
  nb::gil_scoped_release released;
  if (weights) {
    vectorised([&] { loop(weights->data()); });
  } else {
    vectorised([&] { loop(Unweighted{}); });
  }
}

template <class T>
Out<double> error_totals(In<T, 2> truth, In<T, 2> pred, Weights weights) {
  const size_t size = truth.shape(0), width = truth.shape(1);
  require(pred.shape(0) == size && pred.shape(1) == width, "truth and prediction differ in shape");
  std::vector<double> totals(2 * width);
  under(weights, size, [&](auto times) {
    add_errors(truth.data(), pred.data(), times, size, width, totals.data(), totals.data() + width);
  });
  return to_numpy(std::move(totals), {2, width});
}

template <class T>
Out<double> moments(In<T, 2> truth, Weights weights) {
  const size_t size = truth.shape(0), width = truth.shape(1);
  std::vector<double> found(3 * width);
  double* const origin = found.data();
  under(weights, size, [&](auto times) {
    find_spread(truth.data(), times, size, width, origin, origin + width, origin + 2 * width);
  });
  return to_numpy(std::move(found), {3, width});
}

template <class T>
void define(nb::module_& module) {
  module.def("error_totals", &error_totals<T>, nb::arg("truth").noconvert(), nb::arg("pred").noconvert(),
             nb::arg("weights").none());
  module.def("moments", &moments<T>, nb::arg("truth").noconvert(), nb::arg("weights").none());
}

}  // namespace
}  // namespace jaeda::regression

NB_MODULE(regression, module) {
  jaeda::regression::define<double>(module);
  jaeda::regression::define<float>(module);
  jaeda::regression::add_ranks(module);
}
