#pragma once

#include <memory>
#include <vector>

#include "core/sync/settings.hpp"
#include "core/sync/worker/parameter_store.hpp"

namespace covey {

/// The store for weights that lie in one array of floats in this process's memory.
class flat_store : public parameter_store {
public:
  /// The arrays must outlive the store. Only `sync` reads `gradients`.
  flat_store(const training_settings& settings, std::span<float> weights,
             std::span<const float> gradients = {}, std::span<float> statistics = {});

  void apply(extent range, const packed_block& change) override;
  std::span<const float> read_update(extent range) override;
  void roll_back() override;
  void begin_monitoring(bool reset) override;
  void measure_drift(std::span<float> state) override;
  std::span<float> statistics() override { return statistics_; }
  state_arrays monitor_memory() override;

private:
  training_settings settings_;
  std::span<float> weights_;
  std::span<const float> gradients_;
  std::span<float> statistics_;
  std::vector<float> global_;  ///< Empty under `sync`, where the weights never leave it.
  std::vector<float> drift_;   ///< Of one block.
  std::unique_ptr<monitor> monitor_;
};

}  // namespace covey
