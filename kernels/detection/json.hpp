// A cursor over JSON text. Values that are skipped are checked only for their quotes and brackets.
#pragma once

#include <cmath>
#include <stdexcept>
#include <string>
#include <string_view>

#include "numbers.hpp"

namespace jaeda {

inline constexpr int kDeepestNesting = 64;
inline constexpr const char* kTrailingComma = "not valid JSON: there is a comma after the last item";

// Bad input. `place` is a byte offset or the index of an object, as the function that throws it says.
struct Refusal : std::invalid_argument {
  Refusal(const std::string& message, size_t place, int side = 0)
      : std::invalid_argument(message), place(place), side(side) {}
  size_t place;
  int side;
};

struct Cursor {
  Cursor(std::string_view text, size_t offset)
      : begin(text.data()), at(begin + std::min(offset, text.size())), end(begin + text.size()) {}

  const char *begin, *at, *end;

  size_t offset() const { return static_cast<size_t>(at - begin); }

  [[noreturn]] JAEDA_INLINE void refuse(const char* message) const {
    throw_refusal(at < end ? message : "the JSON ends too soon; is the file cut short?", offset());
  }

  // The next character that is not white space, or 0 at the end.
  JAEDA_INLINE char peek() {
    for (; at < end; ++at)
      if (*at > ' ' || (*at != ' ' && *at != '\n' && *at != '\r' && *at != '\t')) return *at;
    return 0;
  }

  JAEDA_INLINE bool take(char wanted) {
    if ((at == end || *at != wanted) && peek() != wanted) return false;
    ++at;
    return true;
  }

  JAEDA_INLINE void expect(char wanted, const char* message) {
    if (!take(wanted)) refuse(message);
  }

  JAEDA_INLINE bool take_word(std::string_view word) {
    if (peek() != word[0] || std::string_view(at, end - at).substr(0, word.size()) != word) return false;
    at += word.size();
    return true;
  }

  // After an item: true if another follows, false at the closing bracket.
  JAEDA_INLINE bool more(char closing) {
    if (take(',')) return true;
    expect(closing,
           closing == ']' ? "not valid JSON: expected ',' or ']'" : "not valid JSON: expected ',' or '}'");
    return false;
  }

  JAEDA_INLINE double number(const char* message) {
    if (at < end) at += *at == ' ';
    double value = 0;
    const char* stop = decimal::parse_short(at, end, value);
    if (!stop) {
      if (peek() == '"') refuse("there is text where a number belongs; write numbers without quotes");
      double any = 0;
      stop = decimal::parse_any(at, end, any);
      if (!stop || std::isinf(any)) refuse(message);
      value = any;
    }
    at = stop;
    return value;
  }

  // As `number`, but a long one may be off in its last bit. Their lengths vary, so this has no loop.
  JAEDA_INLINE double near_number(const char* message) {
    using namespace decimal;
    if (end - at < 40) return number(message);
    at += *at == ' ';
    const auto length = [](uint64_t values) {
      const uint64_t stops = non_digits(values);
      return stops ? lowest_bit(stops) / 8 : 8;
    };
    const auto leading = [](uint64_t values, int count) {
      return joined(values << 4 * (8 - count) << 4 * (8 - count));
    };
    const int whole = length(values_at(at));
    const char* const fraction = at + whole + 1;
    const int first = length(values_at(fraction));
    if (whole == 0 || whole == 8 || at[whole] != '.' || first < 8) return number(message);
    const int second = length(values_at(fraction + 8)), third = second / 8 * length(values_at(fraction + 16));
    const char* const stop = fraction + 8 + second + third;
    if (third == 8 || (*stop | 0x20) == 'e') return number(message);
    const uint64_t digits =
        joined(values_at(fraction)) * kTens[second] + leading(values_at(fraction + 8), second);
    const double value =
        double(int64_t(leading(values_at(at), whole))) + double(int64_t(digits)) / kExactTens[8 + second];
    at = stop;
    return value;
  }

  // The text between the quotes, with its escapes as they are. The cursor is on the opening quote.
  std::string_view string() {
    const char* const first = ++at;
    while (true) {
      const auto* quote = static_cast<const char*>(std::memchr(at, '"', end - at));
      at = quote ? quote + 1 : end;
      if (!quote) refuse("");
      const char* plain = quote;
      while (plain[-1] == '\\') --plain;
      if ((quote - plain) % 2 == 0) return {first, static_cast<size_t>(quote - first)};
    }
  }

  std::string_view key() {
    if (peek() == '}') refuse(kTrailingComma);
    if (peek() != '"') refuse("not valid JSON: expected a key in double quotes");
    const std::string_view name = string();
    expect(':', "not valid JSON: expected ':'");
    return name;
  }

  // Passes any value, and gives its text.
  std::string_view value() {
    const char opening = peek();
    const char* const first = at;
    if (opening == '"') {
      string();
    } else if (opening == '[' || opening == '{') {
      skip_nested();
    } else if (double ignored; const char* stop = parse_number(at, end, ignored)) {
      at = stop;
    } else if (!take_word("null") && !take_word("true") && !take_word("false") && !take_word("NaN") &&
               !take_word("Infinity") && !take_word("-Infinity")) {  // Python writes the last three.
      refuse("not valid JSON: expected a value");
    }
    return {first, static_cast<size_t>(at - first)};
  }

  void finish() {
    peek();
    if (at < end) refuse("not valid JSON: there is more after its end");
  }

 private:
  [[noreturn]] static void throw_refusal(const char* message, size_t offset) {
    throw Refusal(message, offset);
  }

  // Passes numbers and separators eight bytes at a time. Brackets and letters have the bit 0x40.
  JAEDA_INLINE void skip_numbers() {
    using decimal::kEachByte;
    const char* next = at;
    for (; end - next >= 8; next += 8) {
      const uint64_t word = eight_bytes(next), quotes = word ^ kEachByte * '"';
      const uint64_t stops = (word << 1 | ((quotes - kEachByte) & ~quotes)) & kEachByte * 0x80;
      if (stops) {
        next += lowest_bit(stops) / 8;
        break;
      }
    }
    at = next;
  }

  void skip_nested() {
    uint64_t braces = 0;  // A bit for each open level.
    int depth = 0;
    do {
      skip_numbers();
      if (at == end) refuse("");
      const char c = *at;
      if (c == '"') {
        string();
        continue;
      }
      if (c == '[' || c == '{') {
        if (++depth > kDeepestNesting) refuse("a value is nested more than 64 deep");
        braces = braces << 1 | (c == '{');
      } else if (c == ']' || c == '}') {
        if ((braces & 1) != (c == '}')) refuse("not valid JSON: the brackets do not pair up");
        braces >>= 1;
        --depth;
      }
      ++at;
    } while (depth > 0);
  }
};

}  // namespace jaeda
