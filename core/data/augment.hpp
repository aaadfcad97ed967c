#pragma once

#include <span>

#include "core/data/options.hpp"
#include "core/maths/random.hpp"

namespace covey {

/// Changes a sample in place, before it is normalised.
void augment(augmentation changes, sample_shape shape, random_stream& random,
             std::span<float> sample);

}  // namespace covey
