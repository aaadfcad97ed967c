#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "apps/json.hpp"
#include "core/watch/thinning.hpp"

namespace covey {

/// One value of a `log` event.
struct logged_figure {
  std::string name;
  std::optional<std::string> node;  ///< None for the mean over the workers.
  double value = 0;                 ///< NaN where the event has null.
};

/// Empty for any other kind of event.
std::vector<logged_figure> figures_in(const json& event);

/// The curves of what scripts log, for each node and as a mean. The coordinator bounds the names.
class figure_curves {
public:
  void add(const json& event);

  /// Each figure's `name` and `lines`, each with its `node` and `points` of [step, seconds, value].
  /// The lines of a figure that is not `charted` have only their last point.
  json view() const;

private:
  struct point {
    std::uint64_t step = 0;
    double seconds = 0;
    double value = 0;
  };

  struct figure {
    bool charted = false;
    std::map<std::optional<std::string>, thinned_series<point>> lines;
  };

  std::map<std::string, figure> figures_;
};

}  // namespace covey
