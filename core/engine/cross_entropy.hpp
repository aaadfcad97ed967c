#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/engine/learner.hpp"

namespace covey::engine {

/// Scores one row of `classes` logits for each label under softmax cross-entropy, and writes the
/// mean loss's gradient by those logits. Every label must be below `classes`.
score cross_entropy(std::span<const float> logits, std::span<const std::int32_t> labels,
                    std::size_t classes, std::span<float> gradient);

}  // namespace covey::engine
