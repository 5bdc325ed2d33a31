// The array types that kernels take and return.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

#include "dispatch.hpp"

namespace nb = nanobind;

namespace jaeda {

template <class T, size_t Dimensions = 1>
using In = nb::ndarray<const T, nb::ndim<Dimensions>, nb::c_contig, nb::device::cpu>;

template <class T, size_t Dimensions = 1>
using InOut = nb::ndarray<T, nb::ndim<Dimensions>, nb::c_contig, nb::device::cpu>;

template <class T>
using Out = nb::ndarray<nb::numpy, T>;

// Hands a vector's memory to NumPy without a copy. Needs the GIL.
template <class T>
Out<T> to_numpy(std::vector<T>&& values, std::initializer_list<size_t> shape) {
  auto held = std::make_unique<std::vector<T>>(std::move(values));
  nb::capsule owner(held.get(), [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
  return Out<T>(held.release()->data(), shape, owner);
}

template <class T>
Out<T> to_numpy(std::vector<T>&& values) {
  const size_t size = values.size();
  return to_numpy(std::move(values), {size});
}

[[noreturn]] JAEDA_COLD inline void reject(const char* message) { throw std::invalid_argument(message); }

// Raises ValueError in Python.
inline void require(bool holds, const char* message) {
  if (!holds) reject(message);
}

}  // namespace jaeda
