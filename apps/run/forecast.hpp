#pragma once

#include <optional>

#include "actors/training/dry_run.hpp"

namespace covey {

struct forecast {
  std::optional<std::uint64_t> steps;  ///< Unset where only a clock ends the job.
  seconds step{};
  seconds total{};
  double round_bytes = 0;  ///< Up and down for one worker, uncompressed.
  /// Only where the links' rates, the number of rounds and their size are all known.
  bool counts_transfers = false;
};

/// How long the job would take on the workers that have timed a step. Nothing if none has.
std::optional<forecast> forecast_of(const training_job& job, const dry_run_outcome& found);

}  // namespace covey
