#include "trec.hpp"

#include <algorithm>
#include <bitset>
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
constexpr int kEdges = 10;  // The starts and ends of five columns.
[[maybe_unused]] constexpr uint64_t kEach = 0x0101010101010101ULL;
[[maybe_unused]] constexpr uint64_t kLastBytes[4] = {0, 0, ~uint64_t{0}, ~uint64_t{0}};

bool is_blank(char c) { return static_cast<unsigned char>(c) <= ' '; }
bool is_line_end(char c) { return c == '\n' || c == '\r'; }

// The columns of the document and of its number. The query is in the first.
template <int Document, int Value>
struct Layout {
  static constexpr int kDocument = Document, kValue = Value, kEdges = 2 * (Value + 1);
};
using RankedIds = Layout<1, 2>;
using Judgements = Layout<2, 3>;
using Run = Layout<2, 4>;

template <class Form>
constexpr bool kIsRun = Form::kValue == Run::kValue;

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

// The columns of a line that matter. `edges` counts the starts and ends of its columns.
struct Line {
  int edges;
  std::string_view query, document, value;
  const char *rank, *stop;
};

template <class Form>
JAEDA_INLINE Line line_from(const char* const (&at)[kEdges], int edges, const char* stop) {
  const auto column = [&](int index) {
    return std::string_view(at[2 * index], static_cast<size_t>(at[2 * index + 1] - at[2 * index]));
  };
  return {edges, column(0), column(Form::kDocument), column(Form::kValue), at[6], stop};
}

JAEDA_INLINE uint64_t filled(const Masks& masks) {
  return ~masks.blank & (masks.line_end - 1) & ~masks.line_end;
}

template <class Form>
Line split_any(const char* start, const char* end) {
  const char* at[kEdges];
  std::fill_n(at, kEdges, start);
  int edges = 0;
  uint64_t inside = 0;
  for (const char* window = start;; window += kWindow) {
    const Masks masks = end - window >= kWindow ? classify(window) : classify_tail(window, end);
    for (uint64_t changes = filled(masks) ^ (filled(masks) << 1 | inside); changes; changes &= changes - 1) {
      if (edges < kEdges) at[edges] = window + lowest_bit(changes);
      ++edges;
    }
    if (masks.line_end) return line_from<Form>(at, edges, window + lowest_bit(masks.line_end));
    inside = filled(masks) >> 63;
  }
}

// A full line within one window takes no loop.
template <class Form>
JAEDA_INLINE Line split(const char* start, const char* end) {
  if (end - start >= kWindow) {
    const Masks masks = classify(start);
    uint64_t changes = filled(masks) ^ filled(masks) << 1;
    const int edges = static_cast<int>(std::bitset<64>(changes).count());
    if (masks.line_end && edges >= Form::kEdges) {
      const char* at[kEdges] = {};
#pragma GCC unroll 10
      for (int edge = 0; edge < Form::kEdges; ++edge, changes &= changes - 1)
        at[edge] = start + lowest_bit(changes);
      return line_from<Form>(at, edges, start + lowest_bit(masks.line_end));
    }
  }
  return split_any<Form>(start, end);
}

// Up to 15 digits with a point, all at once. One exact division rounds them correctly.
JAEDA_INLINE bool parse_short([[maybe_unused]] std::string_view word, [[maybe_unused]] const char* begin,
                              [[maybe_unused]] double& value) {
#if defined(__SSE2__)
  const char* const end = word.data() + word.size();
  const bool negative = word[0] == '-';
  const size_t size = word.size() - negative;
  if (size < 2 || size > 16 || end - begin < 17) return false;
  const auto load = [](const void* at) { return _mm_loadu_si128(static_cast<const __m128i*>(at)); };
  const auto last = [&](size_t count) { return load(reinterpret_cast<const char*>(kLastBytes) + count); };
  const __m128i bytes = load(end - 16);
  const int points = _mm_movemask_epi8(_mm_and_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('.')), last(size)));
  if (!points) return false;
  const int decimals = 15 - lowest_bit(points);
  const __m128i closed =
      _mm_or_si128(_mm_and_si128(last(decimals), bytes), _mm_andnot_si128(last(decimals), load(end - 17)));
  const __m128i digits = _mm_and_si128(_mm_sub_epi8(closed, _mm_set1_epi8('0')), last(size - 1));
  if (_mm_movemask_epi8(_mm_adds_epu8(digits, _mm_set1_epi8(127 - 9)))) return false;
  const __m128i twos = _mm_srli_epi16(_mm_mullo_epi16(digits, _mm_set1_epi16(10 << 8 | 1)), 8);
  const __m128i fours = _mm_madd_epi16(twos, _mm_set1_epi32(1 << 16 | 100));
  const __m128i eights = _mm_madd_epi16(_mm_packs_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10000));
  const int64_t whole =
      int64_t{_mm_cvtsi128_si32(eights)} * 100000000 + _mm_cvtsi128_si32(_mm_srli_epi64(eights, 32));
  value = static_cast<double>(negative ? -whole : whole) / decimal::kExactTens[decimals];
  return true;
#else
  return false;
#endif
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

template <class Form>
void scan_lines(std::string_view text, int columns, Columns& out) {
  const char* const end = text.data() + text.size();
  std::unordered_map<std::string_view, int32_t> codes;
  std::string_view last;
  char* id = out.ids.get();
  int32_t number = 0;
  for (const char* next = text.data(); next < end;) {
    const char* const start = next;
    const auto [edges, query, document, word, rank, stop] = split<Form>(start, end);
    next = stop == end ? end : stop + 1 + (*stop == '\r' && end - stop > 1 && stop[1] == '\n');
    ++number;
    if (edges == 0 || query[0] == '#') continue;

    double value = 0;
    Fault fault = Fault::kNone;
    if (edges < 2 * columns) {
      fault = Fault::kTooFewColumns;
    } else if (kIsRun<Form> && !is_digit(*rank) && *rank != '-') {
      fault = Fault::kNotARank;  // A blank inside an id would otherwise make the rank pass for the score.
    } else if (!parse_short(word, text.data(), value)) {
      const bool parsed = parse_number(word.data(), end, value) == word.data() + word.size();
      if (kIsRun<Form> ? !parsed && !parse_infinity(word, value) : !parsed || std::isinf(value))
        fault = Fault::kNotANumber;
    }
    if (fault != Fault::kNone) {
      out.fault = fault;
      out.faulty_line = {start, static_cast<size_t>(stop - start)};
      break;
    }

    if (!same_query(query, last, end)) {
      const auto [entry, is_new] = codes.try_emplace(query, static_cast<int32_t>(codes.size()));
      if (is_new) out.queries.push_back(query);
      out.owners.push_back(entry->second);
      out.offsets.push_back(static_cast<int64_t>(out.values.size()));
      last = query;
    }
    if (document.size() <= 32 && end - document.data() >= 32) {
      std::memcpy(id, document.data(), 32);
    } else {
      std::memcpy(id, document.data(), document.size());
    }
    out.documents.push_back(id - out.ids.get());
    id += document.size();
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
  if (columns < 3 || columns > 6) throw std::invalid_argument("a line has 3 to 6 columns");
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
    if (columns == 3) return scan_lines<RankedIds>(text, columns, out);
    columns == 4 ? scan_lines<Judgements>(text, columns, out) : scan_lines<Run>(text, columns, out);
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
