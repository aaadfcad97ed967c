#include <algorithm>
#include <utility>

#include "actors/cluster/job_actor.hpp"
#include "actors/pipeline/flow.hpp"
#include "actors/pipeline/profiler.hpp"
#include "actors/pipeline/replanner.hpp"

namespace covey {
namespace {

enum class phase : std::uint8_t {
  joining,
  measuring,  ///< Stations find each other, and measure their links.
  sampling,   ///< The first item comes to the hub.
  surveying,  ///< The planner runs it through the model.
  timing,     ///< Stations time the layers.
  flowing,    ///< From the first search on, through every new plan.
  stopping,
};

/// So many failures before any success point to the wrong input, and each costs a survey.
constexpr int most_refused_samples = 100;

class pipeline : public job_actor {
public:
  using outcome_type = pipeline_outcome;
  using job_actor::handle;

  pipeline(caf::scheduled_actor* self, cluster_inspector inspector,
           std::promise<pipeline_outcome> promise, pipeline_job job, pipeline_observer* observer)
      : job_actor(self, job.cluster, std::move(inspector), "pipeline", hub + 1),
        job_(std::move(job)),
        observer_(*observer),
        promise_(std::move(promise)),
        replanner_(job_, spawn_planner(self->system(), inspector_.registry(), job_,
                                       caf::actor_cast<planner_client>(self))),
        profiler_(job_, nodes_, replanner_.figures()),
        flow_(job_, nodes_, observer_, caf::actor_cast<parent_actor>(self),
              caf::actor_cast<tensor_receiver>(self)) {
    is_check_ = job_.plans_only;
    const auto is_encoded = [](const tensor_spec& spec) {
      return spec.type == element_type::encoded;
    };
    if (std::ranges::any_of(job_.model->inputs(), is_encoded) ||
        std::ranges::any_of(job_.model->outputs(), is_encoded)) {
      rules_.protocol = 2;
      rules_.protocol_reason = "its model takes or gives more than numbers";
    }
    outcome_.peak_memory.resize(replanner_.figures().nodes.size());
    for (auto& station : nodes_.workers()) station.reserved = job_.describes(station.spec);
  }

  /// From the planner, and from the hub's own source.
  void handle(upward& news) {
    guarded(nullptr, [&] {
      if (const auto* cause = std::get_if<failure>(&news.content)) return end(*cause);
      dispatch(*this, hub, std::get<pipeline_message>(news.content));
    });
  }

  void handle(planner_answer& answer) {
    if (!stopping()) guarded(nullptr, [&] { dispatch(*this, hub, answer); });
  }

  void handle(const tensor_arrival& arrival) {
    guarded(nullptr, [&] { flow_.on(arrival.tensor, arrival.time); });
  }

  void on(std::uint32_t /*source*/, item_notice& notice) { flow_.on(std::move(notice)); }
  void on(std::uint32_t /*source*/, const input_end& end) { flow_.on(end); }
  void on(std::uint32_t /*station*/, const item_failure& refused) { flow_.on(refused); }

  void on(std::uint32_t station, peer_lost lost) {
    if (replanner_.forget_link(station, lost.peer) && phase_ == phase::flowing) plan_afresh();
  }

  void on(std::uint32_t /*hub*/, survey_answer& answer) {
    if (!answer.model) return sample_again(answer.refusal);
    phase_ = phase::timing;
    model_ = answer.model;
    flow_.offer(answer.probe);
    if (profiler_.measure_layers(*model_, answer.probe.id)) measured();
  }

  void on(std::uint32_t /*hub*/, plan_answer& answer) {
    const auto* plan = replanner_.adopt(answer);
    if (plan == nullptr) return;
    ++outcome_.plans;
    observer_.planned(*plan);
    if (job_.plans_only) return end(std::nullopt);
    flow_.deploy(*plan, answer.orders, answer.files, *model_);
  }

private:
  bool turns_away(const link& from) override {
    if (phase_ == phase::joining) return false;
    is_check_ ? send_away_for_now(from) : from.send(refusal{"the run has begun without it"});
    return true;
  }

  void note(const std::string& text) override { observer_.noted(text); }
  void on_joined(cluster_node& station) override {
    observer_.joined(station.spec.name);
    if (station.index != job_.source || station.introduction.protocol > 1) return;
    note(
        fmt::format("warning: node \"{}\" is of covey 0.1, which may prepare arrays otherwise than "
                    "training did",
                    station.spec.name));
  }

  void on_message(cluster_node& from, received& mail) override {
    auto* content = std::get_if<pipeline_message>(&mail.content);
    if (content == nullptr) {
      throw protocol_error("it sent a message of type {} to a pipeline", mail.content.index());
    }
    if (const auto* report = std::get_if<pace_report>(content)) return on_pace(from, *report);
    if (stopping()) return;
    std::visit(
        [&](auto& item) {
          if constexpr (requires { profiler_.on(from, item); }) {
            if (profiler_.on(from, item)) measured();
          } else if constexpr (requires { flow_.on(from, item); }) {
            flow_.on(from, item);
          } else {
            dispatch(*this, from.index, *content);
          }
        },
        *content);
  }

  void on_failure(cluster_node& from, const failure& cause, bool lost) override {
    nodes_.release(from);
    if (lost && phase_ == phase::joining) return;
    if (phase_ != phase::flowing || from.index == job_.source || nodes_.connected().empty()) {
      return end(
          failure{fmt::format("node \"{}\": {}", from.spec.name, cause.reason), cause.bad_input});
    }
    observer_.left(from.spec.name, cause.reason);
    outcome_.left.push_back(from.spec.name);
    replanner_.forget_station(from.index);
    plan_afresh();
  }

  /// Once every node has joined, the loss of its link is handled instead.
  void on_process_exit(const process_exit& death) override {
    if (phase_ == phase::joining) end(death.cause);
  }

  void on_abort(const std::optional<failure>& cause) override {
    outcome_.interrupted = !cause;
    cause || !replanner_.plan() ? end(cause) : flow_.close();
  }

  void on_error(const failure& cause) override { end(cause); }

  bool needs_absent_nodes() override { return phase_ == phase::joining; }

  std::optional<job_wait> current_wait() override {
    const auto whom = [&](const std::set<std::uint32_t>& stations) {
      auto nodes = nodes_.connected();
      std::erase_if(nodes, [&](auto* node) { return !stations.contains(node->index); });
      return names_of(nodes.empty() ? nodes_.connected() : nodes);
    };
    job_wait wait{.progress = arrivals() + static_cast<std::uint64_t>(phase_) + outcome_.plans +
                              flow_.oldest()};
    if (phase_ == phase::joining) {
      wait.whom = names_of(nodes_.absent());
    } else if (phase_ == phase::measuring || phase_ == phase::timing) {
      wait.whom = "the measurements of " + whom(profiler_.awaited());
    } else if (phase_ == phase::surveying || replanner_.waits()) {
      wait.whom = "the planner";
    } else if (!flow_.loading().empty()) {
      wait.whom = "the stages of " + whom(flow_.loading());
    } else if (flow_.awaits_result()) {
      wait.whom = fmt::format("the result of item {} from {}", flow_.oldest(), whom({}));
    } else {
      return std::nullopt;  // A source has deadlines of its own, and a server may be idle.
    }
    return wait;
  }

  void measured() {
    if (phase_ == phase::timing) {
      phase_ = phase::flowing;
      return plan_afresh();
    }
    if (job_.sample) return survey(*job_.sample);
    phase_ = phase::sampling;
    flow_.request_sample();
  }

  /// After a made-up item, the source's first is tried. One of the source's counts as failed.
  void sample_again(const std::string& refusal) {
    const bool is_made_up = job_.sample && job_.sample->empty();
    if (job_.sample && !(is_made_up && job_.items)) {
      return end(failure{is_made_up ? refusal + "; give it an infer.input" : refusal, true});
    }
    phase_ = phase::sampling;
    if (is_made_up) {
      job_.sample.reset();
      awaits_callers_ = true;
      flow_.request_sample();
      return observer_.awaits_first_item(refusal);
    }
    last_refusal_ = refusal;
    if (++refusals_ < most_refused_samples || awaits_callers_) return flow_.refuse_sample(refusal);
    end(failure{fmt::format("the model runs on none of the first {} items: {}", refusals_, refusal),
                true});
  }

  void survey(std::vector<tensor_value> sample) {
    phase_ = phase::surveying;
    replanner_.ask_for_survey(std::move(sample));
  }

  void advance() override {
    if (phase_ == phase::joining && nodes_.full()) {
      phase_ = phase::measuring;
      if (profiler_.measure_links(inspector_.registry())) measured();
    }
    flow_.advance();
    if (phase_ == phase::sampling) {
      if (auto sample = flow_.take_sample()) survey(std::move(*sample));
    }
    if (!flow_.finished()) return;
    auto reason = flow_.input_failure();
    if (reason.empty() && !replanner_.plan()) {
      reason = refusals_ > 0 ? "the model runs on no item: " + last_refusal_
                             : "the input has no item that can be read";
    }
    end(reason.empty() ? std::nullopt : std::optional(failure{reason, true}));
  }

  void on_pace(const cluster_node& from, const pace_report& report) {
    outcome_.peak_memory[from.index] = report.peak_memory;
    if (phase_ == phase::flowing && report.generation == flow_.generation()) {
      replanner_.note_pace(from.index, report.busy);
    }
  }

  void plan_afresh() {
    flow_.pause();
    replanner_.ask_for_plan();
  }

  void end(const std::optional<failure>& cause) {
    if (std::exchange(phase_, phase::stopping) == phase::stopping) return;
    outcome_.cause = cause;
    // Once a model has run, a later failure is not the fault of the user's input.
    if (outcome_.cause && !outcome_.left.empty()) outcome_.cause->bad_input = false;
    flow_.stop();
    stop_cluster(cause);
  }

  void display() override {
    constexpr std::array phases{"gathering", "gauging", "sampling", "surveying",
                                "timing",    "flowing", "parting"};
    constexpr std::array awaited{"its nodes",   "the links' figures", "the first item",
                                 "the planner", "the layers' times",  "results",
                                 "farewells"};
    const auto at = static_cast<std::size_t>(phase_);
    gauge_->show(phases.at(at), replanner_.waits() ? "the planner" : awaited.at(at));
    gauge_->set("plans", static_cast<double>(outcome_.plans));
    gauge_->set("wire_bytes", static_cast<double>(nodes_.wire_bytes()));
  }

  void finish() override {
    outcome_.wire_bytes = nodes_.wire_bytes();
    outcome_.plan = replanner_.plan();
    replanner_.stop();
    promise_.set_value(outcome_);
  }

  pipeline_job job_;
  pipeline_observer& observer_;
  std::promise<pipeline_outcome> promise_;
  replanner replanner_;
  cluster_profiler profiler_;
  flow flow_;
  std::shared_ptr<const model_outline> model_;
  phase phase_ = phase::joining;
  bool awaits_callers_ = false;
  int refusals_ = 0;
  std::string last_refusal_;
  pipeline_outcome outcome_;
};

}  // namespace

job_handle<pipeline_outcome> start_pipeline(caf::actor_system& system, const pipeline_job& job,
                                            const link_opener& open, pipeline_observer& observer,
                                            inspection_client& inspection) {
  const cluster_inspector inspector(system, job.cluster, inspection);
  return spawn_job<pipeline, upward, planner_answer, tensor_arrival>(system, inspector, open, job,
                                                                     &observer);
}

}  // namespace covey
