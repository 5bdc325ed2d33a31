// Scans TREC runs and judgements into columns. Free of nanobind, so that it can be fuzzed on its own.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

namespace jaeda::trec {

enum class Fault { kNone, kTooFewColumns, kNotANumber, kNotARank };

// Consecutive lines of one query make a stretch.
struct Columns {
  std::vector<std::string_view> queries;  // Distinct, and views of the scanned text.
  std::vector<int32_t> owners;            // The query of each stretch.
  std::vector<int64_t> offsets;           // The first record of each stretch, and then their count.
  std::vector<int64_t> documents;         // Where each record's id starts in `ids`.
  std::vector<double> values;
  std::vector<int32_t> lines;
  std::unique_ptr<char[]> ids;  // Each ends in a zero byte, and eight more follow the last.
  size_t ids_size = 0;
  int32_t line_count = 0;  // Up to and including the faulty line, if there is one.
  bool ascii = true;
  Fault fault = Fault::kNone;
  std::string_view faulty_line;
};

// Judgements have 4 `columns`. A run has 6, or 5 without its tag; MS MARCO's has 3. Further
// columns are passed over.
Columns scan(std::string_view text, int columns);

// Where the closing stretch of the text starts. A last line without an end is taken to be unfinished.
size_t last_stretch(std::string_view text);

}  // namespace jaeda::trec
