// Undoes PNG's filters a run at a time. Within a segment the filtered bytes are zero, and the pixels then
// repeat their neighbours.
#include "png.hpp"

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "runs.hpp"

namespace jaeda {
namespace {

enum Filter { kNone, kSub, kUp, kAverage, kPaeth };

int predicted(int filter, int left, int up, int corner) {
  if (filter != kPaeth) return filter == kSub ? left : filter == kUp ? up : (left + up) / 2;
  const int from_left = std::abs(up - corner), from_up = std::abs(left - corner);
  const int from_corner = std::abs(left + up - 2 * corner);
  return from_left <= from_up && from_left <= from_corner ? left : from_up <= from_corner ? up : corner;
}

void unfilter(int filter, const uint8_t* bytes, const int32_t* upper, int32_t* row, size_t width) {
  if (filter == kNone) {
    for (size_t x = 0; x < width; ++x, bytes += 3) row[x] = bytes[0] | bytes[1] << 8 | bytes[2] << 16;
    return;
  }
  for (size_t x = 0, zeros_end = 0; x < width;) {
    if (x >= zeros_end && !bytes[3 * x]) zeros_end = end_of_run(bytes, 3 * x, 3 * width) / 3;
    const int32_t left = x ? row[x - 1] : 0, corner = x ? upper[x - 1] : 0;
    if (x < zeros_end && (filter == kUp || (filter == kPaeth && left == corner))) {
      std::copy(upper + x, upper + zeros_end, row + x);
      x = zeros_end;
    } else if (x < zeros_end &&
               (filter == kSub || (upper[x] == corner && (filter == kPaeth || left == corner)))) {
      const size_t end = filter == kSub ? zeros_end : end_of_run(upper, x, zeros_end);
      std::fill(row + x, row + end, left);
      x = end;
    } else {
      int32_t id = 0;
      for (int shift = 0; shift < 24; shift += 8) {
        const int guess =
            predicted(filter, left >> shift & 255, upper[x] >> shift & 255, corner >> shift & 255);
        id |= ((bytes[3 * x + shift / 8] + guess) & 255) << shift;
      }
      row[x++] = id;
    }
  }
}

}  // namespace

Out<int32_t> colour_ids(In<uint8_t, 2> scanlines) {
  const size_t height = scanlines.shape(0), pitch = scanlines.shape(1), width = pitch / 3;
  require(pitch % 3 == 1, "a scanline is a filter and three bytes a pixel");
  std::unique_ptr<int32_t[]> ids(new int32_t[height * width]);  // A vector would first be filled with zeros.
  {
    nb::gil_scoped_release released;
    const std::vector<int32_t> zeros(width);
    for (size_t y = 0; y < height; ++y) {
      const uint8_t* const line = scanlines.data() + y * pitch;
      require(line[0] <= kPaeth, "a scanline has an unknown filter");
      unfilter(line[0], line + 1, y ? &ids[(y - 1) * width] : zeros.data(), &ids[y * width], width);
    }
  }
  nb::capsule owner(ids.get(), [](void* held) noexcept { delete[] static_cast<int32_t*>(held); });
  return Out<int32_t>(ids.release(), {height, width}, owner);
}

}  // namespace jaeda
