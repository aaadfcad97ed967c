#pragma once

#include "core/graph/graph.hpp"
#include "core/sync/manifest.hpp"

namespace covey {

/// Its layout is the graph's.
model_manifest manifest_of(const graph& model);

}  // namespace covey
