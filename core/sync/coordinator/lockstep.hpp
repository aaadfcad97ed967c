#pragma once

#include "core/sync/coordinator/round_policy.hpp"
#include "core/sync/coordinator/theta_tuner.hpp"
#include "core/sync/coordinator/variance_estimator.hpp"
#include "core/sync/settings.hpp"

namespace covey {

/// Every member takes the same steps, and the round waits for all of them, so a seed gives the same
/// model however fast they are. It ends after one step under `sync`, after a period under FedAvg
/// and its variants, and under FDA a lag after the variance has passed Θ.
class lockstep {
public:
  /// `epoch_steps` is the period where the rules name none. A tuned Θ goes on from `resumed_theta`.
  lockstep(const training_settings& settings, const round_rules& rules, std::uint64_t epoch_steps,
           std::optional<double> resumed_theta = {});

  /// In steps.
  std::uint64_t longest_round() const;

  /// Picks from the `available` ranks. If the round is being run again, `remaining` has those of
  /// its members that are left. All three lists are in ascending order.
  std::vector<std::uint32_t> choose_members(std::uint64_t round,
                                            std::vector<std::uint32_t> available,
                                            const std::vector<std::uint32_t>& remaining) const;

  /// Sets how far a new round's workers may run ahead of its verdicts.
  void choose_lag(round_plan& plan, seconds round_trip, seconds slowest_step) const;

  /// A round begins, or with `again` begins anew after a change of members.
  void begin(const round_plan& plan, const std::vector<member>& members, bool again);

  /// Takes the states of the member at `position`. With `end_soon`, somebody is waiting for the end
  /// of the round. Throws `protocol_error` for states out of turn.
  std::optional<verdict> on_states(std::size_t position, const monitor_states& states,
                                   bool end_soon, instant time);

  /// The round is committed, and its slowest member's steps took `pace` each.
  void commit(seconds pace);

  round_status status() const { return status_; }

private:
  training_settings settings_;
  round_rules rules_;
  std::uint64_t epoch_steps_;
  std::optional<theta_tuner> tuner_;

  round_status status_;
  std::uint64_t start_ = 0;
  std::uint32_t lag_ = 0;
  bool has_states_ = true;  ///< They are zero where a masked round is run again.
  std::optional<variance_estimator> variance_;  ///< Under FDA, until the round's end is decided.
};

}  // namespace covey
