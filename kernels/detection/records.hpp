// Scans COCO annotations and results into columns. A Refusal's place is a byte offset.
#pragma once

#include <vector>

#include "json.hpp"

namespace jaeda {

struct Records {
  std::vector<int32_t> images, labels;  // Indices into the two lists of ids.
  std::string image_ids, category_ids;  // JSON arrays of the distinct ids.
  std::vector<double> boxes;            // Four a record; NaN if it has none.
  std::vector<double> scores;           // Only for results.
  std::vector<double> areas;            // Only for annotations; NaN if there is none.
  std::vector<uint8_t> crowds;          // Only for annotations.
  std::vector<int64_t> masks;           // Where each segmentation starts, or -1. Empty if no record has one.
  size_t boxless = 0;
  size_t next = 0;  // Where the first record that was not read starts; the size of the text after the last.
};

struct Document {
  Records records;
  bool has_annotations = false;
  std::string_view images, categories;  // Their JSON text, if they are there.
};

// Where a record seems to start, at or after `offset`; the size of the text if none does. This is a guess,
// which holds only if scanning the records before it ends there.
size_t guess_record(std::string_view text, size_t offset);

// The results that start in [start, stop) of a text that is one array. `start` is a record's, or the array's.
Records scan_results(std::string_view text, size_t start, size_t stop);

// An object with images, annotations and categories.
Document scan_document(std::string_view text, size_t start, bool scored);

}  // namespace jaeda
