// What BLEU, chrF and ROUGE share: hypotheses with their references, and clipped n-gram matches.
#pragma once

#include "vocabulary.hpp"

namespace jaeda {

// The units `start:stop`. Unit i has the references `offsets[i]:offsets[i + 1]`. Needs the GIL as Borrowed
// does.
class Units {
 public:
  Units(nb::handle hypotheses, nb::handle references, In<int64_t> offsets, size_t start, size_t stop)
      : start(start),
        stop(stop),
        hypotheses_(hypotheses, start, stop),
        offsets_(checked(offsets, start, stop)),
        references_(references, offsets_.front(), offsets_.back()) {}

  const Text& hypothesis(size_t unit) const { return hypotheses_[unit - start]; }
  const Text& reference(size_t index) const { return references_[index - offsets_.front()]; }
  size_t first_reference(size_t unit) const { return offsets_[unit - start]; }

  const size_t start, stop;

 private:
  static std::vector<size_t> checked(In<int64_t> offsets, size_t start, size_t stop) {
    require(stop < offsets.shape(0), "one offset per unit, and one more");
    std::vector<size_t> part(offsets.data() + start, offsets.data() + stop + 1);
    require(std::is_sorted(part.begin(), part.end()), "offsets must not decrease");
    return part;
  }

  Borrowed hypotheses_;
  std::vector<size_t> offsets_;
  Borrowed references_;
};

// Tokens as numbers. A hypothesis has numbers from 1; a reference has 0 for what the hypothesis lacks.
struct Tokens {
  const uint32_t* numbers;
  size_t size;

  uint32_t operator[](size_t index) const { return numbers[index]; }
  Tokens part(size_t start, size_t stop) const { return {numbers + start, std::min(stop, size) - start}; }
};

// Numbers a hypothesis, then each of its references in turn.
class Numbering {
 public:
  Tokens hypothesis(const Words& words) {
    vocabulary_.reset(words.size());
    vocabulary_.add(words, room(hypothesis_, words.size()));
    return {hypothesis_.data(), words.size()};
  }

  Tokens reference(const Words& words) {
    vocabulary_.find(words, room(reference_, words.size()));
    return {reference_.data(), words.size()};
  }

  size_t highest() const { return vocabulary_.size(); }

 private:
  Vocabulary vocabulary_;
  std::vector<uint32_t> hypothesis_, reference_;
};

// For each number, a bit at each of up to 64 positions that hold it.
class Positions {
 public:
  template <class Use>
  JAEDA_INLINE void with(Tokens block, size_t highest, Use use) {
    uint64_t* const masks = room(masks_, highest + 1);
    uint64_t bit = 1;
    for (size_t i = 0; i < block.size; ++i, bit += bit) masks[block[i]] |= bit;
    use(static_cast<const uint64_t*>(masks));
    if (highest < 4 * block.size) {
      std::memset(masks, 0, (highest + 1) * sizeof *masks);
    } else {
      for (size_t i = 0; i < block.size; ++i) masks[block[i]] = 0;
    }
  }

 private:
  std::vector<uint64_t> masks_;
};

// Each n-gram of a reference claims the first equal one of the hypothesis that this reference has not yet
// claimed. The union over the references then holds each n-gram as often as any one of them does.
class NgramMatcher {
 public:
  static constexpr size_t kHighestOrder = 32;

  void reset(Tokens hypothesis, size_t highest, size_t order) {
    hypothesis_ = hypothesis, highest_ = highest, order_ = order;
    // Blocks overlap, so that each n-gram lies whole in the block where it starts.
    stride_ = hypothesis.size <= 64 ? 64 : 65 - order;
    blocks_ = hypothesis.size <= 64 ? 1 : (hypothesis.size - 64 + stride_ - 1) / stride_ + 1;
    std::fill_n(room(claimed_, blocks_ * order), blocks_ * order, 0);
  }

  void add(Tokens reference) {
    if (blocks_ == 1) return match_block<false>(0, reference);
    if (blocks_ > 8) return match_by_counting(reference);
    std::fill_n(room(waiting_, reference.size * order_), reference.size * order_, UINT64_MAX);
    for (size_t block = 0; block < blocks_; ++block) match_block<true>(block, reference);
  }

  uint32_t matches(size_t order) const {
    uint32_t count = 0;
    for (size_t block = 0; block < blocks_; ++block)
      count += count_bits(claimed_[block * order_ + order - 1]);
    return count;
  }

 private:
  // `equal[i]` has a bit wherever the block starts the same n-gram as position i of the reference.
  template <bool Several>
  JAEDA_INLINE void match_block(size_t block, Tokens reference) {
    uint64_t* const equal = room(equal_, reference.size + 1);
    positions_.with(hypothesis_.part(block * stride_, block * stride_ + 64), highest_,
                    [&](const uint64_t* masks) {
                      for (size_t i = 0; i < reference.size; ++i) equal[i] = masks[reference[i]];
                    });
    equal[reference.size] = 0;
    const uint64_t owned = block + 1 == blocks_ ? UINT64_MAX : UINT64_MAX >> (64 - stride_);
    for (size_t order = 0, orders = std::min(order_, reference.size); order < orders; ++order) {
      uint64_t* const waiting = Several ? waiting_.data() + order * reference.size : nullptr;
      uint64_t free = owned;
      for (size_t i = 0, count = reference.size - order; i < count; ++i) {
        const uint64_t choices = (Several ? equal[i] & waiting[i] : equal[i]) & free;
        free ^= choices & (0 - choices);
        if constexpr (Several) waiting[i] &= 0 - uint64_t{choices == 0};
        equal[i] &= equal[i + 1] >> 1;
      }
      claimed_[block * order_ + order] |= owned ^ free;
    }
  }

  // Linear in the length: an n-gram is numbered as the pair of an (n - 1)-gram and a token.
  void match_by_counting(Tokens reference) {
    ours_.assign(hypothesis_.numbers, hypothesis_.numbers + hypothesis_.size);
    theirs_.assign(reference.numbers, reference.numbers + reference.size);
    for (size_t order = 0; order < std::min(order_, reference.size); ++order) {
      if (order > 0) {
        ours_.pop_back(), theirs_.pop_back();
        pairs_.reset(ours_.size());
        for (size_t i = 0; i < ours_.size(); ++i)
          ours_[i] = pairs_.add(uint64_t{ours_[i]} << 32 | hypothesis_[i + order]);
        for (size_t i = 0; i < theirs_.size(); ++i)
          theirs_[i] = pairs_.find(uint64_t{theirs_[i]} << 32 | reference[i + order]);
      }
      counts_.assign((order ? pairs_.size() : highest_) + 1, 0);
      for (const uint32_t ngram : theirs_) ++counts_[ngram];
      for (size_t i = 0; i < ours_.size(); ++i) {
        const uint32_t matched = counts_[ours_[i]] > 0;
        counts_[ours_[i]] -= matched;
        claimed_[i / 64 * order_ + order] |= uint64_t{matched} << i % 64;
      }
    }
  }

  Tokens hypothesis_{};
  size_t highest_ = 0, order_ = 0, stride_ = 0, blocks_ = 0;
  Positions positions_;
  Vocabulary pairs_;
  std::vector<uint64_t> claimed_, equal_, waiting_;
  std::vector<uint32_t> ours_, theirs_, counts_;
};

}  // namespace jaeda
