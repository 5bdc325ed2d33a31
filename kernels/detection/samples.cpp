#include "samples.hpp"

#include <cfloat>

namespace jaeda {
namespace {

// A detection that matched something, and in each range the number before it that matched nothing.
struct Stop {
  uint32_t misses[kRanges], match;
  uint64_t key;
};

struct Point {
  double precision;
  uint64_t key;
};

class Sampler {
 public:
  Sampler(const Ranking& ranking, const Grid& grid) : ranking_(ranking), grid_(grid), seen_(ranking.images) {}

  void add_class(size_t label, const double* objects, Samples out) {
    const Ranking::Entry* const entries = ranking_.entries.get() + ranking_.starts[label];
    const size_t size = ranking_.starts[label + 1] - ranking_.starts[label], points = grid_.recalls.size();
    ranks_.resize(size);
    for (size_t i = 0; i < size; ++i) ranks_[i] = seen_[entries[i].image]++;
    for (size_t i = 0; i < size; ++i) seen_[entries[i].image] = 0;
    for (size_t limit = 0; limit < grid_.limits.size(); ++limit) {
      find_stops(entries, size, grid_.limits[limit]);
      for (size_t range = 0; range < grid_.ranges; ++range) {
        if (!(objects[range] > 0)) continue;
        find_needs(objects[range]);
        for (size_t threshold = 0; threshold < grid_.thresholds; ++threshold) {
          const size_t at = (range * grid_.limits.size() + limit) * grid_.thresholds + threshold;
          const size_t hits = trace(range, threshold);
          points_[0].key = size ? entries[0].key : 0;
          out.recall[at] = double(hits) / objects[range];
          for (size_t i = 0; i < points; ++i) {
            const bool reached = size && needs_[i] <= hits;
            out.precision[at * points + i] = reached ? points_[needs_[i]].precision : 0;
            out.scores[at * points + i] = reached ? Ranking::score_of(points_[needs_[i]].key) : 0;
          }
        }
      }
    }
  }

 private:
  void find_stops(const Ranking::Entry* entries, size_t size, size_t limit) {
    stops_.clear();
    Stop next{};
    for (size_t i = 0; i < size; ++i) {
      const uint32_t about = entries[i].about, kept = ranks_[i] < limit;
      if (about >> kRanges) {
        next.match = (about >> kRanges) - 1, next.key = entries[i].key;
        if (kept) stops_.push_back(next);
      } else {
        for (size_t range = 0; range < kRanges; ++range) next.misses[range] += about >> range & kept;
      }
    }
    points_.resize(stops_.size() + 2);
  }

  // The fewest hits that reach each recall.
  void find_needs(double objects) {
    needs_.clear();
    for (const double recall : grid_.recalls) {
      double hits = std::max(0.0, std::floor(std::min(recall, 2.0) * objects) - 1);
      while (hits <= objects && hits / objects < recall) ++hits;
      needs_.push_back(static_cast<size_t>(hits));
    }
  }

  // Point n has the highest precision at the nth hit or beyond. Returns the number of hits.
  size_t trace(size_t range, size_t threshold) {
    uint32_t hits = 0, counted = 0;
    for (const Stop& stop : stops_) {  // Without a branch: a point that is no hit is written over.
      const size_t at = stop.match * kRanges + range;
      counted += ~ranking_.ignored[at] >> threshold & 1;
      points_[hits + 1] = {double(counted + stop.misses[range]), stop.key};
      hits += ranking_.hits[at] >> threshold & 1;
    }
    double best = 0;
    for (size_t n = hits; n > 0; --n)
      points_[n].precision = best = std::max(best, double(n) / (points_[n].precision + DBL_EPSILON));
    points_[0].precision = best;
    return hits;
  }

  const Ranking& ranking_;
  const Grid& grid_;
  std::vector<uint32_t> seen_, ranks_;
  std::vector<size_t> needs_;
  std::vector<Stop> stops_;
  std::vector<Point> points_;
};

}  // namespace

void sample(const Ranking& ranking, const Grid& grid, const double* objects, size_t first_class,
            size_t stop_class, Samples out) {
  Sampler sampler(ranking, grid);
  const size_t curves = grid.ranges * grid.limits.size() * grid.thresholds,
               size = curves * grid.recalls.size();
  for (size_t label = first_class; label < stop_class; ++label)
    sampler.add_class(label, objects + label * grid.ranges,
                      {out.precision + label * size, out.scores + label * size, out.recall + label * curves});
}

}  // namespace jaeda
