#pragma once

#include <cstdint>

#include "core/graph/graph.hpp"
#include "core/sync/settings.hpp"

namespace covey {

/// About the most resident bytes that a worker will need, apart from its data.
std::uint64_t worker_memory(const graph& model, const training_settings& settings,
                            std::uint32_t threads);

/// What this process could still get, within its control group's limit. Zero if unknown.
std::uint64_t free_memory();

}  // namespace covey
