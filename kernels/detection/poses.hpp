// COCO keypoints, read from their JSON text, and their object keypoint similarity (OKS).
#pragma once

#include <vector>

#include "json.hpp"

namespace jaeda {

struct Pose {
  std::vector<double> x, y;
  std::vector<uint8_t> labelled;  // Only of a true pose.
  size_t labelled_count = 0;

  // A true object without keypoints has none that are labelled. A Refusal gets the `object` and `side`.
  // OKS rounds by more than the last bit of a coordinate, so it need not read them `exactly`.
  void read(std::string_view text, int64_t start, size_t object, int side, bool exactly = false);

  // The smallest box around all the keypoints, as x, y, width and height.
  void enclose(double* box) const;
};

class PoseSimilarity {
 public:
  // A single sigma serves any number of keypoints.
  explicit PoseSimilarity(const std::vector<double>& sigmas);

  // Refuses a pose whose keypoints are not as many as the sigmas, or as those of the poses before it.
  void check(const Pose& pose, size_t object, int side);

  // If no true keypoint is labelled, distances are to the true box made three times as wide and as high.
  // May be 0 wherever it would be below `least`.
  double operator()(const Pose& truth, const double* box, double area, const Pose& pred, double least);

 private:
  std::vector<double> variances_, exponents_;
  bool any_number_;
};

}  // namespace jaeda
