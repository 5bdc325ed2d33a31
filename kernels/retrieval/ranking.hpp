// Finds documents in ranked lists. An id is an integer, or with `text` the place in it of a C string.
#pragma once

#include <utility>

#include "arrays.hpp"

namespace jaeda {

int64_t rank_judged(In<int64_t> offsets, In<int64_t> items, nb::bytes text, In<double> scores,
                    In<int32_t> units, In<int64_t> judged_offsets, In<int64_t> judged_items,
                    nb::bytes judged_text, InOut<int32_t> ranks);

Out<int64_t> rank_order(In<int64_t> offsets, In<int64_t> items, nb::bytes text, In<double> scores);

bool ascending(In<int64_t> offsets, In<int64_t> ranks);

Out<int64_t> repeats(In<int64_t> offsets, In<int64_t> items, nb::bytes text);

std::pair<Out<int64_t>, Out<int64_t>> found_in_order(In<int64_t> offsets, In<int32_t> ranks);

}  // namespace jaeda
