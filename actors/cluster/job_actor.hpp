#pragma once

#include "actors/cluster/job_handle.hpp"
#include "actors/cluster/membership.hpp"
#include "actors/cluster/wait_clock.hpp"
#include "actors/inspection/inspector.hpp"
#include "actors/shell.hpp"

namespace covey {

struct job_tick {};

struct abort_request {
  std::optional<failure> cause;
};

using job_command = std::variant<job_tick, abort_request, process_exit>;

}  // namespace covey

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::job_command)

namespace covey {

/// The actor that runs a job on the coordinator's node: training, a dry run of it, or a pipeline.
/// This part is the same for all three. It admits nodes, passes on what they send, and stops them
/// at the end.
class job_actor {
public:
  job_actor(caf::scheduled_actor* self, const topology& cluster, cluster_inspector inspector,
            std::string role, std::uint32_t first_index = 0);
  job_actor(const job_actor&) = delete;
  job_actor& operator=(const job_actor&) = delete;
  virtual ~job_actor() = default;

  const std::shared_ptr<actor_gauge>& gauge() const { return gauge_; }

  void handle(received& mail);
  void handle(const link_lost& loss);
  void handle(const job_command& command);

protected:
  /// Runs a handler, and then `advance`. A `protocol_error` is the failure of `from`, if there is
  /// one.
  void guarded(cluster_node* from, const std::function<void()>& handler);

  void stop_node(cluster_node& node);

  /// Stops all nodes, telling them the cause. The job finishes once they have replied, or at a
  /// deadline. From now on only their ordinary messages are passed on.
  void stop_cluster(const std::optional<failure>& cause = {});
  bool stopping() const { return deadline_.has_value(); }
  /// Tells a node that the job is only being checked, so that it dials again.
  static void send_away_for_now(const link& node);
  /// The places that have been taken so far.
  std::uint64_t arrivals() const { return arrivals_; }

  caf::scheduled_actor* self_;
  cluster_inspector inspector_;
  std::shared_ptr<actor_gauge> gauge_;
  membership nodes_;
  join_rules rules_;
  /// A reply to `stop` may have to wait behind a model on a slow link.
  seconds time_to_stop_{10};
  seconds time_to_abort_{10};  ///< In its place, after a failure or an interrupt.
  bool is_check_ = false;      ///< Nodes that joined by themselves stay for the job that follows.

private:
  /// True if the job admits nobody now, after it has answered that link.
  virtual bool turns_away(const link& from) = 0;
  virtual void note(const std::string& text) = 0;
  /// A script would get that place. Only a job that takes scripts is asked.
  virtual void on_asked(const link& /*from*/, const cluster_node& /*place*/) {}
  virtual void on_joined(cluster_node& node) = 0;
  virtual void on_message(cluster_node& node, received& mail) = 0;

  /// The node has reported a failure or broken the protocol; or else its link is `lost`. The job
  /// must release it.
  virtual void on_failure(cluster_node& node, const failure& cause, bool lost) = 0;
  virtual void on_process_exit(const process_exit& death) = 0;
  virtual void on_abort(const std::optional<failure>& cause) = 0;
  /// A handler has thrown. This must call `stop_cluster`, and must not throw.
  virtual void on_error(const failure& cause) = 0;

  /// Whether the job has yet to begin, and cannot unless the absent nodes come.
  virtual bool needs_absent_nodes() = 0;
  /// Unset while the job waits for nothing but its callers.
  virtual std::optional<job_wait> current_wait() = 0;
  virtual void on_wait_over(const failure& cause) { on_error(cause); }
  /// Ten times a second.
  virtual void on_tick() {}
  /// Does whatever the last handler has made possible.
  virtual void advance() = 0;
  /// Updates the gauge.
  virtual void display() {}
  /// Delivers the outcome. The actor then ends.
  virtual void finish() = 0;

  void admit(const link& from, const hello& introduction);
  void fail(cluster_node& node, const failure& cause, bool lost);
  void note_loss(cluster_node& node, const std::string& reason);
  void check_waits();
  void continue_stopping();

  std::optional<instant> deadline_;  ///< For replies to `stop`.
  std::optional<failure> stop_cause_;
  bool aborted_ = false;
  wait_clock waits_;
  seconds time_to_launch_;
  instant last_arrival_ = now();
  std::uint64_t arrivals_ = 0;
  std::string last_refusal_;
};

/// Starts a `Job`, which takes `Mail` beside a job actor's own. It is made from its actor, its
/// inspector, a promise of its `outcome_type`, and `arguments`.
template <class Job, class... Mail, class... Arguments>
job_handle<typename Job::outcome_type> spawn_job(caf::actor_system& system,
                                                 const cluster_inspector& inspector,
                                                 const link_opener& open,
                                                 const Arguments&... arguments) {
  using actor = link_owner::extend<caf::reacts_to<job_command>, caf::reacts_to<Mail>...>;
  const auto promise = std::make_shared<std::promise<typename Job::outcome_type>>();
  auto outcome = promise->get_future();
  const auto handle = system.spawn([=](typename actor::pointer self) {
    const auto job = std::make_shared<Job>(self, inspector, std::move(*promise), arguments...);
    job->handle(job_command{job_tick{}});
    return gauged<received, link_lost, job_command, Mail...>(
        self, job->gauge(), [job](auto& mail) { job->handle(mail); });
  });
  open(caf::actor_cast<caf::actor>(handle), caf::actor_cast<caf::actor>(inspector.actor()));
  return {{[handle](auto cause) {
             caf::anon_send(handle, job_command{abort_request{std::move(cause)}});
           },
           [handle](auto death) { caf::anon_send(handle, job_command{std::move(death)}); }},
          std::move(outcome)};
}

}  // namespace covey
