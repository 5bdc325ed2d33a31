// Groups and matches integer ids.
#pragma once

#include <utility>

#include "arrays.hpp"

namespace jaeda {

std::pair<Out<int64_t>, Out<int64_t>> stretches(In<int64_t> keys, int64_t start, int64_t previous);

Out<int64_t> encode(In<int64_t> keys, InOut<int32_t> codes);

void find(In<int64_t> known, In<int64_t> keys, InOut<int32_t> places);

Out<int64_t> group(In<int32_t> codes, size_t count, InOut<int64_t> order);

}  // namespace jaeda
