#pragma once

#include <memory>
#include <vector>

#include "core/sync/settings.hpp"
#include "core/sync/worker/parameter_store.hpp"

namespace covey {

/// The store for weights that lie in one array of floats in this process's memory.
class flat_store : public parameter_store {
public:
  /// The arrays must outlive the store. Only `sync` and `auto`'s correction use `gradients`.
  flat_store(const training_settings& settings, std::span<float> weights,
             std::span<float> gradients = {}, std::span<float> statistics = {});

  void apply(extent range, const packed_block& change) override;
  std::span<const float> read_update(extent range) override;
  std::span<const float> read_gradient(extent range) override {
    return gradients_.empty() ? gradients_ : range.of(gradients_);
  }
  void apply_gradient(extent range, const packed_block& mean) override;
  void roll_back() override;
  void begin_monitoring(bool reset) override;
  void measure_drift(std::span<float> state) override;
  std::vector<float> read_statistics() override { return {statistics_.begin(), statistics_.end()}; }
  void write_statistics(const std::vector<float>& values) override;
  void move_global(extent range, const packed_block& change, bool replaces) override;
  void write_update(extent range, std::span<const float> update) override;
  void add_correction(extent range, float kept, std::span<const float> change) override;
  void drop_correction() override { correction_ = std::vector<float>(); }
  void commit_statistics(const std::vector<float>& /*committed*/,
                         const std::vector<float>& own) override {
    write_statistics(own);
  }
  state_arrays monitor_memory() override;

  /// Takes the correction, if there is one, from that part of the gradients.
  void correct_gradients(extent range);

private:
  training_settings settings_;
  std::span<float> weights_;
  std::span<float> gradients_;
  std::span<float> statistics_;
  std::vector<float>
      global_;  ///< Empty where only the shards optimise, since the weights never leave it.
  std::vector<float> drift_;  ///< Of one block.
  std::vector<float> correction_;
  std::unique_ptr<monitor> monitor_;
};

}  // namespace covey
