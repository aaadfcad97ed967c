#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "core/sync/protocol.hpp"

namespace covey {

/// How a round's updates relate to each other, as their sketches show.
struct agreement_reading {
  /// |mean u|² / (mean |u|)². It is 1 for parallel updates, and 1 / K for K that are unrelated.
  std::optional<double> agreement;
  /// The cosine between a worker's deviation from the mean and its deviation some rounds earlier,
  /// averaged over workers. Noise is forgotten by then, and what its data add is not.
  std::optional<double> persistence;
  std::size_t workers = 0;
  /// How many numbers a sketch really holds. The fewer, the larger a cosine is by chance.
  std::size_t entries = update_sketch_size;
  /// The cosine between the mean update and the last round's. It is negative after an overshoot.
  std::optional<double> continuation;
};

class drift_agreement {
public:
  explicit drift_agreement(std::size_t parameters)
      : entries_(std::min(parameters, update_sketch_size)) {}

  /// Takes an update of the open round, with the steps behind it. Without a sketch it is ignored.
  void add(std::uint32_t rank, double weight, std::uint64_t steps, std::vector<float> sketch);

  agreement_reading close_round();

private:
  struct update {
    double weight = 0;
    std::uint64_t steps = 0;
    std::vector<float> sketch;
  };

  struct deviation {
    std::vector<float> sketch;
    std::uint64_t steps_ago = 0;
  };

  std::size_t entries_;
  std::map<std::uint32_t, update> updates_;  ///< By rank, as is the next.
  std::map<std::uint32_t, deviation> earlier_;
  std::vector<float> last_mean_;
};

}  // namespace covey
