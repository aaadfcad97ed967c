#include <algorithm>
#include <set>

#include "actors/cluster/file_transfer.hpp"
#include "actors/training/coordinator.hpp"
#include "core/script/figure_means.hpp"

namespace covey {
namespace {

/// A script may log figures after the last round, such as the final model's score.
constexpr seconds time_for_scripts_to_end{600};
constexpr seconds reminder_interval{60};

/// The coordinator of a job whose workers bring the model. The lowest rank's weights and constants
/// become everybody's, and a worker with another model is refused.
class script_coordinator : public coordinator {
public:
  script_coordinator(caf::scheduled_actor* self, cluster_inspector inspector,
                     std::promise<run_outcome> promise, training_job job, run_observer* observer)
      : coordinator(self, std::move(inspector), std::move(promise), std::move(job), observer) {
    rules_.protocol = 2;
    rules_.protocol_reason = "it trains a script";
    rules_.scripts = true;
    job_.checkpoints.identity["model"] = "script";
    time_to_stop_ = time_for_scripts_to_end;
    time_to_abort_ = seconds(1);
  }

private:
  worker_assignment assignment_for(const cluster_node& worker) const {
    auto task = job_.assignment_for(worker.spec, worker.index, worker.on_this_machine);
    task.run = run_;
    task.threads = std::max(task.threads, 1U);
    task.workers = std::max(job_.cluster.count(node_role::worker), worker.index + 1);
    return task;
  }

  void on_asked(const link& from, const cluster_node& place) override {
    from.send(assignment_for(place));
  }

  void on_joined(cluster_node& node) override {
    if (!node.is_worker()) return state().connect_shard();
    if (source_ == node.index && !agreed_) source_.reset();
    reports_.erase(node.index);
    assign(node, assignment_for(node), file_window);
  }

  void on_message(cluster_node& node, received& mail) override {
    if (!node.is_worker()) return coordinator::on_message(node, mail);
    auto& content = mail.content;
    if (auto* report = std::get_if<script_report>(&content)) {
      return on_report(node, std::move(*report));
    }
    if (const auto* log = std::get_if<script_log>(&content)) return on_log(node, *log);
    const auto* inner = std::get_if<pipeline_message>(&content);
    if (const auto* request = std::get_if<file_request>(inner)) {
      return files_.serve(node.connection, *request);
    }
    if (const auto* part = std::get_if<file_part>(inner);
        part != nullptr && source_ == node.index) {
      return fetcher_->on(*part);
    }
    if (const auto* round = std::get_if<round_report>(&content)) {
      reported_steps_[node.index] += round->steps;
      if (job_.settings.is_auto() && !round->async && !std::exchange(trained_, true)) {
        for (const auto& mean : means_.end_training())
          observer_.on_figures("", mean, state().elapsed());
      }
    }
    coordinator::on_message(node, mail);
  }

  void on_report(cluster_node& worker, script_report report) {
    if (reports_.contains(worker.index)) throw protocol_error("it described its model twice");
    try {
      check_report(report, job_.settings.shards);
    } catch (const input_error& error) {
      return refuse(worker, error.what());
    }
    reports_[worker.index] = std::move(report);
    if (agreed_ && accepts(worker)) send_model(worker);
  }

  bool has_reported(const cluster_node& worker) const {
    return worker.connection && reports_.contains(worker.index);
  }

  void set_up() override {
    if (source_ && has_reported(nodes_.worker(*source_))) return;
    auto& workers = nodes_.workers();
    const auto reported = [&](const auto& worker) { return has_reported(worker); };
    const auto first = std::ranges::find_if(workers, reported);
    if (first == workers.end() || !(job_.resumed || std::ranges::all_of(workers, reported))) return;
    source_.reset();
    reference_ = reports_.at(first->index);
    if (job_.resumed) reference_.manifest = job_.resumed->state.manifest;
    if (!accepts(*first)) return;
    source_ = first->index;
    fetcher_.emplace(first->connection);
    fetch_constants();
  }

  void fetch_constants() {
    constants_ = std::make_shared<std::string>();
    if (reference_.constants.size == 0) return fetch_weights();
    fetcher_->fetch(reference_.constants, [this](auto bytes, bool last) {
      constants_->append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
      if (last) fetch_weights();
    });
  }

  void fetch_weights() {
    if (job_.resumed) return agree();
    initial_.resize(reference_.weights.size / sizeof(float));
    fetcher_->fetch(reference_.weights, [this, at = std::size_t{0}](auto bytes, bool last) mutable {
      std::ranges::copy(bytes, std::as_writable_bytes(std::span(initial_)).subspan(at).begin());
      at += bytes.size();
      if (last) agree();
    });
  }

  void agree() {
    agreed_ = true;
    files_.offer(file_in_memory(reference_.constants.sha256,
                                {std::as_bytes(std::span(*constants_)), constants_}));
    observer_.on_script_model(reference_.manifest);
    set_model(
        {reference_.manifest, reference_.weights.sha256, reference_.statistics, scorer::none});
    for (auto& worker : nodes_.workers()) {
      if (has_reported(worker) && accepts(worker)) send_model(worker);
    }
  }

  bool accepts(cluster_node& worker) {
    const auto objection = objection_to(reports_.at(worker.index), reference_);
    if (objection) refuse(worker, *objection);
    return !objection;
  }

  /// Another node may take the place of one that joined by itself. Without one that the job has
  /// launched, it cannot begin.
  void refuse(cluster_node& worker, const std::string& reason) {
    if (worker.spec.launch != launch_kind::join && state_.current_phase() < phase::training) {
      return state().abort(
          failure{fmt::format("worker \"{}\": {}", worker.spec.name, reason), true});
    }
    nodes_.release(worker, refusal{reason});
    state().lose_worker(worker.index, "it was refused, since " + reason);
    if (!job_.resumed && state_.current_phase() < phase::training) {
      note("The job begins once another script has taken that place.");
    }
  }

  void send_model(const cluster_node& worker) {
    const auto& wanted = reference_.constants;
    const auto bytes = reports_.at(worker.index).constants == wanted ? 0 : wanted.size;
    worker.connection.send(model_assignment{.file_bytes = bytes, .file_sha256 = wanted.sha256});
    state_.count_file_bytes(bytes);
  }

  shard_start shard_setup() override { return {std::move(initial_)}; }

  void on_log(const cluster_node& worker, const script_log& log) {
    const auto& rounds = state_.rounds();
    // Without lockstep, one that has finished may have values that still wait for the others'.
    const auto means =
        rounds && job_.settings.is_auto()
            ? means_.add(worker.index, log, rounds->present(), rounds->slowest_step())
            : means_.add(worker.index, log, state_.active_workers());
    observer_.on_figures(worker.spec.name, log, state().elapsed());
    for (const auto& mean : means) observer_.on_figures("", mean, state_.elapsed());
    const auto& stop = job_.stop;
    if ((stop.accuracy && means_.latest("accuracy") >= *stop.accuracy) ||
        (stop.loss && means_.latest("loss") <= *stop.loss)) {
      state().wind_down(run_end::target);
    }
  }

  void on_tick() override {
    rules_.takes_newcomers = state_.current_phase() == phase::training;
    coordinator::on_tick();
    if (state_.current_phase() != phase::joining || state_.elapsed() < next_reminder_) return;
    next_reminder_ *= 2;
    std::vector<std::string> names;
    for (const auto& worker : nodes_.workers()) {
      if (!worker.connection) names.push_back(worker.spec.name);
    }
    if (names.empty()) return;
    note("Still waiting for covey.attach in the script of " + some_of(names) +
         (job_.resumed ? "; a quorum goes on after two minutes" : ""));
  }

  /// A job that has launched all its scripts itself waits for no others.
  void on_process_exit(const process_exit& death) override {
    auto cause = death.cause;
    if (death.status == 0 && state_.current_phase() < phase::training) {
      cause = {cause.reason + " before the job began; does it call covey.attach?", true};
    }
    state().on_process_exit(cause);
    exited_.insert(death.node);
    const auto gone = [&](const cluster_node& worker) {
      return worker.spec.launch == launch_kind::process && exited_.contains(worker.spec.name) &&
             !(worker.connection && worker.spec.name != death.node);
    };
    if (state_.current_phase() <= phase::training && std::ranges::all_of(nodes_.workers(), gone)) {
      state().abort(failure{"no script is left, since " + death.cause.reason});
    }
  }

  void complete(run_outcome& outcome) override {
    for (const auto& mean : means_.flush()) observer_.on_figures("", mean, state().elapsed());
    outcome.constants = constants_;
    if (!outcome.result) return;
    outcome.result->accuracy = means_.latest("accuracy");
    outcome.result->loss = means_.latest("loss");
    for (const auto& [rank, report] : reports_) {
      const auto& worker = nodes_.worker(rank);
      outcome.result->by_node.push_back(
          {worker.spec.name, report.samples, means_.latest("accuracy", rank),
           means_.latest("loss", rank),
           worker.reply.steps > 0 ? worker.reply.steps : reported_steps_[rank]});
    }
  }

  std::map<std::uint32_t, script_report> reports_;  ///< By rank.
  std::optional<std::uint32_t> source_;             ///< The rank whose model is the job's.
  script_report reference_;
  std::optional<file_fetcher> fetcher_;
  std::vector<float> initial_;
  std::shared_ptr<std::string> constants_;
  bool agreed_ = false;
  file_server files_;
  figure_means means_;
  bool trained_ = false;  ///< A worker has answered the final model.
  std::set<std::string> exited_;
  std::map<std::uint32_t, std::uint64_t> reported_steps_;  ///< For one that is lost before the end.
  seconds next_reminder_ = job_.resumed ? reminder_interval / 8 : reminder_interval;
};

}  // namespace

job_handle<run_outcome> start_script_training(caf::actor_system& system, const training_job& job,
                                              const link_opener& open, run_observer& observer,
                                              inspection_client& inspection) {
  // A site that gave its name to a place gets that place again.
  auto named = job;
  const auto saved = job.resumed ? job.resumed->state.workers : std::vector<saved_worker>();
  std::size_t rank = 0;
  for (auto& node : named.cluster.nodes) {
    if (node.role != node_role::worker || rank == saved.size()) continue;
    if (!node.named && node.is_remote()) node.name = saved[rank].name;
    ++rank;
  }
  return spawn_coordinator<script_coordinator>(system, named, open, observer, inspection);
}

}  // namespace covey
