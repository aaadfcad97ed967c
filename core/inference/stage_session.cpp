#include "core/inference/stage_session.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/inference/heap.hpp"
#include "core/inference/runtime.hpp"

namespace covey {

stage_session::stage_session(const std::filesystem::path& package, int threads) {
  try {
    session_ = std::make_unique<runtime_session>(package, session_settings{.threads = threads});
  } catch (const onnxruntime_error& refusal) {
    throw input_error("ONNX Runtime cannot load a stage of the model: {}", refusal.what());
  }
}

stage_session::~stage_session() {
  session_.reset();
  release_free_memory();
}

std::vector<tensor_value> stage_session::run(const std::vector<tensor_value>& inputs) try {
  std::vector<runtime_value> given(inputs.size());
  std::ranges::transform(inputs, given.begin(), to_runtime);
  const auto made = session_->run(given);
  std::vector<tensor_value> outputs(made.size());
  std::ranges::transform(made, outputs.begin(), from_runtime);
  return outputs;
} catch (const onnxruntime_error& refusal) {
  throw input_error("the model refuses its input: {}", refusal.what());
}

}  // namespace covey
