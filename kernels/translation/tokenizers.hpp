// BLEU's tokenisers, each in one pass instead of a chain of regular expressions.
#pragma once

#include <string>

#include "interrupt.hpp"
#include "text.hpp"

namespace jaeda {

// How a character behaves. A stop is a word by itself unless it touches a number; a dash only after a digit.
enum Role : uint8_t { kLetter, kDigit, kAlone, kStop, kDash };

// Whether the last of `run` stops is cut off though a digit or the end follows. The expressions take two
// characters at a time, starting with the one before the run unless that is a digit.
JAEDA_INLINE bool last_stop_is_alone(size_t run, bool after_non_digit) {
  return (run % 2 == 1) == after_non_digit;
}

inline Text without_trailing_space(Text text) {
  while (text.size && is_space(text[text.size - 1])) --text.size;
  return text;
}

// str.replace, where `with` is no longer than `sought`.
inline void replace_all(Words& words, std::string_view sought, std::string_view with) {
  char* const bytes = reinterpret_cast<char*>(words.bytes());
  const std::string_view text(bytes, words.length());
  size_t read = 0, written = 0;
  for (size_t found; (found = text.find(sought, read)) != text.npos; read = found + sought.size()) {
    std::memmove(bytes + written, bytes + read, found - read);
    written += found - read;
    written += with.copy(bytes + written, with.size());
  }
  if (read == 0) return;
  std::memmove(bytes + written, bytes + read, text.size() - read);
  words.close(written + text.size() - read);
}

// Cuts by mteval-v13a's rules, and tells whether the text may have markup that has to go first.
inline bool cut_13a(Words& words) {
  const uint8_t* const first = words.bytes();
  const auto is_digit = [](uint8_t byte) -> bool { return between(byte, '0', '9'); };
  const auto is_stop = [](uint8_t byte) -> bool { return (byte | 2) == '.'; };  // Or a comma.
  const auto is_symbol = [](uint8_t byte) -> bool {
    const bool in_word = between(byte | 32, 'a', 'z') | between(byte, '0', '9') | (byte == '\'');
    return between(byte, '!', '~') & !in_word;
  };
  // As three comparisons, this would compile to a branch for each byte.
  const auto may_begin_markup = [](uint8_t byte) -> bool {
    return std::min(std::min<uint8_t>(byte ^ '&', byte ^ '<'), static_cast<uint8_t>(byte ^ '\n')) == 0;
  };
  bool markup = false;
  words.cut([&](const uint8_t* block) {
    Words::Marks marks{~bits_where(block, is_ascii_space), bits_where(block, is_symbol)};
    markup |= bits_where(block, may_begin_markup) != 0;
    const uint64_t digits = bits_where(block, is_digit);
    const uint64_t after_digit = digits << 1 | (block != first && is_digit(block[-1]));
    const uint64_t before_digit = digits >> 1 | uint64_t{is_digit(block[64])} << 63;
    marks.alone &= ~(bits_where(block, [](uint8_t byte) -> bool { return byte == '-'; }) & ~after_digit);
    for (uint64_t doubtful = marks.alone & before_digit; doubtful; doubtful &= doubtful - 1) {
      const uint8_t* const last = block + lowest_bit(doubtful);
      if (!is_stop(*last)) continue;
      const uint8_t* start = last;
      while (start != first && is_stop(start[-1])) --start;
      if (!last_stop_is_alone(static_cast<size_t>(last - start) + 1, start == first || !is_digit(start[-1])))
        marks.alone ^= doubtful & (0 - doubtful);
    }
    return marks;
  });
  return markup;
}

inline void tokenize_13a(const Text& text, Words& words) {
  static constexpr std::string_view kMarkup[][2] = {{"<skipped>", ""}, {"-\n", ""},   {"&quot;", "\""},
                                                    {"&amp;", "&"},    {"&lt;", "<"}, {"&gt;", ">"}};
  words.load(without_trailing_space(text));
  for (bool cleaned = false; cut_13a(words) && !cleaned; cleaned = true)
    for (const auto& [sought, with] : kMarkup) replace_all(words, sought, with);
}

// The same rules for any script. The last of the roles holds for all higher code points.
inline void tokenize_by_roles(const Text& whole, const uint8_t* roles, size_t last_role, bool trims_start,
                              Words& words) {
  const Text text = without_trailing_space(whole);
  uint8_t* const start = words.open(size_t{text.size} * 6);
  uint8_t* out = start;
  text.visit([&](auto codes) {
    const auto role_at = [&](size_t i) { return roles[std::min<size_t>(codes[i], last_role)]; };
    size_t first = 0, run = 0;
    while (trims_start && first < text.size && is_space(codes[first])) ++first;
    for (size_t i = first; i < text.size; ++i) {
      const uint8_t role = role_at(i);
      bool alone = role == kAlone;
      run = role == kStop ? run + 1 : 0;
      if (role == kDash) alone = i > first && role_at(i - 1) == kDigit;
      if (role == kStop)
        alone = (i + 1 < text.size && role_at(i + 1) != kDigit) ||
                last_stop_is_alone(run, i >= first + run && role_at(i - run) != kDigit);
      *out = ' ', out += alone;
      out = put_utf8(codes[i] >= 0x80 && is_space(codes[i]) ? ' ' : codes[i], out);
      *out = ' ', out += alone;
    }
  });
  words.close(static_cast<size_t>(out - start));
  words.cut();
}

// Any of them. Those other than 13a and none go by each code point's role.
class Tokenizer {
 public:
  Tokenizer(std::string_view name, const In<uint8_t>& roles)
      : is_13a_(name == "13a"),
        is_none_(name == "none"),
        trims_start_(name == "zh"),
        roles_(roles.data()),
        last_role_(roles.shape(0) - 1) {
    require(roles.shape(0) > 0, "the roles must not be empty");
  }

  void operator()(const Text& text, Words& words) const {
    if (is_13a_) return tokenize_13a(text, words);
    if (is_none_) return words.split(text);
    tokenize_by_roles(text, roles_, last_role_, trims_start_, words);
  }

 private:
  bool is_13a_, is_none_, trims_start_;
  const uint8_t* roles_;
  size_t last_role_;
};

// Each text with one space between its words.
inline nb::list tokenized(nb::handle strings, std::string_view name, In<uint8_t> roles) {
  const Tokenizer tokenize(name, roles);
  const Borrowed texts(strings, 0, items_of(strings).second);
  std::string bytes;
  std::vector<size_t> ends{0};
  {
    nb::gil_scoped_release released;
    Words words;
    Interrupts interrupts;
    for (size_t index = 0; index < texts.size(); ++index) {
      tokenize(texts[index], words);
      for (size_t word = 0; word < words.size(); ++word) bytes.append(word > 0, ' ').append(words[word]);
      ends.push_back(bytes.size());
      interrupts.after(words.length());
    }
  }
  nb::list spaced;
  for (size_t index = 0; index < texts.size(); ++index) {
    const auto size = static_cast<Py_ssize_t>(ends[index + 1] - ends[index]);
    PyObject* const text = PyUnicode_DecodeUTF8(bytes.data() + ends[index], size, "surrogatepass");
    if (!text) throw nb::python_error();
    spaced.append(nb::steal(text));
  }
  return spaced;
}

}  // namespace jaeda
