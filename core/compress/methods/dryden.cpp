#include <algorithm>

#include "core/compress/method.hpp"

namespace covey {

/// Sends the largest entries, each as the mean of those with its sign.
sign_choice choose_dryden(const method_input& block, selector& select) {
  select.add_with_peaks(block.residue, block.update, block.sum, block.sum.size());
  const auto sent = select.largest(block.sum, block.entries_to_send);
  double above = 0;
  double below = 0;
  std::size_t positives = 0;
  for (const auto i : sent) {
    const float part = std::max(block.sum[i], 0.0F);
    above += part;
    below += part - block.sum[i];
    positives += block.sum[i] > 0;
  }
  return {sent, mean_of(above, positives), mean_of(below, sent.size() - positives)};
}

}  // namespace covey
