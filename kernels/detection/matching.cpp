#include "matching.hpp"

#include <utility>

namespace jaeda {
namespace {

struct Object {
  double left, top, right, bottom, area;
  uint32_t taken[kRanges];
  uint8_t ranges;
  bool crowd;
};

struct Candidate {
  double iou;
  uint32_t object, passes;
};

class Matcher {
 public:
  Matcher(const Side& truth, const Side& pred, const Rules& rules)
      : truth_(truth),
        pred_(pred),
        rules_(rules),
        least_(*std::min_element(rules.thresholds.begin(), rules.thresholds.end())),
        pad_(rules.pascal ? 1 : 0),
        cell_of_(rules.classes, -1) {}

  void image(size_t image, Shape shape) {
    const int64_t first_object = truth_.offsets[image], first = pred_.offsets[image];
    const int32_t* const objects = truth_.order + first_object;
    const size_t object_count = truth_.offsets[image + 1] - first_object;
    const size_t count = pred_.offsets[image + 1] - first;
    const int32_t* const detections = best_first(pred_.order + first, count);

    // A cell is a class of this image. Those with objects come first.
    cells_.clear();
    for (size_t i = 0; i < object_count; ++i) ++cell(truth_.labels[objects[i]]).objects;
    for (size_t i = 0; i < count; ++i) ++cell(pred_.labels[detections[i]]).detections;
    uint32_t objects_before = 0, detections_before = 0;
    for (Cell& each : cells_) {
      objects_before += std::exchange(each.objects, objects_before);
      detections_before += std::exchange(each.detections, detections_before);
    }
    reader_.start_image(shape);
    objects_.resize(object_count);
    if (truth_.masks && masks_.size() < object_count) masks_.resize(object_count);
    for (size_t i = 0; i < object_count; ++i) {
      const int32_t label = truth_.labels[objects[i]];
      const uint32_t at = cells_[cell_of_[label]].objects++;
      truth_.sorted_labels[first_object + at] = label;
      truth_.ranges[first_object + at] = load_object(objects[i], at);
    }
    grouped_.resize(count);
    for (size_t i = 0; i < count; ++i) {
      const int32_t index = detections[i], label = pred_.labels[index];
      const uint32_t at = cells_[cell_of_[label]].detections++;
      grouped_[at] = index;
      pred_.sorted_labels[first + at] = label;
      pred_.sorted_scores[first + at] = pred_.scores[index];
      if (!pred_.masks) pred_.ranges[first + at] = ranges_of(detection_area(index));
    }

    out.counts.push_back(0);
    out.overlaps.push_back(0);
    Cell before{};
    for (const Cell& each : cells_) {
      if (each.objects > before.objects || pred_.masks) match_cell(before, each, pred_.ranges + first);
      cell_of_[each.label] = -1;
      before = each;
    }
  }

  Matches out;

 private:
  struct Cell {
    int32_t label;
    uint32_t objects, detections;  // First how many there are, and in the end where they stop.
  };

  Cell& cell(int32_t label) {
    if (cell_of_[label] < 0) {
      cell_of_[label] = static_cast<int32_t>(cells_.size());
      cells_.push_back({label, 0, 0});
    }
    return cells_[cell_of_[label]];
  }

  const int32_t* best_first(const int32_t* detections, size_t count) {
    const auto better = [scores = pred_.scores](int32_t a, int32_t b) { return scores[a] > scores[b]; };
    if (std::is_sorted(detections, detections + count, better)) return detections;
    sorted_.assign(detections, detections + count);
    std::stable_sort(sorted_.begin(), sorted_.end(), better);
    return sorted_.data();
  }

  uint8_t ranges_of(double area) const {
    unsigned bits = 0;
    for (size_t range = 0; range < kRanges; ++range)
      bits |= unsigned((area >= rules_.limits[2 * range]) & (area <= rules_.limits[2 * range + 1])) << range;
    return static_cast<uint8_t>(bits);
  }

  double box_area(const double* box) const { return (box[2] + pad_) * (box[3] + pad_); }

  double detection_area(size_t index) const {
    return pred_.areas && !std::isnan(pred_.areas[index]) ? pred_.areas[index]
                                                          : box_area(pred_.boxes + 4 * index);
  }

  uint8_t load_object(size_t index, size_t at) {
    const double* const box = truth_.boxes + 4 * index;
    Object& object =
        objects_[at] = {box[0], box[1], box[0] + box[2], box[1] + box[3], box_area(box), {}, 0, false};
    if (truth_.masks) reader_.read(truth_.text, truth_.masks[index], masks_[at], true, index, 0);
    const bool stated = truth_.areas && !std::isnan(truth_.areas[index]);
    const double area = stated ? truth_.areas[index] : truth_.masks ? double(masks_[at].area) : object.area;
    object.crowd = (truth_.flags[index] & kCrowd) && !rules_.pascal;
    return object.ranges = truth_.flags[index] ? 0 : ranges_of(area);
  }

  void consider(uint32_t object, double iou) {
    if (!(iou >= least_)) return;
    uint32_t passes = 0;
    for (size_t i = 0; i < rules_.thresholds.size(); ++i)
      passes |= uint32_t{iou >= rules_.thresholds[i]} << i;
    // The greatest overlap comes first. Of equals, COCO takes the last object and Pascal VOC the first.
    auto at = candidates_.end();
    while (at != candidates_.begin() && (rules_.pascal ? at[-1].iou < iou : at[-1].iou <= iou)) --at;
    candidates_.insert(at, {iou, object, passes});
  }

  void consider_boxes(const double* box, uint32_t first, uint32_t stop) {
    const double left = box[0], top = box[1], right = left + box[2], bottom = top + box[3],
                 area = box_area(box);
    for (uint32_t i = first; i < stop; ++i) {
      const Object& object = objects_[i];
      const double width = std::min(right, object.right) - std::max(left, object.left) + pad_;
      const double height = std::min(bottom, object.bottom) - std::max(top, object.top) + pad_;
      // Two negative sides must not make an area. Written without a branch, which would be a coin toss.
      const double shared = width * (0.5 * (height + std::abs(height)));
      consider(i, shared / (object.crowd ? area : area + object.area - shared));
    }
  }

  void match_cell(const Cell& before, const Cell& cell, uint8_t* ranges) {
    for (uint32_t position = before.detections; position < cell.detections; ++position) {
      const size_t index = grouped_[position], rank = position - before.detections;
      const bool may_match = cell.objects > before.objects && rank < rules_.most_detections;
      candidates_.clear();
      if (pred_.masks) {
        reader_.read(pred_.text, pred_.masks[index], mask_, may_match, index, 1);
        const double area = detection_area(index);
        ranges[position] = ranges_of(std::isnan(area) ? double(mask_.area) : area);
        for (uint32_t i = before.objects; may_match && i < cell.objects; ++i)
          consider(i, mask_iou(masks_[i], mask_, objects_[i].crowd, least_));
      } else if (may_match) {
        consider_boxes(pred_.boxes + 4 * index, before.objects, cell.objects);
      }
      if (!candidates_.empty()) assign(position, rank, ranges[position]);
    }
  }

  void assign(uint32_t position, size_t rank, uint8_t ranges) {
    if (rules_.pascal) candidates_.erase(candidates_.begin() + 1, candidates_.end());
    uint32_t hits[kRanges] = {}, ignored[kRanges] = {}, any = 0;
    for (size_t range = 0; range < kRanges; ++range) {
      for (const Candidate& candidate : candidates_) {
        Object& object = objects_[candidate.object];
        if (!(object.ranges >> range & 1)) continue;
        const uint32_t won = candidate.passes & ~object.taken[range] & ~hits[range];
        object.taken[range] |= won;
        hits[range] |= won;
        if (range == 0 && (won & 1)) out.overlaps.back() += candidate.iou;
      }
      for (const Candidate& candidate : candidates_) {
        Object& object = objects_[candidate.object];
        if (object.ranges >> range & 1) continue;
        const uint32_t won = candidate.passes & ~object.taken[range] & ~hits[range] & ~ignored[range];
        if (!object.crowd && !rules_.pascal) object.taken[range] |= won;
        ignored[range] |= won;
      }
      any |= hits[range] | ignored[range];
      if (!(ranges >> range & 1)) ignored[range] = ~hits[range];
    }
    if (!any) return;
    ++out.counts.back();
    out.positions.push_back(static_cast<int32_t>(position));
    out.ranks.push_back(static_cast<int32_t>(rank));
    out.hits.insert(out.hits.end(), hits, hits + kRanges);
    out.ignored.insert(out.ignored.end(), ignored, ignored + kRanges);
  }

  const Side truth_, pred_;
  const Rules rules_;
  const double least_, pad_;
  std::vector<int32_t> cell_of_, sorted_, grouped_;
  std::vector<Cell> cells_;
  std::vector<Object> objects_;
  std::vector<Candidate> candidates_;
  MaskReader reader_;
  std::vector<Mask> masks_;
  Mask mask_;
};

}  // namespace

Matches match(const Side& truth, const Side& pred, const int64_t* shapes, const Rules& rules,
              size_t first_image, size_t stop_image) {
  Matcher matcher(truth, pred, rules);
  for (size_t image = first_image; image < stop_image; ++image)
    matcher.image(image, {shapes[2 * image], shapes[2 * image + 1]});
  return std::move(matcher.out);
}

}  // namespace jaeda
