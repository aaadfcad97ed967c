#pragma once

#include <memory>
#include <string>

#include "core/data/batches.hpp"
#include "core/engine/learner.hpp"
#include "core/sync/settings.hpp"

namespace covey {

/// A worker's share of `data`. Throws `input_error` if the samples do not fit the model.
data_part load_share(const data_assignment& data, const model_request& model);

/// Throws `input_error` unless the model can take these samples. `source` names them.
void require_fit(const dataset& samples, const std::string& source, const model_request& model);

/// What a worker sets up before it trains: its samples, and a learner that holds the seed's
/// initial model. Used on the thread that made it.
class workbench {
public:
  workbench(const training_settings& settings, const data_assignment& data, std::uint32_t rank,
            std::uint32_t threads);

  const model_layout& layout() const { return graph_.layout; }
  learner& model() { return *learner_; }
  batch_source& batches() { return batches_; }
  std::uint64_t samples() const { return samples_; }
  std::string model_hash();

  /// Runs a few steps that change nothing, which also warms the caches.
  seconds time_a_step();

private:
  workbench(const training_settings& settings, const data_part& share, std::uint32_t rank,
            std::uint32_t threads);

  graph graph_;
  std::uint64_t samples_;
  batch_source batches_;
  std::unique_ptr<learner> learner_;
};

}  // namespace covey
