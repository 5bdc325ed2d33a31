// The unweighted curves themselves, read at any recalls: what COCO's own evaluator returns.
#pragma once

#include "curves.hpp"

namespace jaeda {

struct Grid {
  size_t ranges, thresholds;   // The first so many of each.
  std::vector<size_t> limits;  // On the detections of a class in an image.
  std::vector<double> recalls;
};

// Each is classes × ranges × limits × thresholds, and the first two also × recalls.
struct Samples {
  double *precision, *scores, *recall;
};

// `objects` is classes × ranges. Where it is 0, nothing is written.
void sample(const Ranking& ranking, const Grid& grid, const double* objects, size_t first_class,
            size_t stop_class, Samples out);

}  // namespace jaeda
