// Finds the objects that a box may overlap, so that a crowded image does not cost its boxes squared.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <tuple>
#include <vector>

namespace jaeda {

struct Extent {
  double left, top, right, bottom;
};

// The objects' top left corners, in bands from the top and from left to right within each.
class Nearby {
 public:
  void clear() { corners_.clear(), anywhere_.clear(), heights_ = 0; }

  // A crowd may be any size beside a box that it covers, so it is always visited.
  void add(uint32_t object, const Extent& extent, bool crowd) {
    if (crowd) return anywhere_.push_back(object);
    corners_.push_back({extent.top, extent.left, object});
    heights_ += extent.bottom - extent.top;
  }

  void finish() {
    band_ = heights_ > 0 && heights_ < INFINITY ? heights_ / double(corners_.size()) : 1;
    for (Corner& corner : corners_) corner.band = std::floor(corner.band / band_);
    std::sort(corners_.begin(), corners_.end());
  }

  // Visits at least those whose IoU with the box reaches `least`. `pad` is added to every side.
  template <class Visit>
  void each(const Extent& box, double pad, double least, Visit visit) const {
    for (const uint32_t object : anywhere_) visit(object);
    // Such an object is at most 1 ÷ least times as wide, and as high.
    const double left = box.left - (box.right - box.left + pad) * 1.001 / least - pad,
                 top = box.top - (box.bottom - box.top + pad) * 1.001 / least - pad;
    const double right = box.right + pad, last_band = std::floor((box.bottom + pad) / band_);
    const auto end = corners_.end();
    auto at = std::lower_bound(corners_.begin(), end, Corner{std::floor(top / band_), left, 0});
    while (at != end && at->band <= last_band) {
      if (at->left < left) {
        at = std::lower_bound(at, end, Corner{at->band, left, 0});
      } else if (at->left > right) {
        at = std::upper_bound(at, end, Corner{at->band, INFINITY, 0});
      } else {
        visit(at++->object);
      }
    }
  }

 private:
  struct Corner {
    double band, left;
    uint32_t object;
    bool operator<(const Corner& other) const {
      return std::tie(band, left) < std::tie(other.band, other.left);
    }
  };

  std::vector<Corner> corners_;
  std::vector<uint32_t> anywhere_;
  double heights_ = 0, band_ = 1;
};

}  // namespace jaeda
