// A seeded mutation loop. A driver's main is `return fuzz::run(argc, argv, samples, words, callback);`.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

extern "C" void __sanitizer_set_death_callback(void (*)());

namespace fuzz {

inline std::string current;

inline void show_current() {
  std::fputs("\nThe input was: ", stderr);
  for (const unsigned char c : current) std::fprintf(stderr, c < 32 || c > 126 ? "\\x%02x" : "%c", c);
  std::fputs("\n", stderr);
}

// Ends the run if something that a driver expects of every input does not hold.
inline void expect(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "Expected: %s", what);
  show_current();
  std::_Exit(1);
}

inline void mutate(std::string& text, const std::vector<std::string>& samples,
                   const std::vector<std::string>& words, std::mt19937_64& random) {
  const auto below = [&](size_t limit) { return static_cast<size_t>(random() % limit); };
  const size_t at = below(text.size() + 1), length = std::min(1 + below(12), text.size() - at);
  switch (below(8)) {
    case 0:
      text.replace(at, 1, 1, static_cast<char>(random()));
      break;
    case 1:
      text.replace(at, 1, 1, static_cast<char>('0' + below(10)));
      break;
    case 2:
      text.erase(at, length);
      break;
    case 3:
      text.resize(at);
      break;
    case 4: {
      const std::string piece = text.substr(at, length);
      for (size_t times = 1 + below(below(8) ? 3 : 100); times > 0; --times) text.insert(at, piece);
      break;
    }
    case 5: {
      const std::string& other = samples[below(samples.size())];
      text.insert(at, other, below(other.size() + 1), below(80));
      break;
    }
    default:
      if (!words.empty()) text.replace(at, below(2) ? length : 0, words[below(words.size())]);
  }
}

// Gives `callback(std::string_view)` each sample, then mutants of them with `words` spliced in. The arguments
// are the number of rounds and the seed. The callback refuses an input by throwing std::invalid_argument.
template <class Callback>
int run(int argc, char** argv, const std::vector<std::string>& samples, const std::vector<std::string>& words,
        Callback callback) {
  const size_t rounds = argc > 1 ? std::strtoull(argv[1], nullptr, 10) : 10000;
  std::mt19937_64 random(argc > 2 ? std::strtoull(argv[2], nullptr, 10) : 0);
  __sanitizer_set_death_callback(show_current);
  size_t refused = 0;
  for (size_t round = 0; round < rounds; ++round) {
    current = samples[round % samples.size()];
    if (round >= samples.size())
      for (size_t times = 1 + random() % 3; times > 0; --times) mutate(current, samples, words, random);
    // A block of the exact size, so that reading one byte too far is caught.
    const auto block = std::make_unique<char[]>(current.size());
    std::copy(current.begin(), current.end(), block.get());
    try {
      callback(std::string_view(block.get(), current.size()));
    } catch (const std::invalid_argument&) {
      ++refused;
    }
  }
  std::printf("%zu accepted, %zu refused\n", rounds - refused, refused);
  return 0;
}

}  // namespace fuzz
