#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/sync/settings.hpp"
#include "core/sync/update_coder.hpp"
#include "core/sync/worker/parameter_store.hpp"
#include "core/sync/worker/session_inbox.hpp"
#include "core/sync/worker/session_outbox.hpp"

namespace covey {

/// The arithmetic of a worker that trains on while its update is under way. It keeps the blocks
/// that it sent. When a result includes one, that block is taken out of the worker's drift, and the
/// rest of the drift is put on top of the new global model. So the steps since, and whatever the
/// code left out, are in the next update. The references must outlive it.
class async_exchange {
public:
  async_exchange(const training_settings& settings, const model_layout& layout,
                 parameter_store& store);

  std::uint32_t blocks() const { return blocks_.size(); }

  /// Some of the last update is not in the global model yet.
  bool update_under_way() const { return unmerged_ > 0; }

  /// Packs the drift, and gives the report its sketches, its bytes and `with_norms` its norms.
  /// Throws if the drift is not finite, naming `step`.
  void pack(std::uint32_t bits, bool with_norms, std::uint64_t step, async_report& report);
  void send(round_id round, std::uint64_t steps, session_outbox& outbox) const;

  /// Takes in the plan's blocks, and returns their bytes. The worker keeps that share of its drift.
  /// With none given, its weights stay as they are, and the drift is what sets them apart.
  std::uint64_t merge(const round_plan& plan, session_inbox& inbox, std::optional<float> kept);

  /// Runs `work` while the caller's weights are the global model.
  void with_global_model(const std::function<void()>& work);

private:
  /// A tensor's blocks.
  struct tensor_blocks {
    std::uint32_t first = 0;
    std::uint32_t end = 0;
  };

  /// Where a block lies in `drift_`, when that holds its tensor.
  std::span<float> drift_of(const tensor_blocks& tensor, std::uint32_t index);
  void read_drift(const tensor_blocks& tensor);
  double gradient_norm(const tensor_blocks& tensor);
  void correct(std::uint32_t index, const packed_block& change, const async_plan& plan, float gain);

  const model_layout& layout_;
  std::uint64_t seed_;
  std::uint32_t shards_;
  block_map blocks_;
  std::vector<tensor_blocks> tensors_;
  parameter_store& store_;
  update_coder coder_;
  std::vector<std::optional<packed_block>> sent_;  ///< By block.
  std::uint32_t unmerged_ = 0;
  std::vector<float> drift_;    ///< Of one tensor.
  std::vector<float> scratch_;  ///< For one block.
  // The sketches of what the last update's code left out: of all tensors, and of the last.
  std::vector<float> left_out_;
  std::vector<float> head_left_out_;
};

}  // namespace covey
