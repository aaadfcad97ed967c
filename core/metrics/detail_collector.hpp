#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/score.hpp"

namespace covey {

/// With more classes there is no confusion matrix, AUC or average precision.
inline constexpr std::size_t most_detailed_classes = 100;

enum class rank_resolution : std::uint8_t {
  fine,    ///< About that of a float32, for a score that stays on its node.
  coarse,  ///< A histogram of 4,096 bins at most, for one that is sent.
};

/// Gathers `score_details` from a model's outputs, which have `width` entries for each sample.
class detail_collector {
public:
  detail_collector(std::size_t width, rank_resolution resolution);

  void add(std::span<const float> logits, std::span<const std::int32_t> labels);

  /// Both are in units of `scale` about `mean`.
  void add(std::span<const float> outputs, std::span<const float> targets, double mean,
           double scale);

  score_details finish();

private:
  void rank(std::span<const float> logits, std::size_t best, std::size_t label);

  std::size_t width_;
  std::size_t bins_;
  score_details details_;
  std::vector<double> odds_;
};

}  // namespace covey
