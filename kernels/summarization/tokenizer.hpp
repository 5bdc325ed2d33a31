// ROUGE's words and sentences.
#pragma once

#include "porter.hpp"
#include "text.hpp"

namespace jaeda {

enum Role : uint8_t { kSeparator, kLetter, kAlone };
enum class Cutting { kWords, kCharacters, kSpaces };
enum class Stemmer { kNone, kNltk, kRouge155 };

struct Tokenizer {
  Cutting cutting;
  Stemmer stemmer;
  const uint8_t* roles;  // Of the code points beyond ASCII. The last holds for all higher ones.
  size_t last_role;

  void operator()(const Text& text, Words& words) const {
    if (cutting == Cutting::kSpaces) {
      words.split(text);
    } else {
      words.load(text, [&](uint32_t code, uint8_t* out) {
        const uint8_t role = roles[std::min<size_t>(code, last_role)];
        *out = ' ', out += role != kLetter;
        if (role == kSeparator) return out;
        out = put_utf8(code, out);
        return *out = ' ', out + (role == kAlone);
      });
      uint8_t* const bytes = words.bytes();
      for (size_t i = 0, size = (words.length() + 31) / 32 * 32; i < size; ++i)
        bytes[i] = static_cast<uint8_t>(bytes[i] | (between(bytes[i], 'A', 'Z') ? 32 : 0));
      const uint64_t each = cutting == Cutting::kCharacters ? UINT64_MAX : 0;
      words.cut([&](const uint8_t* block) {
        const uint64_t plain = bits_where(block, is_plain);
        return Words::Marks{plain | bits_where(block, [](uint8_t byte) { return byte >= 0x80; }),
                            plain & each};
      });
    }
    if (stemmer != Stemmer::kNone) stem(words);
  }

 private:
  static JAEDA_INLINE bool is_plain(uint8_t byte) {
    return between(byte, 'a', 'z') | between(byte, '0', '9');
  }

  void stem(Words& words) const {
    for (size_t index = 0; index < words.size(); ++index) {
      uint8_t* const start = words.bytes() + words.start(index);
      const size_t size = words[index].size();
      if (size > 3 && std::all_of(start, start + size, is_plain))
        words.shorten(index, Porter(reinterpret_cast<char*>(start), size, stemmer == Stemmer::kNltk).stem());
    }
  }
};

// The index of the first word of each line that has words, and then the number of words.
inline void find_sentences(Words& words, std::vector<size_t>& starts) {
  const std::string_view text(reinterpret_cast<const char*>(words.bytes()), words.length());
  starts.assign(1, 0);
  for (size_t index = 0; index < words.size(); starts.push_back(index)) {
    const size_t line_end = text.find('\n', words.start(index));
    while (index < words.size() && words.start(index) < line_end) ++index;
  }
}

}  // namespace jaeda
