// METEOR's matches and chunks, as NLTK aligns words: equal ones, then equal stems, then synonyms.
#pragma once

#include <string>

#include "interrupt.hpp"
#include "lists.hpp"
#include "porter.hpp"
#include "text.hpp"

namespace jaeda {

// NLTK's Porter stem of a lower-case word in any script.
inline nb::object stemmed(nb::handle word) {
  const Text text = Text::of(word.ptr());
  if (text.size < 3) return nb::borrow(word);
  // A letter beyond ASCII is a consonant, of which the rules ask only whether it is doubled.
  std::string letters(text.size, '\x80');
  for (size_t i = 0; i < text.size; ++i) {
    if (text[i] < 0x80) {
      letters[i] = static_cast<char>(text[i]);
    } else if (i && text[i - 1] >= 0x80) {
      letters[i] = static_cast<char>(letters[i - 1] ^ (text[i] != text[i - 1]));
    }
  }
  std::vector<uint32_t> codes(Porter(letters.data(), letters.size(), true).stem());
  for (size_t i = 0; i < codes.size(); ++i)
    codes[i] = letters[i] & 0x80 ? text[i] : static_cast<uint32_t>(letters[i]);
  PyObject* const stem =
      PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, codes.data(), static_cast<Py_ssize_t>(codes.size()));
  if (!stem) throw nb::python_error();
  return nb::steal(stem);
}

// Texts are lists of numbered words, of which `pairs` names a hypothesis and a reference in each column.
// Stage s gives word w the key `keys[s, w]`, and list `s * words + w` of `accepted` has the keys that suit
// it. Returns the matches and the chunks of each pair.
inline Out<int32_t> count_meteor(In<int32_t> words, In<int64_t> text_offsets, In<int64_t, 2> pairs,
                                 In<int32_t, 2> keys, In<int32_t> accepted, In<int64_t> accepted_offsets) {
  const Offsets texts(text_offsets, words.size()), suited(accepted_offsets, accepted.size());
  const size_t stages = keys.shape(0), distinct = keys.shape(1), size = pairs.shape(1);
  const auto all_below = [](const auto& array, size_t limit) {
    return std::all_of(array.data(), array.data() + array.size(),
                       [&](auto value) { return static_cast<size_t>(value) < limit; });
  };
  require(pairs.shape(0) == 2 && suited.lists == stages * distinct, "the arrays have the wrong shape");
  require(all_below(words, distinct) && all_below(keys, distinct) && all_below(accepted, distinct) &&
              all_below(pairs, texts.lists),
          "a number is out of range");
  std::vector<int32_t> counts(2 * size);
  {
    nb::gil_scoped_release released;
    Interrupts interrupts;
    // The reference's free words as linked lists, last first; and the partner of each hypothesis word.
    std::vector<int64_t> last(distinct, -1), earlier, partner;
    std::vector<uint8_t> taken;
    for (size_t pair = 0; pair < size; ++pair) {
      const size_t hypothesis = pairs(0, pair), reference = pairs(1, pair);
      const int32_t *const ours = words.data() + texts[hypothesis], *const theirs =
                                                                        words.data() + texts[reference];
      const int64_t our_size = texts[hypothesis + 1] - texts[hypothesis],
                    their_size = texts[reference + 1] - texts[reference];
      partner.assign(our_size, -1), taken.assign(their_size, false), earlier.resize(their_size);
      for (size_t stage = 0; stage < stages; ++stage) {
        const int32_t* const key = keys.data() + stage * distinct;
        for (int64_t j = 0; j < their_size; ++j)
          if (!taken[j]) earlier[j] = std::exchange(last[key[theirs[j]]], j);
        for (int64_t i = our_size; i--;) {
          if (partner[i] >= 0) continue;
          const size_t list = stage * distinct + ours[i];
          int64_t& best = partner[i];
          for (int64_t at = suited[list]; at < suited[list + 1]; ++at)
            best = std::max(best, last[accepted(at)]);
          if (best >= 0) taken[best] = true, last[key[theirs[best]]] = earlier[best];
        }
        for (int64_t j = 0; j < their_size; ++j) last[key[theirs[j]]] = -1;
        interrupts.after(static_cast<size_t>(our_size + their_size));
      }
      for (int64_t i = 0; i < our_size; ++i) {
        if (partner[i] < 0) continue;
        ++counts[pair];
        counts[size + pair] += !(i && partner[i] && partner[i - 1] == partner[i] - 1);
      }
    }
  }
  return to_numpy(std::move(counts), {2, size});
}

}  // namespace jaeda
