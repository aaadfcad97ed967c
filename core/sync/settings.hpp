#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/compress/compressor.hpp"
#include "core/metrics/metrics.hpp"
#include "core/monitor/monitor.hpp"
#include "core/optimize/optimizer.hpp"
#include "core/privacy/settings.hpp"
#include "core/schedule/planner.hpp"
#include "core/units.hpp"

namespace covey {

enum class strategy_kind : std::uint8_t { fda, sync, fedavg, fedavgm, fedadam, automatic };

inline constexpr std::array<std::string_view, 6> strategy_names{"fda",     "sync",    "fedavg",
                                                                "fedavgm", "fedadam", "auto"};

/// Whether FDA's variance ends its rounds.
constexpr bool monitors_variance(strategy_kind strategy) {
  return strategy == strategy_kind::fda || strategy == strategy_kind::automatic;
}

/// Of two updates, either may be the outlier.
inline constexpr std::size_t updates_to_compare = 3;

/// What workers and shards must know about a job.
struct training_settings {
  std::uint64_t seed = 0;
  std::uint32_t batch = 32;
  optimizer_settings optimizer;
  strategy_kind strategy = strategy_kind::fda;
  monitor_kind monitor = monitor_kind::linear;
  double server_rate = 1;
  std::uint32_t shards = 1;
  schedule_kind schedule = schedule_kind::dynacomm;
  compression_settings compression;
  compressor_kind download = compressor_kind::none;  ///< With the bins and share of the upload.
  /// Under `sync`, the shards return the mean gradient and each worker's own optimiser steps.
  bool averages_gradients = false;
  /// Under `auto`, how long a worker that has lost the coordinator trains on.
  seconds offline{};
  privacy_settings privacy;
  /// An update that is this many times as long as the others is left out. Zero: none is.
  double outlier_ratio = 0;

  bool is_auto() const { return strategy == strategy_kind::automatic; }
};

/// The optimiser that a shard applies to the workers' mean update. Under `sync` that update is a
/// gradient; otherwise it is the global model minus the worker's, which is used as one.
optimizer_settings server_optimizer(const training_settings& settings);

inline constexpr std::uint64_t unlimited_steps = INT64_MAX;

/// What `auto` chooses by itself where it is unset.
struct fixed_choices {
  std::optional<std::uint32_t> bits;
  std::optional<std::uint32_t> download_bits;
  std::optional<double> server_rate;
  std::optional<double> server_momentum;
  std::optional<bool> correction;
};

/// When rounds end. Only the coordinator needs this.
struct round_rules {
  double theta = 0;
  std::optional<double> theta_per_parameter;  ///< Sets `theta`, once the model is known.
  bool tunes_theta = false;                   ///< Then `theta` is only the first round's.
  std::optional<std::uint32_t> lag;           ///< Unset: chosen from measured times.
  std::optional<std::uint32_t> state_batch;   ///< Unset: chosen from the lag.
  std::optional<std::uint64_t> max_round;
  bool limits_rounds = false;           ///< To `longest_planned_round`, as well.
  std::optional<std::uint64_t> period;  ///< Unset: one local epoch, or as `auto` chooses.
  double sample = 1;                    ///< The share of workers that train in a round.
  fixed_choices fixed;
};

/// A short run needs some rounds too, however little the workers drift.
constexpr std::uint64_t longest_planned_round(std::uint64_t total_steps) {
  return std::max<std::uint64_t>(1, total_steps / 20);
}

struct stop_rules {
  std::optional<std::uint64_t> steps;
  std::optional<double> epochs;
  std::optional<seconds> time;
  std::optional<double> accuracy;
  std::optional<double> loss;
  std::uint64_t evaluate_every = 125;
  std::optional<metric> best_by;  ///< Unset: the loss, and the last model is the exported one.
  std::optional<std::uint64_t> patience;  ///< Scores in a row that are no better than the best.
};

}  // namespace covey
