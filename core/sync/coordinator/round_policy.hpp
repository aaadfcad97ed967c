#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <map>
#include "core/sync/coordinator/privacy_budget.hpp"
#include "core/sync/protocol.hpp"
#include "core/sync/settings.hpp"

namespace covey {

/// What rounds need to know of a worker.
struct round_worker {
  std::uint64_t samples = 0;
  bool holds_model = true;  ///< It has the global model that the last round began with.
  seconds step{};
  bool present = true;
  bool newcomer = false;  ///< It has not followed the run so far, and so lacks ξ.
  std::uint32_t incarnation = 0;
  bool finished = false;  ///< It takes no more steps.
  bool trained_offline = false;
  std::optional<masking_key> key;
};

/// Where a run begins, or is resumed.
struct round_origin {
  std::uint64_t number = 0;
  std::uint64_t step = 0;
  std::uint64_t monitor_bytes = 0;
  bool new_monitor = false;
  std::vector<float> statistics;
  /// A statistic that is equal on all members keeps its bits. Native jobs round as covey 0.1 did.
  bool exact_statistics = false;
  std::optional<double> theta;  ///< That a resumed run had tuned.
  std::size_t blocks = 0;       ///< Of the model.
  double privacy_spending = 0;
};

/// What a change of workers means for the open round.
enum class round_change : std::uint8_t {
  none,
  rerun,  ///< It has a new epoch, with new plans.
  pause,  ///< The quorum is lost.
};

/// The steps that a run takes if nothing else ends it.
std::uint64_t planned_steps(const stop_rules& stop, const std::vector<round_worker>& workers,
                            std::uint32_t batch);

/// Something that `auto` has decided. `setting` is the job's key for it, where there is one.
struct auto_choice {
  std::string setting;
  std::variant<double, bool> value;
  std::string reason;
};

/// A round that was committed.
struct round_record {
  std::uint64_t number = 0;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  double loss = 0;      ///< The training loss, a weighted mean over the members.
  double variance = 0;  ///< H when the round's end was decided, under FDA.
  double theta = 0;
  std::uint32_t lag = 0;
  seconds pace{};                      ///< The slowest member's.
  double residue_norm = 0;             ///< A weighted mean over the members.
  std::uint64_t statistics_bytes = 0;  ///< In each direction.
  seconds elapsed{};                   ///< Since training began. The coordinator fills it in.
  round_kind kind = round_kind::steps;
  std::vector<auto_choice> choices;  ///< That are new.
  /// A worker has finished far ahead of others, whose data differ from its own.
  bool leaves_others_behind = false;
  bool is_lost = false;  ///< It could not be unmasked, and has left the model as it was.
};

/// What a policy has concluded of the open round so far.
struct round_status {
  std::uint64_t step = 0;  ///< That the members are known to have reached.
  std::uint64_t end = 0;   ///< The round's last step.
  double variance = 0;     ///< H, under FDA.
  double theta = 0;
};

/// Decides who is in the open round, when it ends, and whether it may be committed. It sends
/// nothing and reads no clock. A message that breaks the protocol throws `protocol_error`.
class round_policy {
public:
  virtual ~round_policy() = default;
  virtual std::unique_ptr<round_policy> clone() const = 0;

  /// Call it before any of the rest.
  virtual void set_time(instant time) = 0;

  virtual round_change leave(std::uint32_t rank) = 0;

  /// The worker takes part from the next round on, which FDA begins early, or at once if it
  /// restores the quorum. `rank` may be a new one.
  virtual round_change join(std::uint32_t rank, const round_worker& worker) = 0;

  /// Too few workers are present, and nothing is committed until more are.
  virtual bool paused() const = 0;
  virtual std::uint32_t present() const = 0;
  /// Present, and not finished. Once the rounds are over, all that are present.
  virtual std::uint32_t active() const = 0;

  virtual const shard_plan& plan() const = 0;
  virtual round_plan plan_for(const member& who) const = 0;

  /// True if `status` is new.
  virtual bool on_states(std::uint32_t rank, const monitor_states& states) = 0;
  virtual void on_folded(const shard_folded& folded) = 0;
  virtual round_change on_report(std::uint32_t rank, const round_report& report) = 0;

  /// What all members have yet to be told.
  virtual std::optional<verdict> take_verdict() = 0;

  virtual bool complete() const = 0;

  /// The members that the round waits for.
  virtual std::vector<std::uint32_t> unreported() const = 0;

  /// Closes a complete round and opens the next. `round_trip` is the longest to any worker, and
  /// zero where latency is to be ignored.
  virtual round_record commit(seconds round_trip) = 0;

  /// Ends the run as soon as the workers' steps are all in.
  virtual void wind_down() = 0;

  /// The open round has no steps: its members only receive the final model.
  virtual bool over() const = 0;
  virtual bool all_finished() const = 0;

  virtual round_status status() const = 0;
  virtual std::uint64_t monitor_bytes() const = 0;

  /// The weighted mean of the members' at the last commit.
  virtual const std::vector<float>& statistics() const = 0;

  /// No worker that still trains is before this step of its own. In lockstep none is behind.
  virtual std::uint64_t slowest_step() const { return unlimited_steps; }

  // These matter only in lockstep.

  virtual std::uint32_t lag() const { return 0; }
  /// Whether the present workers might not all hold one ξ.
  virtual bool needs_new_monitor() const { return false; }
  /// Where gradients are averaged, has the next round bring the shards' weights up to date.
  virtual void request_weights() {}
  /// Null unless updates are clipped.
  virtual const privacy_budget* budget() const { return nullptr; }
  /// The workers that have not finished, once they are too few for a sum.
  virtual std::uint32_t cut_short() const { return 0; }
  /// By rank, once all of a masked round is in.
  virtual std::map<std::uint32_t, unmask_request> take_unmask_requests() { return {}; }
  /// From those requests until the commit, nobody may `join` or `leave`.
  virtual bool is_unmasking() const { return false; }
  /// Null stands for a member that is lost.
  virtual void on_unmask_reply(std::uint32_t /*rank*/, const unmask_reply* /*reply*/) {}
};

/// Throws `protocol_error` unless the loss and the statistics are finite, and the latter as many as
/// expected.
void check_report(const round_report& report, std::size_t statistics);

/// Owns a policy or none, and copies it when it is copied.
class owned_policy {
public:
  owned_policy() = default;
  explicit owned_policy(std::unique_ptr<round_policy> policy) : policy_(std::move(policy)) {}
  owned_policy(const owned_policy& other) : policy_(other ? other->clone() : nullptr) {}
  owned_policy& operator=(owned_policy other) {
    policy_.swap(other.policy_);
    return *this;
  }

  explicit operator bool() const { return policy_ != nullptr; }
  round_policy* operator->() { return policy_.get(); }
  const round_policy* operator->() const { return policy_.get(); }

private:
  std::unique_ptr<round_policy> policy_;
};

}  // namespace covey
