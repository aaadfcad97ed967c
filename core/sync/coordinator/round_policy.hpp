#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/sync/protocol.hpp"

namespace covey {

/// What a policy has concluded of the open round so far.
struct round_status {
  std::uint64_t step = 0;  ///< That every member is known to have reached.
  std::uint64_t end = 0;   ///< The round's last step.
  double variance = 0;     ///< H, under FDA.
  double theta = 0;
};

/// Decides who must be in a round, and when the round ends. It sends nothing and reads no clock.
class round_policy {
public:
  virtual ~round_policy() = default;
  virtual std::unique_ptr<round_policy> clone() const = 0;

  /// In steps.
  virtual std::uint64_t longest_round() const = 0;

  /// Picks from the `available` ranks. If the round is being run again, `remaining` has those of
  /// its members that are left. All three lists are in ascending order.
  virtual std::vector<std::uint32_t> choose_members(
      std::uint64_t round, std::vector<std::uint32_t> available,
      const std::vector<std::uint32_t>& remaining) const = 0;

  /// Sets how far a new round's workers may run ahead of its verdicts.
  virtual void choose_lag(round_plan& plan, seconds round_trip, seconds slowest_step) const = 0;

  /// A round begins, or with `again` begins anew after a change of members.
  virtual void begin(const round_plan& plan, const std::vector<member>& members, bool again) = 0;

  /// Takes the states of the member at `position`. With `end_soon`, somebody is waiting for the end
  /// of the round. Throws `protocol_error` for states out of turn.
  virtual std::optional<verdict> on_states(std::size_t position, const monitor_states& states,
                                           bool end_soon, instant time) = 0;

  /// The round is committed, and its slowest member's steps took `pace` each.
  virtual void commit(seconds pace) = 0;

  virtual round_status status() const = 0;
};

/// Owns a policy, and copies it when it is copied.
class owned_policy {
public:
  explicit owned_policy(const round_policy& policy) : policy_(policy.clone()) {}
  owned_policy(const owned_policy& other) : owned_policy(*other.policy_) {}
  owned_policy& operator=(owned_policy other) {
    policy_.swap(other.policy_);
    return *this;
  }

  round_policy* operator->() { return policy_.get(); }
  const round_policy* operator->() const { return policy_.get(); }

private:
  std::unique_ptr<round_policy> policy_;
};

}  // namespace covey
