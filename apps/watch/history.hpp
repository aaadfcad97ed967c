#pragma once

#include <deque>
#include <functional>
#include <mutex>

#include "apps/json.hpp"
#include "apps/watch/figures.hpp"
#include "core/watch/thinning.hpp"

namespace covey {

/// What the charts show of a run, in bounded memory however long it is. Any thread may call it.
class run_history {
public:
  /// Takes an event as `metrics.jsonl` has them, and ignores kinds that no chart shows.
  void add(const json& event);

  /// Records FDA's variance estimate after a step of the current round.
  void measure(std::uint64_t step, double variance, double theta);

  /// Replaces the value that the view has under that name.
  void set(const std::string& name, json value);

  /// After each `set`, `listener` gets all such values. It must not call this history.
  void on_set(std::function<void(const json&)> listener);

  /// Forgets the curves and the events, since they are about to be added again.
  void rewind();

  json view() const;

private:
  struct reading {
    std::uint64_t step = 0;
    double variance = 0;
    double theta = 0;
  };

  struct round_readings {
    thinned_series<reading> readings{24};
    std::optional<std::uint64_t> end;
  };

  static constexpr std::size_t max_points = 400;

  void close_round(const json& event);

  mutable std::mutex mutex_;
  json latest_ = json::object();
  std::function<void(const json&)> listener_;
  thinned_series<json> curve_{max_points};
  figure_curves figures_;
  std::deque<round_readings> rounds_;
  std::uint64_t measured_step_ = 0;
  json choices_ = json::object();  ///< The latest of `auto`, by setting.
  std::deque<json> events_;
  std::deque<json> plans_;  ///< Separate, so that plans cannot push a lost node out of `events_`.
};

}  // namespace covey
