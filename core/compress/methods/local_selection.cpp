#include <numeric>

#include "core/compress/method.hpp"

namespace covey {

/// Sends each bin's largest entry, at the mean of the peaks.
sign_choice choose_local_selection(const method_input& block, selector& select) {
  const auto peaks = select.add_with_peaks(block.residue, block.update, block.sum, block.bin);
  const float scale = mean_of(std::accumulate(peaks.begin(), peaks.end(), 0.0), peaks.size());
  return {select.first_reaching(block.sum, block.bin, peaks), scale, scale};
}

}  // namespace covey
