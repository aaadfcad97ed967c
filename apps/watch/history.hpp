#pragma once

#include <deque>
#include <mutex>

#include "apps/json.hpp"
#include "core/watch/thinning.hpp"

namespace covey {

/// What the charts show of a run, in bounded memory however long it is. Any thread may call it.
class run_history {
public:
  /// Takes an event as `metrics.jsonl` has them, and ignores kinds that no chart shows.
  void add(const json& event);

  /// H after a step of the open round.
  void measure(std::uint64_t step, double variance, double theta);

  /// Something of which only the latest counts. It appears in the view under that name.
  void set(const std::string& name, json value);

  /// Forgets the curves and the events, since they are about to be added again.
  void rewind();

  json view() const;

private:
  struct reading {
    std::uint64_t step = 0;
    double variance = 0;
    double theta = 0;
  };

  struct tooth {
    thinned_series<reading> readings{24};
    std::optional<std::uint64_t> end;
  };

  static constexpr std::size_t most_points = 400;

  void close_round(const json& event);

  mutable std::mutex mutex_;
  json latest_ = json::object();
  thinned_series<json> curve_{most_points};
  std::deque<tooth> teeth_;
  std::uint64_t measured_step_ = 0;
  std::deque<json> news_;
  std::deque<json> plans_;  ///< Apart, so that they cannot crowd out a lost node.
};

}  // namespace covey
