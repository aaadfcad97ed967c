#pragma once

#include <cstddef>
#include <span>

#include "core/compress/selector.hpp"
#include "core/compress/sparse_format.hpp"

namespace covey {

struct method_input {
  std::span<const float> update;  ///< dW
  std::span<const float> residue;
  std::span<float> sum;  ///< Where the method leaves G = residue + dW.
  std::size_t bin;
  std::size_t entries_to_send;  ///< The share, as a count of entries.
};

// A method chooses which entries of G are sent, and the magnitudes that stand for them.

sign_choice choose_adacomp(const method_input& block, selector& select);
sign_choice choose_local_selection(const method_input& block, selector& select);
sign_choice choose_dryden(const method_input& block, selector& select);
sign_choice choose_ternary(const method_input& block, selector& select);

/// The mean of `count` values that add up to `total`; zero if `count` is zero.
inline float mean_of(double total, std::size_t count) {
  return count == 0 ? 0 : static_cast<float>(total / static_cast<double>(count));
}

}  // namespace covey
