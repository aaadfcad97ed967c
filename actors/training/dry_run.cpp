#include "actors/training/dry_run.hpp"

#include <algorithm>

#include "actors/cluster/job_actor.hpp"
#include "actors/training/job_setup.hpp"

namespace covey {
namespace {

class dry_run : public job_actor {
public:
  using outcome_type = dry_run_outcome;

  dry_run(caf::scheduled_actor* self, cluster_inspector inspector,
          std::promise<dry_run_outcome> promise, training_job job,
          std::function<void(const std::string&)> note)
      : job_actor(self, job.cluster, std::move(inspector), "check"),
        job_(std::move(job)),
        note_(std::move(note)),
        promise_(std::move(promise)) {
    is_check_ = true;
    for (const auto& spec : job_.cluster.nodes) outcome_.nodes.push_back({spec});
  }

private:
  node_finding& finding_of(const std::string& name) {
    return *std::ranges::find(outcome_.nodes, name, [](auto& each) { return each.spec.name; });
  }

  bool turns_away(const link& from) override {
    if (!setup_.divided() && !stopping()) return false;
    send_away_for_now(from);
    return true;
  }

  void on_joined(cluster_node& node) override {
    finding_of(node.spec.name) = {node.spec, node.introduction.version};
  }

  void on_message(cluster_node& node, received& mail) override {
    auto& found = finding_of(node.spec.name);
    if (const auto* request = std::get_if<pipeline_message>(&mail.content)) {
      setup_.serve(node, *request);
    } else if (const auto* report = std::get_if<data_report>(&mail.content)) {
      if (const auto warning = setup_.on_report(node, found.data.emplace(*report))) note(*warning);
    } else if (const auto* ready = std::get_if<worker_ready>(&mail.content)) {
      found.step = ready->step;
      stop_node(node);  // Which frees its memory for the next one.
    } else {
      throw protocol_error("it sent a message of type {} to a check", mail.content.index());
    }
  }

  void on_failure(cluster_node& node, const failure& cause, bool /*lost*/) override {
    auto& error = finding_of(node.spec.name).error;
    error = error.value_or(cause);
    nodes_.release(node);
  }

  void on_process_exit(const process_exit& death) override {
    auto& found = finding_of(death.node);
    if (found.error) return;
    found.error = death.cause;
    found.exited = true;
  }

  void on_abort(const std::optional<failure>& cause) override {
    on_error(cause.value_or(failure{"the check was interrupted"}));
  }

  void on_error(const failure& cause) override {
    outcome_.cause = cause;
    stop_cluster();
  }

  void note(const std::string& text) override { note_(text); }

  /// `assign_workers` has deadlines of its own.
  bool needs_absent_nodes() override { return false; }

  std::optional<job_wait> current_wait() override {
    const auto stopped =
        std::ranges::count_if(outcome_.nodes, [](auto& each) { return each.step > seconds(); });
    return job_wait{names_of(setup_.divided() ? nodes_.connected() : nodes_.absent()),
                    arrivals() + stopped};
  }

  void advance() override {
    if (!setup_.divided() && !assign_workers()) return;
    const auto& workers = nodes_.workers();
    const auto loading = [&](auto& each) { return each.connection && !setup_.has_reported(each); };
    if (!setup_.model()) {
      if (std::ranges::any_of(workers, loading)) return;
      if (!setup_.agree_on_model()) return stop_cluster();
    }
    const auto next = std::ranges::find_if(workers, [](auto& each) { return !!each.connection; });
    if (next == workers.end()) return stop_cluster();
    if (std::exchange(timed_, &*next) != &*next) setup_.send_model(*next);
  }

  /// False while nodes may still join.
  bool assign_workers() {
    auto missing = nodes_.all();
    std::erase_if(
        missing, [&](auto* node) { return node->connection || finding_of(node->spec.name).error; });
    const auto patience = [&](const cluster_node* node) {
      const auto& cluster = job_.cluster;
      return node->spec.launch == launch_kind::join ? cluster.timeout : cluster.time_to_launch();
    };
    const auto awaited = [&](auto* node) { return now() < began_ + patience(node); };
    if (std::ranges::any_of(missing, awaited)) return false;
    for (const auto* node : missing) {
      finding_of(node->spec.name).error = {
          fmt::format("it has not joined within {:g} s", patience(node).count())};
    }
    setup_.divide_data();
    for (const auto& worker : nodes_.workers()) {
      if (worker.connection) worker.connection.send(setup_.assignment_for(worker));
    }
    return true;
  }

  void finish() override {
    outcome_.model = std::move(setup_.model());
    outcome_.table = plan_for(setup_.holders());
    if (outcome_.model && setup_.own_data()) outcome_.own_data = setup_.own_data()->report();
    promise_.set_value(std::move(outcome_));
  }

  training_job job_;
  std::function<void(const std::string&)> note_;
  std::promise<dry_run_outcome> promise_;
  job_setup setup_{job_, nodes_, rules_};
  instant began_ = now();
  dry_run_outcome outcome_;
  const cluster_node* timed_ = nullptr;
};

}  // namespace

job_handle<dry_run_outcome> start_dry_run(caf::actor_system& system, const training_job& job,
                                          const link_opener& open,
                                          const std::function<void(const std::string&)>& note,
                                          inspection_client& inspection) {
  const cluster_inspector inspector(system, job.cluster, inspection);
  return spawn_job<dry_run>(system, inspector, open, job, note);
}

}  // namespace covey
