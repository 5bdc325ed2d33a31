// The surfaces of labelled regions, and the distances between them.
#pragma once

#include <array>
#include <cstdint>
#include <tuple>

#include "arrays.hpp"

namespace jaeda {

// Planes × rows × columns, of any integer type.
using Volume = nb::ndarray<nb::ro, nb::ndim<3>, nb::c_contig, nb::device::cpu>;

std::tuple<Out<int64_t>, Out<int64_t>> label_boxes(Volume labels);
Out<int32_t> surface_points(In<bool, 3> inside, bool flat);
Out<double> nearest_distances(In<int32_t, 2> queries, In<int32_t, 2> sites, std::array<double, 3> spacing);

}  // namespace jaeda
