#pragma once

#include <cstdint>

#include "core/graph/graph.hpp"
#include "core/sync/settings.hpp"

namespace covey {

/// About the most resident bytes that a worker will need, apart from its data.
std::uint64_t worker_memory(const graph& model, const training_settings& settings,
                            std::uint32_t threads);

}  // namespace covey
