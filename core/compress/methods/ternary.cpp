#include <cmath>

#include "core/compress/method.hpp"

namespace covey {

/// Sends the largest entries, at the mean of their magnitudes.
sign_choice choose_ternary(const method_input& block, selector& select) {
  select.add_with_peaks(block.residue, block.update, block.sum, block.sum.size());
  const auto sent = select.largest(block.sum, block.entries_to_send);
  double total = 0;
  for (const auto i : sent) total += std::abs(block.sum[i]);
  const float scale = mean_of(total, sent.size());
  return {sent, scale, scale};
}

}  // namespace covey
