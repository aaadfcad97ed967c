#include "core/train/worker_memory.hpp"

#include "core/engine/executor.hpp"

namespace covey {
namespace {

/// The program's pages, oneDNN's generated code and the links' buffers.
constexpr std::uint64_t idle_bytes = 40'000'000;

/// Arrays of the model's size beside the learner's own.
std::size_t copies_of_the_model(const training_settings& settings) {
  std::size_t copies = 1;  // An update on its way out, or a model on its way in.
  if (settings.compression.kind != compressor_kind::none) copies += 2;
  if (settings.strategy == strategy_kind::sync) return copies;
  copies += 1 + 2 * moments_of(settings.optimizer.kind);  // Each moment also as last committed.
  const bool linear = settings.monitor == monitor_kind::linear;
  if (settings.is_auto()) copies += 3;  // Both ways at once, the correction and one tensor's drift.
  return monitors_variance(settings.strategy) ? copies + (linear ? 2 : 1) : copies;
}

}  // namespace

std::uint64_t worker_memory(const graph& model, const training_settings& settings,
                            std::uint32_t threads) {
  return idle_bytes + learner_memory(model, settings.batch, static_cast<int>(threads)) +
         copies_of_the_model(settings) * model.layout.size() * sizeof(float);
}

}  // namespace covey
