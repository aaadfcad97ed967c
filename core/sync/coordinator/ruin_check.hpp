#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/error.hpp"
#include "core/sync/checkpoint.hpp"

namespace covey {

/// Tells whether one worker has ruined the model. That takes two findings: its training loss was
/// far above the others', and the last model scores no better than an untrained one.
class ruin_check {
public:
  void on_loss(const std::string& worker, double loss) { losses_[worker] = loss; }
  /// Before a round that began at `step` is committed. `scored` is the last model with a score.
  void on_commit(std::uint64_t step, const std::optional<committed_model>& scored);

  std::optional<failure> judge(const committed_model& last) const;
  /// For the message of a run that has failed by itself. Empty if no worker's loss stood out.
  std::string suspicion() const;
  /// The last scored model from before that worker's loss stood out.
  const std::optional<committed_model>& sound_model() const { return sound_; }

private:
  struct outlier {
    std::string worker;
    std::uint64_t step = 0;
    double loss = 0;
    double others = 0;  ///< Their median.
  };

  std::map<std::string, double> losses_;  ///< Of the round under way.
  std::optional<outlier> suspect_;
  std::optional<committed_model> sound_;
};

}  // namespace covey
