#pragma once

#include <functional>

#include "core/data/source.hpp"
#include "core/engine/learner.hpp"
#include "core/metrics/detail_collector.hpp"

namespace covey {

/// Goes through the samples in order, and stops early once `cancelled` says so. A regression's
/// score is in its targets' own units.
score score_on(learner& model, const data_part& tests, std::size_t batch_size,
               const std::function<bool()>& cancelled,
               rank_resolution resolution = rank_resolution::fine);

}  // namespace covey
