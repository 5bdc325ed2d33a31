// chrF's counts for each reference.
#pragma once

#include "ngrams.hpp"

namespace jaeda {

// Numbers characters as Numbering does words. The first 256 need no look-up.
class Characters {
 public:
  explicit Characters(bool keeps_spaces) : keeps_spaces_(keeps_spaces) {
    for (uint32_t code = 0; code < 256; ++code) kept_[code] = keeps_spaces || !is_space(code);
  }

  Tokens hypothesis(const Text& text) {
    wide_.reset(text.width > 1 ? text.size : 0);
    return numbered(text, hypothesis_, [&](uint32_t code) { return wide_.add(code); });
  }

  Tokens reference(const Text& text) {
    return numbered(text, reference_, [&](uint32_t code) { return wide_.find(code); });
  }

  size_t highest() const { return 256 + wide_.size(); }

 private:
  template <class Number>
  Tokens numbered(const Text& text, std::vector<uint32_t>& buffer, Number number) {
    uint32_t* const numbers = room(buffer, text.size);
    return {numbers, text.visit([&, length = text.size](auto codes) {
              size_t size = 0;
              for (size_t i = 0; i < length; ++i) {
                const uint32_t code = codes[i];
                if (code < 256) {
                  numbers[size] = code + 1;
                  size += kept_[code];
                } else if (keeps_spaces_ || !is_space(code)) {
                  const uint32_t found = number(code);
                  numbers[size++] = found ? 256 + found : 0;
                }
              }
              return size;
            })};
  }

  bool keeps_spaces_, kept_[256];
  Vocabulary wide_;
  std::vector<uint32_t> hypothesis_, reference_;
};

// chrF++ cuts one punctuation mark off each word: the last character, or else the first.
inline void split_off_punctuation(const Text& text, Words& plain, Words& words) {
  const auto is_mark = [](char character) {
    const uint8_t byte = static_cast<uint8_t>(character);
    return between(byte, '!', '~') && !between(byte | 32, 'a', 'z') && !between(byte, '0', '9');
  };
  plain.split(text);
  char* const start = reinterpret_cast<char*>(words.open(plain.length() + 2 * plain.size()));
  char* out = start;
  for (size_t index = 0; index < plain.size(); ++index) {
    const std::string_view word = plain[index];
    const size_t cut = is_mark(word.back()) ? word.size() - 1 : is_mark(word.front());
    out += word.copy(out, cut), *out++ = ' ';
    out += word.copy(out, word.size(), cut), *out++ = ' ';
  }
  words.close(static_cast<size_t>(out - start));
  words.cut();
}

// `counts[k, order, reference]` has the n-grams of the hypothesis, those of the reference, and the matches.
// The character orders come first, and the rest are word orders.
inline void count_chrf(nb::handle hypotheses, nb::handle references, In<int64_t> offsets, size_t start,
                       size_t stop, size_t char_order, bool keeps_spaces, InOut<int32_t, 3> counts) {
  const size_t orders = counts.shape(1), width = counts.shape(2), word_order = orders - char_order;
  const Units units(hypotheses, references, offsets, start, stop);
  require(counts.shape(0) == 3 && std::max(char_order, word_order) <= NgramMatcher::kHighestOrder &&
              units.first_reference(stop) <= width,
          "the counts have the wrong shape");
  nb::gil_scoped_release released;
  vectorised([&] {
    Characters characters(keeps_spaces);
    Words plain, hypothesis_words, reference_words;
    Numbering numbering;
    NgramMatcher matcher;
    const auto count = [&](Tokens hypothesis, Tokens reference, size_t highest, size_t order, int32_t* out) {
      matcher.reset(hypothesis, highest, order);
      matcher.add(reference);
      for (size_t n = 0; n < order; ++n, out += width) {
        // An order that the reference is too short for does not count against the hypothesis.
        out[0] = static_cast<int32_t>(hypothesis.size > n && reference.size > n ? hypothesis.size - n : 0);
        out[orders * width] = static_cast<int32_t>(reference.size > n ? reference.size - n : 0);
        out[2 * orders * width] = static_cast<int32_t>(matcher.matches(n + 1));
      }
    };
    for (size_t unit = start; unit < stop; ++unit) {
      const size_t first = units.first_reference(unit), last = units.first_reference(unit + 1);
      if (char_order) {
        const Tokens hypothesis = characters.hypothesis(units.hypothesis(unit));
        for (size_t index = first; index < last; ++index)
          count(hypothesis, characters.reference(units.reference(index)), characters.highest(), char_order,
                counts.data() + index);
      }
      if (word_order) {
        split_off_punctuation(units.hypothesis(unit), plain, hypothesis_words);
        const Tokens hypothesis = numbering.hypothesis(hypothesis_words);
        for (size_t index = first; index < last; ++index) {
          split_off_punctuation(units.reference(index), plain, reference_words);
          count(hypothesis, numbering.reference(reference_words), numbering.highest(), word_order,
                counts.data() + char_order * width + index);
        }
      }
    }
  });
}

}  // namespace jaeda
