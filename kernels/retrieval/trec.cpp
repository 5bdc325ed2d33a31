#include "trec.hpp"

#include <cmath>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <unordered_map>

#include "dispatch.hpp"
#include "numbers.hpp"

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

namespace jaeda::trec {
namespace {

constexpr int kWindow = 64;
constexpr int kEdges = 11;  // The start and end of five columns, and the start of the sixth.

bool is_blank(char c) { return static_cast<unsigned char>(c) <= ' '; }
bool is_line_end(char c) { return c == '\n' || c == '\r'; }

// A bit for each byte of a window.
struct Masks {
  uint64_t blank = 0, line_end = 0;
};

JAEDA_INLINE Masks classify(const char* at) {
  Masks masks;
#if defined(__SSE2__)
  for (int part = 0; part < kWindow; part += 16) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(at + part));
    const __m128i blank = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(' ')), bytes);
    const __m128i line_end =
        _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('\n')), _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\r')));
    masks.blank |= static_cast<uint64_t>(_mm_movemask_epi8(blank)) << part;
    masks.line_end |= static_cast<uint64_t>(_mm_movemask_epi8(line_end)) << part;
  }
#else
  constexpr uint64_t kEach = 0x0101010101010101ULL;
  const auto below = [](uint64_t word, uint64_t limit) {
    const uint64_t tops = ~(((word & kEach * 0x7f) + kEach * (0x80 - limit)) | word) & kEach * 0x80;
    return (tops >> 7) * 0x0102040810204080ULL >> 56;
  };
  for (int part = 0; part < kWindow; part += 8) {
    const uint64_t word = eight_bytes(at + part);
    masks.blank |= below(word, ' ' + 1) << part;
    masks.line_end |= (below(word ^ kEach * '\n', 1) | below(word ^ kEach * '\r', 1)) << part;
  }
#endif
  return masks;
}

Masks classify_tail(const char* at, const char* end) {
  char padded[kWindow];
  std::memset(padded, '\n', kWindow);
  std::memcpy(padded, at, end - at);
  return classify(padded);
}

// Finds where the line's first columns start and end. Returns how many edges there are.
JAEDA_INLINE int split(const char* line, const char* end, const char* (&edges)[kEdges], const char*& stop) {
  int count = 0;
  uint64_t inside = 0;
  for (const char* window = line;; window += kWindow) {
    const Masks masks = end - window >= kWindow ? classify(window) : classify_tail(window, end);
    const uint64_t filled = ~masks.blank & (masks.line_end - 1) & ~masks.line_end;
    uint64_t changes = filled ^ (filled << 1 | inside);
    if (window == line) {  // Apart from the loop below, so that it unrolls.
      for (; count < kEdges && changes; changes &= changes - 1) edges[count++] = line + lowest_bit(changes);
    } else {
      for (; count < kEdges && changes; changes &= changes - 1) edges[count++] = window + lowest_bit(changes);
    }
    if (masks.line_end) {
      stop = window + lowest_bit(masks.line_end);
      return count;
    }
    inside = filled >> 63;
  }
}

bool parse_infinity(std::string_view word, double& value) {
  value = (word[0] == '-' ? -1 : 1) * std::numeric_limits<double>::infinity();
  if (word[0] == '-' || word[0] == '+') word.remove_prefix(1);
  return word == "inf" || word == "Inf" || word == "INF" || word == "Infinity";
}

JAEDA_INLINE bool same_query(std::string_view query, std::string_view last, const char* end) {
  if (query.size() != last.size()) return false;
  if (query.size() > 8 || end - query.data() < 8) return query == last;
  return (eight_bytes(query.data()) ^ eight_bytes(last.data())) << (64 - 8 * query.size()) == 0;
}

template <bool IsRun>
void scan_lines(std::string_view text, int columns, Columns& out) {
  constexpr int kValue = IsRun ? 8 : 6;
  const char* const end = text.data() + text.size();
  std::unordered_map<std::string_view, int32_t> codes;
  std::string_view last;
  char* id = out.ids.get();
  int32_t number = 0;
  for (const char* next = text.data(); next < end;) {
    const char *const line = next, *edges[kEdges], *stop;
    const int count = split(line, end, edges, stop);
    next = stop == end ? end : stop + 1 + (*stop == '\r' && end - stop > 1 && stop[1] == '\n');
    ++number;
    if (count == 0 || *edges[0] == '#') continue;

    double value = 0;
    Fault fault = Fault::kNone;
    if (count < 2 * columns - 1) {
      fault = Fault::kTooFewColumns;
    } else if (IsRun && !is_digit(*edges[6]) && *edges[6] != '-') {
      fault = Fault::kNotARank;  // A blank inside an id would otherwise make the rank pass for the score.
    } else if (parse_number(edges[kValue], end, value) != edges[kValue + 1]) {
      const std::string_view word(edges[kValue], edges[kValue + 1] - edges[kValue]);
      if (!IsRun || !parse_infinity(word, value)) fault = Fault::kNotANumber;
    } else if (!IsRun && std::isinf(value)) {
      fault = Fault::kNotANumber;
    }
    if (fault != Fault::kNone) {
      out.fault = fault;
      out.faulty_line = {line, static_cast<size_t>(stop - line)};
      break;
    }

    const std::string_view query(edges[0], edges[1] - edges[0]);
    if (!same_query(query, last, end)) {
      const auto [entry, is_new] = codes.try_emplace(query, static_cast<int32_t>(codes.size()));
      if (is_new) out.queries.push_back(query);
      out.owners.push_back(entry->second);
      out.offsets.push_back(static_cast<int64_t>(out.values.size()));
      last = query;
    }
    const size_t size = edges[5] - edges[4];
    if (size <= 32 && end - edges[4] >= 32) {
      std::memcpy(id, edges[4], 32);
    } else {
      std::memcpy(id, edges[4], size);
    }
    out.documents.push_back(id - out.ids.get());
    id += size;
    *id++ = 0;
    out.values.push_back(value);
    out.lines.push_back(number);
  }
  std::memset(id, 0, 8);
  out.ids_size = id + 8 - out.ids.get();
  out.offsets.push_back(static_cast<int64_t>(out.values.size()));
  out.line_count = number;
}

}  // namespace

Columns scan(std::string_view text, int columns) {
  if (columns < 4 || columns > 6) throw std::invalid_argument("a TREC file has 4 to 6 columns");
  if (text.size() >= size_t{1} << 31) throw std::invalid_argument("scan less than 2 GiB at a time");
  Columns out;
  out.ids.reset(new char[text.size() + 40]);
  const size_t likely = text.size() / 24;
  out.documents.reserve(likely);
  out.values.reserve(likely);
  out.lines.reserve(likely);
  vectorised([&] {
    unsigned char seen = 0;
    for (const char c : text) seen |= static_cast<unsigned char>(c);
    out.ascii = seen < 0x80;
    columns == 4 ? scan_lines<false>(text, columns, out) : scan_lines<true>(text, columns, out);
  });
  return out;
}

size_t last_stretch(std::string_view text) {
  size_t stop = text.size();
  while (stop > 0 && !is_line_end(text[stop - 1])) --stop;
  std::string_view last;
  size_t first = 0;
  while (stop > 0) {
    size_t start = stop - 1;
    while (start > 0 && !is_line_end(text[start - 1])) --start;
    size_t from = start;
    while (from < stop && is_blank(text[from])) ++from;
    size_t to = from;
    while (to < stop && !is_blank(text[to])) ++to;
    if (from < to && text[from] != '#') {
      const std::string_view query = text.substr(from, to - from);
      if (!last.empty() && query != last) return first;
      last = query;
      first = start;
    }
    stop = start;
  }
  return 0;
}

}  // namespace jaeda::trec
