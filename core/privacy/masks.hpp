#pragma once

#include "core/privacy/secret_sharing.hpp"

namespace covey {

enum class mask_use : std::uint8_t { block, figures, state };

/// Within a round, no two vectors have the same label.
struct mask_label {
  mask_use use = mask_use::block;
  std::uint64_t index = 0;  ///< Of the block, or the step.
};

enum class mask_sign : std::uint8_t { add, subtract };

// Both use ChaCha20's stream for that key and label, and wrap around.
void apply_mask(const secret& key, mask_label label, mask_sign sign,
                std::span<std::uint16_t> words);
void apply_mask(const secret& key, mask_label label, mask_sign sign,
                std::span<std::uint64_t> words);

// Figures are summed in 64 bits, of which 32 follow the point.
std::vector<std::uint64_t> to_fixed_point(std::span<const float> values, double weight);
double from_fixed_point(std::uint64_t word);

}  // namespace covey
