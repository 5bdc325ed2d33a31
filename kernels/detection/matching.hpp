// Matches each image's detections to its objects, at every threshold and for every range of sizes at once.
#pragma once

#include <vector>

#include "masks.hpp"

namespace jaeda {

inline constexpr size_t kRanges = 4, kMostThresholds = 32;
inline constexpr uint8_t kCrowd = 1, kDifficult = 2;

// The objects or the detections. Those of image i are order[offsets[i]] up to order[offsets[i + 1]].
struct Side {
  const int64_t* offsets;
  const int32_t *order, *labels;
  const double* boxes;   // x, y, width and height; NaN if there is only a mask.
  const double* areas;   // May be null, or NaN where the box or mask gives the area.
  const double* scores;  // Of detections.
  const uint8_t* flags;  // Of objects.
  const int64_t* masks;  // Where each starts in the text. Null when boxes are compared.
  std::string_view text;
  // Written at the offsets. A detection's class stays together, best first. `ranges` has a bit for each
  // range in which the object counts.
  int32_t* sorted_labels;
  double* sorted_scores;
  uint8_t* ranges;
};

struct Rules {
  std::vector<double> thresholds;
  std::array<double, 2 * kRanges> limits;  // The least and the greatest area of each range.
  size_t classes, most_detections;
  // Boxes include their last pixel, and a detection can match only the object that it overlaps most.
  bool pascal;
};

// The detections that matched something. A mask has a bit for each threshold.
struct Matches {
  std::vector<int32_t> counts;            // For each image.
  std::vector<double> overlaps;           // For each image, the IoU summed over the first threshold's hits.
  std::vector<int32_t> positions, ranks;  // Among the image's detections, and among those of its class.
  std::vector<uint32_t> hits, ignored;    // kRanges masks each.
};

// A Refusal's place is the index of an object (side 0) or a detection (side 1).
Matches match(const Side& truth, const Side& pred, const int64_t* shapes, const Rules& rules,
              size_t first_image, size_t stop_image);

}  // namespace jaeda
