#pragma once

#include <deque>
#include <limits>
#include <map>
#include <set>

#include "core/script/protocol.hpp"

namespace covey {

/// Averages the figures that scripts log, each name by itself: every worker's first value, then
/// their second, and so on. A mean is taken once every worker has logged the name. One that has
/// passed that step without doing so is left out, as soon as another logs the name again.
class figure_means {
public:
  /// Returns the means that are complete now. `workers` may log, and none of those that still train
  /// is before `slowest_step`.
  std::vector<script_log> add(
      std::uint32_t rank, const script_log& log, std::size_t workers,
      std::uint64_t slowest_step = std::numeric_limits<std::uint64_t>::max());

  /// Training is over. Returns the means of what fast workers have logged beyond the others.
  std::vector<script_log> end_training();

  /// The means of what is left.
  std::vector<script_log> flush();

  /// As of the last mean, the mean of its workers' newest values; or with a rank, that worker's
  /// newest. NaN if there is none.
  double latest(const std::string& name, std::optional<std::uint32_t> rank = {}) const;

private:
  struct series {
    std::map<std::uint32_t, std::deque<std::pair<std::uint64_t, double>>>
        waiting;  ///< Step, value.
    std::map<std::uint32_t, double> newest;
    std::set<std::uint32_t> last_ranks;  ///< Those of the last mean.
    double latest = std::numeric_limits<double>::quiet_NaN();

    void close(const std::string& name, std::vector<script_log>& means);
    void update_latest();
  };

  std::map<std::string, series> series_;
};

}  // namespace covey
