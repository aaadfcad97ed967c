#pragma once

#include <functional>

#include "core/data/source.hpp"
#include "core/engine/learner.hpp"

namespace covey {

/// Goes through the samples in order, and stops early once `cancelled` says so.
score score_on(learner& model, const data_part& tests, std::size_t batch_size,
               const std::function<bool()>& cancelled);

}  // namespace covey
