#include <numeric>

#include "core/compress/method.hpp"

namespace covey {

/// Sends the entries where |G + dW| >= max |G| of their bin, which is to say that one more such
/// update would make them its peak. Their magnitude is the mean of the bins' peaks.
sign_choice choose_adacomp(const method_input& block, selector& select) {
  const auto peaks = select.add_with_peaks(block.residue, block.update, block.sum, block.bin);
  const float scale = mean_of(std::accumulate(peaks.begin(), peaks.end(), 0.0), peaks.size());
  return {select.reaching(block.sum, block.update, block.bin, peaks), scale, scale};
}

}  // namespace covey
