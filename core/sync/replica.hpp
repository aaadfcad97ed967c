#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/data/batches.hpp"
#include "core/engine/learner.hpp"
#include "core/monitor/monitor.hpp"
#include "core/optimize/optimizer.hpp"
#include "core/sync/block_map.hpp"
#include "core/sync/replica_inbox.hpp"
#include "core/sync/running_median.hpp"
#include "core/sync/settings.hpp"

namespace covey {

/// How a replica speaks. Called on the training thread, and must not block.
class replica_outbox {
public:
  virtual ~replica_outbox() = default;
  virtual void send(monitor_states states) = 0;
  virtual void send(const round_report& report) = 0;
  virtual void send(std::uint32_t shard, update_run update) = 0;
};

/// A worker's side of a round, for every strategy: it takes the global model, trains, and hands
/// in its update. Lives on the training thread.
class replica : private layer_hooks {
public:
  /// `model` holds the initial parameters. It and the other references must outlive the replica.
  replica(const training_settings& settings, const model_layout& layout, std::uint32_t rank,
          learner& model, batch_source& batches, replica_inbox& inbox, replica_outbox& outbox);

  /// Trains round after round until the inbox is closed. Throws if the loss stops being finite.
  void run();

  /// From one step's start to the next.
  seconds median_step() const { return step_times_.value(); }

private:
  void train_round();
  void take_step();
  void watch_variance();
  void heed(const verdict& ruling);
  void send_states();
  void pull_through(std::size_t layers);
  void push_down_to(std::size_t layer);
  packed_block pack(std::uint32_t index);

  void before_forward(std::size_t layer) override;
  void after_loss(float loss) override;
  void after_backward(std::size_t layer) override;

  training_settings settings_;
  const model_layout& layout_;
  block_map blocks_;
  std::uint32_t rank_;
  learner& model_;
  batch_source& batches_;
  replica_inbox& inbox_;
  replica_outbox& outbox_;

  // Under `sync` the shards optimise and the replica never leaves the global model, so it has
  // neither an optimiser nor a copy.
  std::optional<optimizer> optimizer_;
  std::vector<float> global_;
  std::unique_ptr<monitor> monitor_;  ///< Made once the first global model is known.
  std::vector<float> scratch_;

  round_plan plan_;
  std::uint64_t step_ = 0;
  std::uint64_t end_ = 0;
  std::size_t pulled_ = 0;    ///< Layers that hold this round's model.
  std::size_t unpushed_ = 0;  ///< Layers whose update has yet to leave.
  monitor_states states_;
  round_report report_;

  std::optional<instant> last_start_;
  running_median step_times_;
};

}  // namespace covey
