// The alignment of NIST's sclite: weighted edits between texts that may have alternatives, "{ a / b c / @ }".
#pragma once

#include <limits>

#include "interrupt.hpp"
#include "text.hpp"

namespace jaeda {

// A text's words, each with the words that can come just before it. Arc 0 is the start.
class Lattice {
 public:
  struct Arcs {
    const uint32_t *first, *last;
    const uint32_t* begin() const { return first; }
    const uint32_t* end() const { return last; }
  };

  struct Arc {
    uint32_t token;
    int32_t word;
    bool silent;  // "@", which stands for no word.
    size_t first_before, last_before;

    // In float, as sclite adds them: its rounding settles some ties.
    float cost_to_skip() const { return silent ? 0.001f : 3.f; }
  };

  void read(const Words& words, const uint32_t* tokens) {
    struct Group {
      std::vector<uint32_t> entries, exits;
    };
    std::vector<Group> open;
    arcs_.assign(1, Arc{0, -1, false, 0, 0});
    before_.clear();
    ends_.assign(1, 0);
    for (size_t index = 0; index < words.size(); ++index) {
      const std::string_view word = words[index];
      if (word == "{") {
        open.push_back({ends_, {}});
      } else if (!open.empty() && (word == "/" || word == "}")) {
        Group& group = open.back();
        require(ends_ != group.entries, "an alternative is empty");
        group.exits.insert(group.exits.end(), ends_.begin(), ends_.end());
        ends_ = word == "/" ? group.entries : group.exits;
        if (word == "}") open.pop_back();
      } else {
        const size_t first = before_.size();
        before_.insert(before_.end(), ends_.begin(), ends_.end());
        ends_.assign(1, static_cast<uint32_t>(arcs_.size()));
        arcs_.push_back({tokens[index], static_cast<int32_t>(index), word == "@", first, before_.size()});
      }
    }
    require(open.empty(), "a brace is not closed");
  }

  size_t size() const { return arcs_.size(); }
  const Arc& operator[](size_t arc) const { return arcs_[arc]; }
  Arcs before(size_t arc) const {
    return {before_.data() + arcs_[arc].first_before, before_.data() + arcs_[arc].last_before};
  }
  Arcs ends() const { return {ends_.data(), ends_.data() + ends_.size()}; }

 private:
  std::vector<Arc> arcs_;
  std::vector<uint32_t> before_, ends_;
};

class Sclite {
 public:
  static constexpr size_t kMostCells = size_t{1} << 28;

  // `script.step(reference word, hypothesis word, differ)` gets each step, from the last, with -1 for no
  // word.
  template <class Script>
  void align(const Lattice& reference, const Lattice& hypothesis, Script& script) {
    width_ = hypothesis.size();
    require(reference.size() * width_ <= kMostCells, "the texts are too long");
    costs_.resize(reference.size() * width_);
    costs_[0] = 0;
    for (uint32_t row = 0; row < reference.size(); ++row) {
      for (uint32_t column = row == 0; column < width_; ++column)
        costs_[row * width_ + column] = way_into(reference, hypothesis, row, column).cost;
      interrupts_.after(4 * width_);
    }
    for (Way at = cheapest(reference.ends(), hypothesis.ends()); at.row || at.column;) {
      const Way from = way_into(reference, hypothesis, at.row, at.column);
      const Lattice::Arc &said = reference[at.row], &heard = hypothesis[at.column];
      const int32_t word = from.row == at.row || said.silent ? -1 : said.word;
      const int32_t other = from.column == at.column || heard.silent ? -1 : heard.word;
      if (word >= 0 || other >= 0) script.step(word, other, said.token != heard.token);
      at = from;
    }
  }

 private:
  struct Way {
    float cost;
    uint32_t row, column;
  };

  JAEDA_INLINE Way cheapest(Lattice::Arcs rows, Lattice::Arcs columns) const {
    Way best{std::numeric_limits<float>::infinity(), 0, 0};
    for (const uint32_t row : rows)
      for (const uint32_t column : columns)
        if (const float cost = costs_[row * width_ + column]; cost < best.cost) best = {cost, row, column};
    return best;
  }

  // Pairing the words wins a tie, and then an insertion.
  JAEDA_INLINE Way way_into(const Lattice& reference, const Lattice& hypothesis, uint32_t row,
                            uint32_t column) const {
    const Lattice::Arc &said = reference[row], &heard = hypothesis[column];
    Way pairing = cheapest(reference.before(row), hypothesis.before(column));
    Way deletion = cheapest(reference.before(row), {&column, &column + 1});
    Way insertion = cheapest({&row, &row + 1}, hypothesis.before(column));
    pairing.cost += said.token != heard.token ? 4.f : said.silent ? 1.f : 0.f;
    deletion.cost += said.cost_to_skip();
    insertion.cost += heard.cost_to_skip();
    const Way& skip = deletion.cost < insertion.cost ? deletion : insertion;
    return pairing.cost <= skip.cost ? pairing : skip;
  }

  std::vector<float> costs_;
  size_t width_ = 0;
  Interrupts interrupts_;
};

}  // namespace jaeda
