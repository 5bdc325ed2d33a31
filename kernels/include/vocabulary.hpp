// Words as numbers, so that kernels compare integers.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "text.hpp"

namespace jaeda {

// Numbers distinct words from 1. Two words get one number only if all their bytes are equal.
class Vocabulary {
 public:
  // Forgets everything. At most `most` distinct words may then be added.
  void reset(size_t most) {
    // A table this sparse seldom collides, and a collision costs a mispredicted branch.
    const size_t wanted = std::max(std::min<size_t>(most * 16, 4096), most * 3);
    size_t slots = 64;
    for (shift_ = 58; slots < wanted; --shift_) slots *= 2;
    std::memset(room(slots_, slots), 0, slots * sizeof(uint32_t));
    room(keys_, most + 2);
    most_ = most, size_ = 0;
  }

  size_t size() const { return size_; }

  // Writes each word's number, and numbers the new ones. `words` must stay as it is until `reset`.
  void add(const Words& words, uint32_t* numbers) { number<true>(words, numbers); }

  // Writes each word's number, or 0 if it was never added.
  void find(const Words& words, uint32_t* numbers) { number<false>(words, numbers); }

  // The same for integers, such as code points or pairs of numbers.
  uint32_t add(uint64_t value) {
    require(size_ <= most_, "the vocabulary is full");
    return table().number<true>(Key{value, 0}, stirred(value), kAlways, size_);
  }
  uint32_t find(uint64_t value) {
    return table().number<false>(Key{value, 0}, stirred(value), kAlways, size_);
  }

 private:
  // A short word itself, filled up with 0xff, which UTF-8 never has; or a long word's hash and kLong.
  struct Key {
    uint64_t head, tail;
  };
  static constexpr uint64_t kLong = 0xfefefefefefefefeULL, kMix = 0x9e3779b97f4a7c15ULL;
  static constexpr auto kAlways = [](uint32_t) { return true; };

  // A copy of the members, which a loop can keep in registers.
  struct Table {
    Key* keys;
    uint32_t* slots;
    size_t shift;

    // An empty slot holds 0, and key 0 is the one sought. So the only branch is on a collision.
    template <bool Adds, class Same>
    JAEDA_INLINE uint32_t number(Key key, uint64_t hash, Same same, size_t& size) const {
      keys[0] = key;
      size_t slot = hash >> shift;
      uint32_t found = slots[slot];
      while (((keys[found].head ^ key.head) | (keys[found].tail ^ key.tail)) || !same(found))
        found = slots[slot = (slot + 1) & UINT64_MAX >> shift];
      if constexpr (Adds) {
        const size_t fresh = found == 0;
        keys[size + 1] = key;
        size += fresh;
        slots[slot] = found |= static_cast<uint32_t>(size & (0 - fresh));
      }
      return found;
    }
  };

  Table table() { return {keys_.data(), slots_.data(), shift_}; }

  static JAEDA_INLINE uint64_t stirred(uint64_t bits) { return bits *= kMix, (bits ^ bits >> 32) * kMix; }

  static JAEDA_INLINE uint64_t eight_bytes(const void* start) {
    uint64_t bytes;
    std::memcpy(&bytes, start, 8);
    return bytes;
  }

  template <bool Adds>
  JAEDA_INLINE void number(const Words& words, uint32_t* numbers) {
    alignas(32) static constexpr uint64_t kFill[4] = {0, 0, UINT64_MAX, UINT64_MAX};
    require(!Adds || size_ + words.size() <= most_, "the vocabulary is full");
    const Table table = this->table();
    const uint8_t* const bytes = words.bytes_.data();
    const uint32_t *const starts = words.starts_.data(), *const ends = words.ends_.data();
    size_t size = size_;
    for (size_t index = 0, count = words.size(); index < count; ++index) {
      const size_t length = ends[index] - starts[index];
      if (length > 16) {
        size_ = size, numbers[index] = number_long<Adds>(words[index]), size = size_;
        continue;
      }
      const uint8_t* const word = bytes + starts[index];
      const char* const fill = reinterpret_cast<const char*>(kFill) + 16 - length;
      const Key key{eight_bytes(word) | eight_bytes(fill), eight_bytes(word + 8) | eight_bytes(fill + 8)};
      numbers[index] = table.number<Adds>(key, (key.tail * kMix + key.head) * kMix, kAlways, size);
    }
    size_ = size;
  }

  template <bool Adds>
  JAEDA_RARE uint32_t number_long(std::string_view word) {
    uint64_t hash = eight_bytes(word.data() + word.size() - 8) * kMix + word.size();
    for (size_t done = 0; done + 8 < word.size(); done += 8)
      hash = (hash ^ hash >> 29 ^ eight_bytes(word.data() + done)) * kMix;
    std::string_view* const spellings = room(spellings_, size_ + 2);
    spellings[0] = spellings[size_ + 1] = word;
    const auto same = [&](uint32_t found) { return spellings[found] == word; };
    return table().number<Adds>(Key{hash, kLong}, stirred(hash), same, size_);
  }

  std::vector<uint32_t> slots_;
  std::vector<Key> keys_;
  std::vector<std::string_view> spellings_;
  size_t size_ = 0, most_ = 0, shift_ = 0;
};

}  // namespace jaeda
