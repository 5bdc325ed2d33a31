// Python's strings, cut into words without the GIL.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "arrays.hpp"
#include "dispatch.hpp"
#include "prefetch.hpp"

#if defined(__SSE2__)
#include <emmintrin.h>
#elif defined(_MSC_VER)
#include <intrin.h>
#endif

namespace jaeda {

// The position of the lowest set bit. `bits` is not 0.
JAEDA_INLINE uint32_t lowest_bit(uint64_t bits) {
#if defined(__GNUC__)
  return static_cast<uint32_t>(__builtin_ctzll(bits));
#else
  unsigned long position;
  _BitScanForward64(&position, bits);
  return position;
#endif
}

JAEDA_INLINE uint32_t highest_bit(uint64_t bits) {
#if defined(__GNUC__)
  return 63 - static_cast<uint32_t>(__builtin_clzll(bits));
#else
  unsigned long position;
  _BitScanReverse64(&position, bits);
  return position;
#endif
}

JAEDA_INLINE uint32_t count_bits(uint64_t bits) {
#if defined(__GNUC__)
  return static_cast<uint32_t>(__builtin_popcountll(bits));
#else
  uint32_t count = 0;
  for (; bits; bits &= bits - 1) ++count;
  return count;
#endif
}

JAEDA_INLINE bool between(uint8_t byte, uint8_t low, uint8_t high) {
  return static_cast<uint8_t>(byte - low) <= static_cast<uint8_t>(high - low);
}

JAEDA_INLINE bool is_ascii_space(uint8_t byte) { return between(byte, 9, 13) | between(byte, 28, 32); }

// What str.split() splits on.
JAEDA_INLINE bool is_space(uint32_t code) {
  if (code < 0x80) return is_ascii_space(static_cast<uint8_t>(code));
  if (code < 0x2000) return code == 0x85 || code == 0xa0 || code == 0x1680;
  return code <= 0x3000 && (code <= 0x200a || code == 0x2028 || code == 0x2029 || code == 0x202f ||
                            code == 0x205f || code == 0x3000);
}

// Bit i is `test(bytes[i])`, for 64 bytes. A test without branches becomes vector instructions.
template <class Test>
JAEDA_INLINE uint64_t bits_where(const uint8_t* bytes, Test test) {
  alignas(32) uint8_t passed[64];
  for (size_t i = 0; i < 64; ++i) passed[i] = test(bytes[i]) ? 0xff : 0;
  uint64_t bits = 0;
#if defined(__SSE2__)
  for (size_t i = 0; i < 64; i += 16) {
    const __m128i part = _mm_load_si128(reinterpret_cast<const __m128i*>(passed + i));
    bits |= uint64_t{static_cast<uint32_t>(_mm_movemask_epi8(part))} << i;
  }
#else
  for (size_t i = 0; i < 64; i += 8) {
    uint64_t part = 0;
    for (size_t byte = 0; byte < 8; ++byte) part |= uint64_t{passed[i + byte]} << 8 * byte;
    bits |= ((part & 0x0101010101010101ULL) * 0x0102040810204080ULL >> 56) << i;
  }
#endif
  return bits;
}

template <class T>
JAEDA_COLD void grow(std::vector<T>& buffer, size_t size) {
  buffer.resize(size + size / 4);
}

// Makes room for `size` items, and never shrinks.
template <class T>
JAEDA_INLINE T* room(std::vector<T>& buffer, size_t size) {
  if (buffer.size() < size) grow(buffer, size);
  return buffer.data();
}

// The code points of a str, where Python keeps them.
struct Text {
  static constexpr size_t kLongest = size_t{1} << 28;  // Keeps every offset within 32 bits.

  const void* data;
  uint32_t size;
  uint8_t width;
  bool ascii;

  // Needs the GIL.
  static Text of(PyObject* string) {
    if (!PyUnicode_Check(string)) throw nb::type_error("expected a str");
#if PY_VERSION_HEX < 0x030c0000
    if (PyUnicode_READY(string) < 0) throw nb::python_error();
#endif
    const size_t size = static_cast<size_t>(PyUnicode_GET_LENGTH(string));
    require(size <= kLongest, "a text has at most 2^28 characters");
    return {PyUnicode_DATA(string), static_cast<uint32_t>(size), static_cast<uint8_t>(PyUnicode_KIND(string)),
            PyUnicode_IS_ASCII(string) != 0};
  }

  // Calls `read(codes)` with a pointer to uint8_t, uint16_t or uint32_t.
  template <class Read>
  JAEDA_INLINE auto visit(Read read) const {
    if (width == 1) return read(static_cast<const uint8_t*>(data));
    if (width == 2) return read(static_cast<const uint16_t*>(data));
    return read(static_cast<const uint32_t*>(data));
  }

  uint32_t operator[](size_t index) const {
    return visit([&](auto codes) { return uint32_t{codes[index]}; });
  }
};

// The items of a list or a tuple. Needs the GIL, and lasts only while it is held.
inline std::pair<PyObject* const*, size_t> items_of(nb::handle sequence) {
  if (!PyList_Check(sequence.ptr()) && !PyTuple_Check(sequence.ptr()))
    throw nb::type_error("expected a list");
  return {PySequence_Fast_ITEMS(sequence.ptr()),
          static_cast<size_t>(PySequence_Fast_GET_SIZE(sequence.ptr()))};
}

// The strings `start:stop` of a list or a tuple, kept alive even if another thread changes the list.
// Make and destroy it with the GIL, and read it without. Each chunk borrows its own strings, so that
// this step overlaps with the work of the other threads.
class Borrowed {
 public:
  Borrowed(nb::handle strings, size_t start, size_t stop) {
    const auto [items, size] = items_of(strings);
    require(start <= stop && stop <= size, "the span must lie within the list");
    owners_.reserve(stop - start);
    texts_.reserve(stop - start);
    for (size_t index = start; index < stop; ++index) {
      if (index + 16 < stop) prefetch(items[index + 16]);
      texts_.push_back(Text::of(items[index]));
      owners_.push_back(nb::borrow(items[index]));
    }
  }

  size_t size() const { return texts_.size(); }

  // Also starts to fetch a later text, since they are read in order.
  const Text& operator[](size_t index) const {
    const Text& later = texts_[std::min(index + 2, texts_.size() - 1)];
    const char* const bytes = static_cast<const char*>(later.data);
    const size_t size = size_t{later.size} * later.width;
    prefetch(bytes + size / 3), prefetch(bytes + size * 2 / 3), prefetch(bytes + size);
    return texts_[index];
  }

 private:
  std::vector<nb::object> owners_;
  std::vector<Text> texts_;
};

// Appends a code point as UTF-8, and returns the new end.
JAEDA_INLINE uint8_t* put_utf8(uint32_t code, uint8_t* out) {
  const auto put = [&](uint32_t byte) { *out++ = static_cast<uint8_t>(byte); };
  if (code < 0x80) return put(code), out;
  if (code < 0x800) {
    put(0xc0 | code >> 6);
  } else {
    if (code < 0x10000) {
      put(0xe0 | code >> 12);
    } else {
      put(0xf0 | code >> 18), put(0x80 | (code >> 12 & 63));
    }
    put(0x80 | (code >> 6 & 63));
  }
  return put(0x80 | (code & 63)), out;
}

// One text as UTF-8, and the words in it. Reuse it from text to text: it then allocates nothing.
class Words {
 public:
  static constexpr size_t kPadding = 128;  // Spaces follow the text, so that wide reads are safe.

  // Which of 64 bytes are in a word, and which of those are a word by themselves.
  struct Marks {
    uint64_t inside, alone;
  };

  // `text.split()`.
  void split(const Text& text) {
    load(text);
    cut();
  }

  // Copies the text. White space beyond ASCII becomes a plain space.
  void load(const Text& text) {
    load(text, [](uint32_t code, uint8_t* out) { return put_utf8(is_space(code) ? ' ' : code, out); });
  }

  // Copies the text. `put(code, out)` appends at most 6 bytes for a code beyond ASCII, and returns the end.
  template <class Put>
  void load(const Text& text, Put put) {
    if (text.ascii) {
      std::memcpy(open(text.size), text.data, text.size);
      return close(text.size);
    }
    load_beyond_ascii(text, put);
  }

  // To write or change the text in place: `open` makes room, and `close` takes the number of bytes.
  uint8_t* open(size_t most) { return room(bytes_, most + kPadding); }
  void close(size_t length) { std::memset(bytes_.data() + (length_ = length), ' ', kPadding); }
  uint8_t* bytes() { return bytes_.data(); }
  size_t length() const { return length_; }

  // Finds the words between white space.
  void cut() {
    cut([](const uint8_t* block) { return Marks{~bits_where(block, is_ascii_space), 0}; });
  }

  // Finds the words. `mark(block)` gives the Marks of each 64 bytes in turn; a space is never inside.
  template <class Mark>
  void cut(Mark mark) {
    size_t starts = 0, ends = 0;
    uint64_t last_inside = 0, last_alone = 0;
    for (size_t offset = 0; offset <= length_; offset += 64) {
      const Marks marks = mark(bytes_.data() + offset);
      const uint64_t after_inside = marks.inside << 1 | last_inside;
      const uint64_t breaks = marks.alone | marks.alone << 1 | last_alone;
      starts +=
          list_bits(marks.inside & (~after_inside | breaks), offset, room(starts_, starts + 72) + starts);
      ends += list_bits(after_inside & (~marks.inside | breaks), offset, room(ends_, ends + 72) + ends);
      last_inside = marks.inside >> 63, last_alone = marks.alone >> 63;
    }
    count_ = starts;
  }

  size_t size() const { return count_; }

  // 16 bytes may be read from the start of any word.
  std::string_view operator[](size_t index) const {
    return {reinterpret_cast<const char*>(bytes_.data()) + starts_[index], ends_[index] - starts_[index]};
  }

  size_t start(size_t index) const { return starts_[index]; }
  void shorten(size_t index, size_t length) { ends_[index] = starts_[index] + static_cast<uint32_t>(length); }

 private:
  friend class Vocabulary;

  template <class Put>
  JAEDA_RARE void load_beyond_ascii(const Text& text, Put put) {
    uint8_t* const start = open(size_t{text.size} * 6);
    close(text.visit([&, size = text.size](auto codes) {
      uint8_t* out = start;
      for (size_t done = 0; done < size;) {
        const size_t stop = std::min<size_t>(done + 16, size);
        if (done + 16 <= size && copied_ascii(codes + done, out)) {
          done += 16, out += 16;
          continue;
        }
        for (; done < stop; ++done) {
          const uint32_t code = codes[done];
          out = code < 0x80 ? put_utf8(code, out) : put(code, out);
        }
      }
      return static_cast<size_t>(out - start);
    }));
  }

  template <class Code>
  static JAEDA_INLINE bool copied_ascii(const Code* codes, uint8_t* out) {
    Code wide[16];
    uint64_t parts[2 * sizeof(Code)], all = 0;
    std::memcpy(wide, codes, sizeof wide);
    std::memcpy(parts, codes, sizeof parts);
    for (const uint64_t part : parts) all |= part;
    for (size_t i = 0; i < 16; ++i) out[i] = static_cast<uint8_t>(wide[i]);
    return !(all & ~(UINT64_MAX / static_cast<Code>(-1) * 0x7f));
  }

  // Writes in rounds, past the end if need be, since a loop that stops exactly is mispredicted.
  // Volatile keeps the compiler from packing the positions into vectors, which costs more than it saves.
  static JAEDA_INLINE size_t list_bits(uint64_t bits, size_t offset, volatile uint32_t* out) {
    const size_t count = count_bits(bits);
    const auto write = [&](size_t from, size_t to) {
      for (size_t i = from; i < to; ++i, bits &= bits - 1)
        out[i] = static_cast<uint32_t>(offset) + lowest_bit(bits | uint64_t{1} << 63);
    };
    write(0, 14);
    for (size_t done = 14; done < count; done += 4) write(done, done + 4);
    return count;
  }

  std::vector<uint8_t> bytes_;
  std::vector<uint32_t> starts_, ends_;
  size_t length_ = 0, count_ = 0;
};

}  // namespace jaeda
