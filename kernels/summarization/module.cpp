// The counts behind every kind of ROUGE, from one pass over the words.
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "skip_bigrams.hpp"
#include "subsequences.hpp"
#include "tokenizer.hpp"

namespace jaeda {
namespace {

enum class Kind {
  kNgrams,
  kLcs,
  kUnionLcs,
  kWeightedLcs,
  kWeightedUnionLcs,
  kSkip,
  kSkipAndWords,
  kSkipAndWordsButLast
};

// The kind; its order, weight or reach; and the largest product of the two lengths that it may take on.
using Request = std::tuple<Kind, double, double>;

struct Counts {
  double hits, hypothesis, reference;
};

constexpr double kMostBitsKept = 2e9;  // Walking back through two sentences takes a bit per pair of words.

class Counter {
 public:
  Counter(const Tokenizer& tokenizer, const std::vector<Request>& requests) : tokenize_(tokenizer) {
    for (const auto& [kind, parameter, limit] : requests) {
      require(parameter >= 1 &&
                  parameter <= (kind == Kind::kNgrams ? NgramMatcher::kHighestOrder : Text::kLongest),
              "the order, weight or reach is out of range");
      if (kind == Kind::kNgrams) order_ = std::max(order_, static_cast<size_t>(parameter));
      by_sentence_ |= kind == Kind::kUnionLcs || kind == Kind::kWeightedUnionLcs;
    }
  }

  // A hypothesis, then each of its references in turn.
  void read(const Text& text, bool is_reference) {
    Words& words = words_[is_reference];
    Summary& summary = is_reference ? reference_ : hypothesis_;
    tokenize_(text, words);
    summary.tokens = is_reference ? numbering_.reference(words) : numbering_.hypothesis(words);
    if (by_sentence_) find_sentences(words, summary.starts);
    if (!is_reference || !order_) return;
    ngrams_.reset(hypothesis_.tokens, numbering_.highest(), order_);
    ngrams_.add(reference_.tokens);
  }

  Counts count(const Request& request) {
    const auto [kind, parameter, limit] = request;
    const Tokens ours = hypothesis_.tokens, theirs = reference_.tokens;
    const size_t highest = numbering_.highest(), whole = static_cast<size_t>(parameter);
    const double our_size = static_cast<double>(ours.size), their_size = static_cast<double>(theirs.size);
    const Counts refused{NAN, our_size, their_size};
    if (our_size * their_size > limit) return refused;
    switch (kind) {
      case Kind::kNgrams:
        return {static_cast<double>(ngrams_.matches(whole)), std::max(our_size + 1 - parameter, 0.0),
                std::max(their_size + 1 - parameter, 0.0)};
      case Kind::kUnionLcs:
        if (hypothesis_.sentences() > 1 || reference_.sentences() > 1) {
          if (static_cast<double>(hypothesis_.longest_sentence() * reference_.longest_sentence()) >
              kMostBitsKept)
            return refused;
          return {static_cast<double>(subsequences_.by_sentence(hypothesis_, reference_, highest)), our_size,
                  their_size};
        }
        [[fallthrough]];
      case Kind::kLcs:
        return {static_cast<double>(subsequences_.length(ours, theirs, highest)), our_size, their_size};
      case Kind::kWeightedLcs:
        return {subsequences_.weighted(ours, theirs, parameter), std::pow(our_size, parameter),
                std::pow(their_size, parameter)};
      case Kind::kWeightedUnionLcs: {
        double base = 0;
        for (size_t index = 0; index < reference_.sentences(); ++index)
          base += std::pow(static_cast<double>(reference_.sentence(index).size), parameter);
        return {subsequences_.weighted_by_sentence(hypothesis_, reference_, highest, parameter),
                std::pow(our_size, parameter), base};
      }
      default: {
        Counts counts{static_cast<double>(skips_.matches(ours, theirs, highest, whole)),
                      SkipBigrams::count(ours.size, whole), SkipBigrams::count(theirs.size, whole)};
        if (kind != Kind::kSkip) add_words(kind == Kind::kSkipAndWordsButLast, counts);
        return counts;
      }
    }
  }

 private:
  void add_words(bool but_last, Counts& counts) {
    Tokens ours = hypothesis_.tokens, theirs = reference_.tokens;
    ours.size -= but_last && ours.size, theirs.size -= but_last && theirs.size;
    single_words_.reset(ours, numbering_.highest(), 1);
    single_words_.add(theirs);
    counts.hits += single_words_.matches(1);
    counts.hypothesis += static_cast<double>(ours.size), counts.reference += static_cast<double>(theirs.size);
  }

  Tokenizer tokenize_;
  size_t order_ = 0;
  bool by_sentence_ = false;
  Words words_[2];
  Numbering numbering_;
  Summary hypothesis_{}, reference_{};
  NgramMatcher ngrams_, single_words_;
  Subsequences subsequences_;
  SkipBigrams skips_;
};

void count_rouge(nb::handle hypotheses, nb::handle references, In<int64_t> offsets, size_t start, size_t stop,
                 Cutting cutting, In<uint8_t> roles, Stemmer stemmer, const std::vector<Request>& requests,
                 InOut<double, 3> counts) {
  const Units units(hypotheses, references, offsets, start, stop);
  const size_t width = counts.shape(2);
  require(counts.shape(0) == requests.size() && counts.shape(1) == 3 && units.first_reference(stop) <= width,
          "the counts have the wrong shape");
  require(roles.shape(0) > 0, "the roles must not be empty");
  nb::gil_scoped_release released;
  Counter counter({cutting, stemmer, roles.data(), roles.shape(0) - 1}, requests);
  vectorised([&] {
    for (size_t unit = start; unit < stop; ++unit) {
      const size_t first = units.first_reference(unit), last = units.first_reference(unit + 1);
      for (size_t next = first; next <= last; ++next) {
        counter.read(next == first ? units.hypothesis(unit) : units.reference(next - 1), next != first);
        for (size_t request = 0; next != first && request < requests.size(); ++request) {
          const Counts counted = counter.count(requests[request]);
          double* const out = counts.data() + request * 3 * width + next - 1;
          out[0] = counted.hits, out[width] = counted.hypothesis, out[2 * width] = counted.reference;
        }
      }
    }
  });
}

}  // namespace
}  // namespace jaeda

NB_MODULE(summarization, module) {
  using namespace jaeda;
  module.attr("HIGHEST_ORDER") = NgramMatcher::kHighestOrder;
  module.attr("LETTER") = int{kLetter};
  module.attr("ALONE") = int{kAlone};
  nb::enum_<Cutting>(module, "Cutting")
      .value("WORDS", Cutting::kWords)
      .value("CHARACTERS", Cutting::kCharacters)
      .value("SPACES", Cutting::kSpaces);
  nb::enum_<Stemmer>(module, "Stemmer")
      .value("NONE", Stemmer::kNone)
      .value("NLTK", Stemmer::kNltk)
      .value("ROUGE_155", Stemmer::kRouge155);
  nb::enum_<Kind>(module, "Kind")
      .value("NGRAMS", Kind::kNgrams)
      .value("LCS", Kind::kLcs)
      .value("UNION_LCS", Kind::kUnionLcs)
      .value("WEIGHTED_LCS", Kind::kWeightedLcs)
      .value("WEIGHTED_UNION_LCS", Kind::kWeightedUnionLcs)
      .value("SKIP", Kind::kSkip)
      .value("SKIP_AND_WORDS", Kind::kSkipAndWords)
      .value("SKIP_AND_WORDS_BUT_LAST", Kind::kSkipAndWordsButLast);
  module.def("count_rouge", &count_rouge);
}
