#pragma once

#include "core/graph/model.hpp"

namespace covey {

/// Runs random samples through the request's file in ONNX Runtime and through our graph of it, and
/// then through `start` and its export. Throws `input_error` if either pair differs, naming the
/// first tensor that does. A file that ONNX Runtime cannot run adds a warning to `start`.
void check_with_onnxruntime(const model_request& request, trainable_model& start);

}  // namespace covey
