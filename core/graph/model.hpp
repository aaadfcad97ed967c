#pragma once

#include <cstdint>

#include "core/graph/draft.hpp"
#include "core/graph/request.hpp"

namespace covey {

/// The built-in model or the file that the request names, the same bits on every machine.
/// Throws `input_error` for a model that cannot be trained, or not on such data.
trainable_model load_model(const model_request& request, std::uint64_t seed);

}  // namespace covey
