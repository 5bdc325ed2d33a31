// Porter's stemmer (1980), with the changes of NLTK or of ROUGE-1.5.5.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <string_view>

namespace jaeda {

// Stems a lower-case word of three letters or more, a byte each, in place. A stem is never longer than its
// word.
class Porter {
 public:
  Porter(char* letters, size_t size, bool as_nltk) : letters_(letters), size_(size), as_nltk_(as_nltk) {}

  size_t stem() {
    if (as_nltk_ && irregular()) return size_;
    plural();
    past_and_gerund();
    if (ends("y") && (as_nltk_ ? size_ > 2 && consonant(size_ - 2) : has_vowel(size_ - 1)))
      letters_[size_ - 1] = 'i';
    double_suffix();
    first_of({{"icate", "ic"},
              {"ative", ""},
              {"alize", "al"},
              {"iciti", "ic"},
              {"ical", "ic"},
              {"ful", ""},
              {"ness", ""}},
             1);
    last_suffix();
    if (ends("e")) {
      const size_t syllables = measure(size_ - 1);
      size_ -= syllables > 1 || (syllables == 1 && !short_syllable(size_ - 1));
    }
    if (ends("ll") && measure(size_) > 1) --size_;
    return size_;
  }

 private:
  struct Rule {
    std::string_view suffix, with;
  };

  bool irregular() {
    static constexpr Rule kWords[] = {
        {"sky", "sky"},        {"skies", "sky"},       {"dying", "die"},        {"lying", "lie"},
        {"tying", "tie"},      {"news", "news"},       {"innings", "inning"},   {"inning", "inning"},
        {"outings", "outing"}, {"outing", "outing"},   {"cannings", "canning"}, {"canning", "canning"},
        {"howe", "howe"},      {"proceed", "proceed"}, {"exceed", "exceed"},    {"succeed", "succeed"}};
    for (const Rule& word : kWords)
      if (size_ == word.suffix.size() && ends(word.suffix)) return replace(word), true;
    return false;
  }

  void plural() {
    if (ends("sses") || (ends("ies") && !(as_nltk_ && size_ == 4))) {
      size_ -= 2;
    } else if (ends("s") && !ends("ss")) {
      --size_;
    }
  }

  void past_and_gerund() {
    if (as_nltk_ && ends("ied")) return replace({"ied", size_ == 4 ? "ie" : "i"});
    if (first_of({{"eed", "ee"}}, 1)) return;
    const size_t ending = ends("ed") ? 2 : ends("ing") ? 3 : 0;
    if (!ending || !has_vowel(size_ - ending)) return;
    size_ -= ending;
    const char last = letters_[size_ - 1];
    if (size_ > 1 && last == letters_[size_ - 2] && consonant(size_ - 1)) {
      size_ -= last != 'l' && last != 's' && last != 'z' && (as_nltk_ || last != 'y');
    } else if (ends("at") || ends("bl") || ends("iz") || (measure(size_) == 1 && short_syllable(size_))) {
      letters_[size_++] = 'e';
    }
  }

  void double_suffix() {
    if (as_nltk_) {
      first_of({{"alli", "al"}}, 1);
      if (first_of({{"fulli", "ful"}}, 1) || (ends("logi") && first_of({{"ogi", "og"}}, 1))) return;
    }
    first_of({{"ational", "ate"}, {"tional", "tion"}, {"enci", "ence"}, {"anci", "ance"}, {"izer", "ize"},
              {"bli", "ble"},     {"alli", "al"},     {"entli", "ent"}, {"eli", "e"},     {"ousli", "ous"},
              {"ization", "ize"}, {"ation", "ate"},   {"ator", "ate"},  {"alism", "al"},  {"iveness", "ive"},
              {"fulness", "ful"}, {"ousness", "ous"}, {"aliti", "al"},  {"iviti", "ive"}, {"biliti", "ble"},
              {"logi", "log"}},
             1);
  }

  // NLTK tries one suffix only. ROUGE-1.5.5 goes on with what is left.
  void last_suffix() {
    const bool tried = first_of({{"al", ""},
                                 {"ance", ""},
                                 {"ence", ""},
                                 {"er", ""},
                                 {"ic", ""},
                                 {"able", ""},
                                 {"ible", ""},
                                 {"ant", ""},
                                 {"ement", ""},
                                 {"ou", ""},
                                 {"ism", ""},
                                 {"ate", ""},
                                 {"iti", ""},
                                 {"ous", ""},
                                 {"ive", ""},
                                 {"ize", ""}},
                                2);
    if (tried && as_nltk_) return;
    if (first_of({{"ment", ""}}, 2) && as_nltk_) return;
    if (!first_of({{"ent", ""}}, 2) && (ends("sion") || ends("tion"))) first_of({{"ion", ""}}, 2);
  }

  // Applies the first rule whose suffix fits, if enough of the word is left. Tells whether one fitted.
  bool first_of(std::initializer_list<Rule> rules, size_t least_measure) {
    for (const Rule& rule : rules) {
      if (!ends(rule.suffix)) continue;
      if (measure(size_ - rule.suffix.size()) >= least_measure) replace(rule);
      return true;
    }
    return false;
  }

  bool ends(std::string_view suffix) const {
    return size_ >= suffix.size() && letters_[size_ - 1] == suffix.back() &&
           std::string_view(letters_ + size_ - suffix.size(), suffix.size()) == suffix;
  }

  void replace(const Rule& rule) {
    size_ -= rule.suffix.size();
    size_ += rule.with.copy(letters_ + size_, rule.with.size());
  }

  // A y is a vowel only after a consonant.
  static bool is_consonant(char letter, bool after_consonant) {
    if (letter == 'y') return !after_consonant;
    return letter != 'a' && letter != 'e' && letter != 'i' && letter != 'o' && letter != 'u';
  }

  bool consonant(size_t position) const {
    bool last = false;
    for (size_t i = 0; i <= position; ++i) last = is_consonant(letters_[i], last);
    return last;
  }

  bool has_vowel(size_t size) const {
    for (size_t i = 0; i < size; ++i)
      if (!is_consonant(letters_[i], i > 0)) return true;
    return false;
  }

  // How often a consonant follows a vowel in the first `size` letters.
  size_t measure(size_t size) const {
    size_t count = 0;
    bool last = false;
    for (size_t i = 0; i < size; ++i) {
      const bool next = is_consonant(letters_[i], last);
      count += i > 0 && next && !last;
      last = next;
    }
    return count;
  }

  bool short_syllable(size_t size) const {
    if (size < 2 || !consonant(size - 1) || consonant(size - 2)) return false;
    if (size == 2) return as_nltk_;
    const char last = letters_[size - 1];
    return consonant(size - 3) && last != 'w' && last != 'x' && last != 'y';
  }

  char* letters_;
  size_t size_;
  bool as_nltk_;
};

}  // namespace jaeda
