// PNG's filters are undone a run at a time, and no pixel is ever written: within a segment the filtered
// bytes are zero, and the pixels then repeat their neighbours.
#include "id_runs.hpp"

#include <algorithm>
#include <cstdlib>

#include "runs.hpp"
#include "tally.hpp"

namespace jaeda {
namespace {

enum Filter { kNone, kSub, kUp, kAverage, kPaeth };

struct Run {
  size_t end;
  int32_t id;
};

int predicted(int filter, int left, int up, int corner) {
  if (filter != kPaeth) return filter == kSub ? left : filter == kUp ? up : (left + up) / 2;
  const int from_left = std::abs(up - corner), from_up = std::abs(left - corner);
  const int from_corner = std::abs(left + up - 2 * corner);
  return from_left <= from_up && from_left <= from_corner ? left : from_up <= from_corner ? up : corner;
}

int32_t unfiltered(int filter, const uint8_t* bytes, int32_t left, int32_t up, int32_t corner) {
  int32_t id = 0;
  for (int shift = 0; shift < 24; shift += 8) {
    const int guess = predicted(filter, left >> shift & 255, up >> shift & 255, corner >> shift & 255);
    id |= ((bytes[shift / 8] + guess) & 255) << shift;
  }
  return id;
}

// `upper` covers the row above. Returns the end of the row's own runs.
Run* unfilter(int filter, const uint8_t* bytes, size_t width, const Run* upper, Run* runs) {
  if (filter == kNone) {
    for (size_t x = 0; x < width; x = runs++->end)
      *runs = {end_of_run<3>(bytes, x, width), bytes[3 * x] | bytes[3 * x + 1] << 8 | bytes[3 * x + 2] << 16};
    return runs;
  }
  int32_t left = 0, corner = 0;
  for (size_t x = 0, zeros_end = 0; x < width;) {
    if (x >= zeros_end && !(bytes[3 * x] | bytes[3 * x + 1] | bytes[3 * x + 2]))
      zeros_end = end_of_run<3>(bytes, x, width);
    const int32_t up = upper->id;
    const bool as_up = filter == kUp || (filter == kPaeth && left == corner);
    const bool as_left =
        filter == kSub || (up == corner && (filter == kPaeth || (filter == kAverage && left == up)));
    const bool repeats = x < zeros_end && (as_up || as_left);
    const int32_t id = !repeats ? unfiltered(filter, bytes + 3 * x, left, up, corner) : as_up ? up : left;
    runs += x && id != left;
    x = repeats ? std::min(zeros_end, upper->end) : x + 1;
    *runs = {x, id};
    left = id, corner = up;
    upper += x == upper->end;
  }
  return runs + 1;
}

}  // namespace

Out<int32_t> colour_runs(In<uint8_t, 2> scanlines) {
  const size_t height = scanlines.shape(0), pitch = scanlines.shape(1), width = pitch / 3;
  require(width && pitch % 3 == 1, "a scanline is a filter and three bytes a pixel");
  require(height * width <= INT32_MAX, "too many pixels");
  std::vector<int32_t> found;
  {
    nb::gil_scoped_release released;
    std::vector<Run> upper(width, {width, 0}), own(width);
    for (size_t y = 0; y < height; ++y, upper.swap(own)) {
      const uint8_t* const line = scanlines.data() + y * pitch;
      require(line[0] <= kPaeth, "a scanline has an unknown filter");
      const Run* const end = unfilter(line[0], line + 1, width, upper.data(), own.data());
      for (const Run* run = own.data(); run < end; ++run) {
        if (!found.empty() && found.back() == run->id) found.resize(found.size() - 2);
        found.push_back(static_cast<int32_t>(y * width + run->end)), found.push_back(run->id);
      }
    }
  }
  const size_t count = found.size() / 2;
  return to_numpy(std::move(found), {count, 2});
}

Out<int64_t> count_runs(In<int32_t, 2> truth, In<int32_t, 2> pred) {
  require(truth.shape(1) == 2 && pred.shape(1) == 2, "a run is its end and its id");
  std::vector<int64_t> found;
  {
    nb::gil_scoped_release released;
    WideTally tally;
    const int32_t *first = truth.data(), *second = pred.data();
    for (int32_t start = 0; first < truth.data() + truth.size() && second < pred.data() + pred.size();) {
      const int32_t end = std::min(first[0], second[0]);
      require(end > start, "the runs must be in order");
      tally.add(first[1], second[1], end - std::exchange(start, end));
      first += 2 * (first[0] == end), second += 2 * (second[0] == end);
    }
    std::vector<PairCount> counts;
    tally.drain(counts);
    for (const PairCount& count : counts) found.insert(found.end(), {count.truth, count.pred, count.pixels});
  }
  const size_t count = found.size() / 3;
  return to_numpy(std::move(found), {count, 3});
}

}  // namespace jaeda
