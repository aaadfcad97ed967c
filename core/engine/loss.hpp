#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/engine/learner.hpp"

// Each loss scores rows of `width` outputs. Unless `gradient` is empty, it writes there the mean
// loss's gradient by the outputs, and then it allocates nothing and does not score by class.

namespace covey::engine {

/// Softmax cross-entropy. Every label must be below `width`. The classes' `weights` scale the
/// gradient alone.
score cross_entropy(std::span<const float> logits, std::span<const std::int32_t> labels,
                    std::size_t width, std::span<float> gradient,
                    std::span<const float> weights = {});

score squared_error(std::span<const float> outputs, std::span<const float> targets,
                    std::size_t width, std::span<float> gradient);

}  // namespace covey::engine
