#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/compress/compressor.hpp"
#include "core/data/options.hpp"
#include "core/data/split.hpp"
#include "core/monitor/monitor.hpp"
#include "core/optimize/optimizer.hpp"
#include "core/schedule/planner.hpp"
#include "core/units.hpp"

namespace covey {

enum class strategy_kind : std::uint8_t { fda, sync, fedavg, fedavgm, fedadam };

inline constexpr std::array<std::string_view, 5> strategy_names{"fda", "sync", "fedavg", "fedavgm",
                                                                "fedadam"};

/// What workers and shards must know to play their part in a round.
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
};

/// The optimiser that a shard applies to the workers' mean update. Under `sync` that update is a
/// gradient; otherwise it is the global model minus the replica, which stands in for one.
optimizer_settings server_optimizer(const training_settings& settings);

/// Where a worker's samples come from, on its own machine.
struct data_assignment {
  std::string source;          ///< Empty where the node's operator named the data.
  bool holds_out_test = true;  ///< False where the job names a test set of its own.
  split_settings split;
  std::uint32_t share = 0;
  std::uint32_t shares = 1;  ///< Zero: the source stays as it is.
  std::string test;
  data_options options;
};

/// When rounds end. Only the coordinator needs this.
struct round_rules {
  double theta = 0;
  bool tunes_theta = false;                  ///< Then `theta` is only the first round's.
  std::optional<std::uint32_t> lag;          ///< Unset: chosen from measured times.
  std::optional<std::uint32_t> state_batch;  ///< Unset: chosen from the lag.
  std::optional<std::uint64_t> max_round;
  std::optional<std::uint64_t> period;  ///< Unset: one local epoch.
  double sample = 1;                    ///< The share of workers that train in a round.
  bool ends_with_all = false;  ///< Whatever the sample, all get the final model, to score it.
};

struct stop_rules {
  std::optional<std::uint64_t> steps;
  std::optional<double> epochs;
  std::optional<seconds> time;
  std::optional<double> accuracy;
  std::optional<double> loss;
  std::uint64_t evaluate_every = 125;
};

}  // namespace covey
