// Counts of labels, and of pairs of scores.
#include "kernels.hpp"

NB_MODULE(classification, module) {
  jaeda::add_label_pairs(module);
  jaeda::add_sorted_scores(module);
  jaeda::add_reweighted(module);
  jaeda::add_column_ranks(module);
}
