#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/score.hpp"

namespace covey {

/// Checkpoints hold values in this order, so new ones go last.
enum class metric : std::uint8_t {
  loss,
  accuracy,
  auc,
  average_precision,
  precision,
  recall,
  f1,
  rmse,
  mae,
  r2
};
inline constexpr std::array<std::string_view, 10> metric_names{
    "loss", "accuracy", "auc", "average_precision", "precision", "recall", "f1",
    "rmse", "mae",      "r2"};

inline std::string_view name_of(metric which) {
  return metric_names.at(static_cast<std::size_t>(which));
}
constexpr bool suits_regression(metric which) {
  return which == metric::loss || which >= metric::rmse;
}
constexpr bool suits_classes(metric which) { return which < metric::rmse; }
constexpr bool is_error(metric which) {
  return which == metric::loss || which == metric::rmse || which == metric::mae;
}

/// As scikit-learn defines them. Of two classes the second is the positive one; over more, each is
/// the plain mean of the classes' own. A regression's are the means over its outputs.
struct metrics {
  std::vector<double> values;            ///< By `metric`, with NaN for what is not defined.
  std::vector<std::uint64_t> predicted;  ///< As in `score_details`, like the next.
  std::vector<std::uint64_t> confusion;
  /// The accuracy of always giving the commonest class, or the RMSE of always giving the mean.
  double baseline = 0;

  bool empty() const { return values.empty(); }

  double operator[](metric which) const {
    const auto at = static_cast<std::size_t>(which);
    return at < values.size() ? values[at] : std::nan("");
  }
};

metrics metrics_of(const score& sums);

/// Each is 0 where its divisor is.
struct class_metrics {
  double precision = 0;
  double recall = 0;
  double f1 = 0;
};

class_metrics metrics_of(const class_score& own, std::uint64_t predicted);

}  // namespace covey
