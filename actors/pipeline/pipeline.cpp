#include <algorithm>
#include <utility>

#include "actors/cluster/job_actor.hpp"
#include "actors/pipeline/profiler.hpp"
#include "actors/pipeline/replanner.hpp"
#include "actors/pipeline/sequence_flow.hpp"
#include "actors/pipeline/usage_gauge.hpp"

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

/// A node that is lost this often with no result in between will not do better the next time.
constexpr int most_fruitless_losses = 3;

/// How often a plan's estimated links are measured before the plan is taken as it is.
constexpr int most_verifications = 4;

class pipeline : public job_actor {
public:
  using outcome_type = pipeline_outcome;
  using job_actor::handle;

  pipeline(caf::scheduled_actor* self, cluster_inspector inspector,
           std::promise<pipeline_outcome> promise, pipeline_job job, pipeline_observer* observer,
           std::shared_ptr<std::atomic<bool>> wants_restarts)
      : job_actor(self, job.cluster, std::move(inspector), "pipeline", hub + 1),
        job_(std::move(job)),
        observer_(*observer),
        promise_(std::move(promise)),
        replanner_(job_, spawn_planner(self->system(), inspector_.registry(), job_,
                                       caf::actor_cast<planner_client>(self))),
        profiler_(job_, nodes_, replanner_.figures()),
        wants_restarts_(std::move(wants_restarts)) {
    const auto here = caf::actor_cast<source_client>(self);
    if (job_.generation) {
      flow_ = std::make_unique<sequence_flow>(*job_.generation, nodes_, observer_, here);
      job_.sample.emplace();
      rules_.protocol = 2;
      rules_.protocol_reason = "it runs a language model";
    } else {
      auto items = std::make_unique<item_flow>(job_, nodes_, observer_, here);
      items_ = items.get();
      flow_ = std::move(items);
    }
    rules_.check = [this](const cluster_node& place, const hello& /*introduction*/) {
      return objection_to(place);
    };
    is_check_ = job_.plans_only;
    const auto is_encoded = [](const tensor_spec& spec) {
      return spec.type == element_type::encoded;
    };
    if (std::ranges::any_of(job_.model->inputs(), is_encoded) ||
        std::ranges::any_of(job_.model->outputs(), is_encoded)) {
      rules_.protocol = 2;
      rules_.protocol_reason = "its model takes or gives more than numbers";
    }
    if (job_.source != hub && job_.input.skip > 0) {
      rules_.protocol = 2;
      rules_.protocol_reason = "it resumes a run";
    }
    for (const auto& spec : job_.cluster.nodes) outcome_.peak_memory[spec.name] = 0;
    for (auto& station : nodes_.workers()) station.reserved = job_.describes(station.spec);
  }

  /// From the planner.
  void handle(upward& news) {
    guarded(nullptr, [&] { end(std::get<failure>(news.content)); });
  }

  void handle(source_news& news) {
    guarded(nullptr, [&] {
      for (auto& notice : news.notices) on(hub, notice);
      if (news.end) on(hub, *news.end);
    });
  }

  void handle(planner_answer& answer) {
    if (!stopping()) guarded(nullptr, [&] { dispatch(*this, hub, answer); });
  }

  void handle(const tensor_arrival& arrival) {
    guarded(nullptr, [&] { flow_->on_output(arrival.tensor, arrival.time); });
  }

  void on(std::uint32_t source, item_notice& notice) { items_from(source).note(std::move(notice)); }
  void on(std::uint32_t source, const input_end& end) { items_from(source).note(end); }
  void on(std::uint32_t /*station*/, const item_failure& refused) { flow_->on_refusal(refused); }

  void on(std::uint32_t station, const link_usage& usage) {
    if (replanner_.adapts()) profiler_.links().note_usage(station, usage, now());
  }

  void on(std::uint32_t station, peer_lost lost) {
    const auto& rates = replanner_.figures().bytes_per_second[station];
    if (lost.peer == hub || lost.peer >= rates.size() || rates[lost.peer] == 0) return;
    profiler_.links().disconnect(station, lost.peer);
    if (replanner_.relies_on(station) && replanner_.relies_on(lost.peer)) plan_afresh();
  }

  void on(std::uint32_t /*hub*/, survey_answer& answer) {
    if (!answer.model) return sample_again(answer.refusal);
    phase_ = phase::timing;
    flow_->offer_probe(answer.probe);
    profiler_.measure_layers(*answer.model, answer.probe.id);
  }

  void on(std::uint32_t /*hub*/, plan_answer& answer) {
    if (!replanner_.is_latest(answer)) return;
    if (!answer.refusal.empty()) return strand({answer.refusal, true});
    // The planner is asked again once those links are measured.
    if (answer.plan && verifications_++ < most_verifications &&
        profiler_.links().verify(*answer.plan))
      return;
    verifications_ = 0;
    const auto* plan = replanner_.adopt(answer);
    if (plan == nullptr) return;
    stranded_.reset();
    ++outcome_.plans;
    observer_.planned(*plan);
    if (job_.plans_only) return end(std::nullopt);
    flow_->deploy(*plan, answer, profiler_.ready());
  }

private:
  bool turns_away(const link& from) override {
    if (phase_ == phase::joining || (!is_check_ && !stopping())) return false;
    is_check_ ? send_away_for_now(from) : from.send(refusal{"the run is over"});
    return true;
  }

  std::optional<std::string> objection_to(const cluster_node& place) const {
    const auto losses = losses_.find(place.index);
    if (losses == losses_.end() || losses->second < most_fruitless_losses ||
        flow_->progress() != progress_at_loss_)
      return std::nullopt;
    return fmt::format("it was lost {} times with no result in between", losses->second);
  }

  item_flow& items_from(std::uint32_t source) const {
    if (items_ == nullptr || source != job_.source)
      throw protocol_error("it is not the source of the items");
    return *items_;
  }

  void note(const std::string& text) override { observer_.noted(text); }
  void on_joined(cluster_node& station) override {
    observer_.joined(station.spec.name);
    if (phase_ != phase::joining) profiler_.add(station, inspector_.registry());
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
    if (std::holds_alternative<tensor_part>(*content)) {
      if (const auto usage = usage_.note(from.index, from.connection)) on(hub, *usage);
    }
    std::visit(
        [&](auto& item) {
          if constexpr (requires { profiler_.on(from, item); }) {
            profiler_.on(from, item);
          } else if constexpr (requires { flow_->on(from, item); }) {
            flow_->on(from, item);
          } else {
            dispatch(*this, from.index, *content);
          }
        },
        *content);
  }

  void on_failure(cluster_node& from, const failure& cause, bool lost) override {
    const auto connection = from.connection;
    nodes_.release(from);
    if (lost && phase_ == phase::joining) return;
    const failure named{fmt::format("node \"{}\": {}", from.spec.name, cause.reason),
                        cause.bad_input};
    // What a node says is wrong before the job has run is likely to be wrong on the others too.
    const bool has_run = flow_->is_running() || flow_->progress() > 0;
    if (from.index == job_.source || (!lost && (!has_run || nodes_.connected().empty())))
      return end(named);
    observer_.left(from.spec.name, cause.reason);
    outcome_.left.push_back(from.spec.name);
    last_loss_ = named.reason;
    if (std::exchange(progress_at_loss_, flow_->progress()) != flow_->progress()) losses_.clear();
    if (!flow_->is_running() || !flow_->awaited().empty()) ++losses_[from.index];

    const bool had_layers = !replanner_.figures().nodes[from.index].layer_seconds.empty();
    profiler_.remove(from, connection);
    had_layers&& replanner_.relies_on(from.index) ? plan_afresh()
                                                  : flow_->stop_awaiting(from.index);
  }

  /// The nodes cannot run the model. If that is because one has left, the job waits for it.
  void strand(const failure& refusal) {
    replanner_.adopt({});
    const auto absent = nodes_.absent();
    if (absent.empty() && !profiler_.awaited().empty()) return;
    if (absent.empty() || is_check_) return end(refusal);
    const failure cause{nodes_.connected().empty()
                            ? last_loss_
                            : fmt::format("{}; without it, {}", last_loss_, refusal.reason)};
    if (std::ranges::all_of(absent, [&](auto* place) {
          return place->spec.launch == launch_kind::in_process || objection_to(*place);
        }))
      return end(cause);
    flow_->pause();
    if (!std::exchange(stranded_, cause)) observer_.stranded(cause.reason);
    *wants_restarts_ = true;
  }

  void on_wait_over(const failure& cause) override {
    end(stranded_ ? failure{fmt::format("{}; {}", stranded_->reason, cause.reason)} : cause);
  }

  void on_tick() override {
    if (replanner_.adapts() && flow_->is_running()) profiler_.links().retry_slow_links(now());
  }

  /// Once every node has joined, the loss of its link is handled instead.
  void on_process_exit(const process_exit& death) override {
    if (phase_ == phase::joining) end(death.cause);
  }

  void on_abort(const std::optional<failure>& cause) override {
    outcome_.interrupted = !cause;
    cause || !replanner_.plan() || stranded_ ? end(cause) : flow_->close();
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
                              flow_->progress()};
    if (phase_ == phase::joining || (stranded_ && !nodes_.full())) {
      wait.whom = names_of(nodes_.absent());
    } else if (phase_ == phase::measuring || phase_ == phase::timing || stranded_) {
      wait.whom = "the measurements of " + whom(profiler_.awaited());
    } else if (phase_ == phase::surveying || replanner_.waits()) {
      wait.whom = "the planner";
    } else if (!flow_->loading().empty()) {
      wait.whom = "the stages of " + whom(flow_->loading());
    } else if (const auto result = flow_->awaited(); !result.empty()) {
      wait.whom = fmt::format("{} from {}", result, whom({}));
    } else {
      return std::nullopt;  // A source has deadlines of its own, and a server may be idle.
    }
    return wait;
  }

  void measured() {
    if (phase_ == phase::timing) {
      phase_ = phase::flowing;
      plan_afresh();
    } else if (phase_ == phase::flowing) {
      replanner_.ask_for_better_plan();
    } else if (phase_ == phase::measuring && job_.sample) {
      survey(*job_.sample);
    } else if (phase_ == phase::measuring) {
      phase_ = phase::sampling;
      items_->request_sample();
    }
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
      items_->request_sample();
      return observer_.awaits_first_item(refusal);
    }
    last_refusal_ = refusal;
    if (++refusals_ < most_refused_samples || awaits_callers_)
      return items_->refuse_sample(refusal);
    end(failure{fmt::format("the model runs on none of the first {} items: {}", refusals_, refusal),
                true});
  }

  void survey(std::vector<tensor_value> sample) {
    phase_ = phase::surveying;
    replanner_.ask_for_survey(std::move(sample));
  }

  void begin_measuring() {
    phase_ = phase::measuring;
    const auto stations = nodes_.connected();
    for (const auto* station : stations) profiler_.add(*station, inspector_.registry());
    // Stations of protocol 1 cannot send to one that the job did not list. Nor can one join later,
    // where the plan may have bundles.
    rules_.newcomers_need_data = false;
    rules_.takes_newcomers = std::ranges::all_of(
        stations, [](auto* station) { return station->introduction.protocol > 1; });
    if (!rules_.takes_newcomers || rules_.protocol > 1) return;
    rules_.protocol = 2;
    rules_.protocol_reason = "the run has begun with that";
  }

  void advance() override {
    if (phase_ == phase::joining && nodes_.full()) begin_measuring();
    if (phase_ != phase::joining && profiler_.advance()) measured();
    // Work would disturb the probe of a link.
    flow_->advance(profiler_.links().is_idle());
    if (phase_ == phase::sampling) {
      if (auto sample = items_->take_sample()) survey(std::move(*sample));
    }
    if (!flow_->finished()) return;
    auto reason = items_ != nullptr ? items_->input_failure() : "";
    if (reason.empty() && !replanner_.plan() && job_.input.skip == 0) {
      reason = refusals_ > 0 ? "the model runs on no item: " + last_refusal_
                             : "the input has no item that can be read";
    }
    end(reason.empty() ? std::nullopt : std::optional(failure{reason, true}));
  }

  void on_pace(const cluster_node& from, const pace_report& report) {
    outcome_.peak_memory[from.spec.name] = report.peak_memory;
    if (!stopping() && flow_->is_running() && report.generation == flow_->generation())
      replanner_.note_pace(from.index, report);
  }

  void plan_afresh() {
    if (phase_ != phase::flowing) return;
    flow_->pause();
    replanner_.ask_for_plan();
  }

  void end(const std::optional<failure>& cause) {
    if (std::exchange(phase_, phase::stopping) == phase::stopping) return;
    outcome_.cause = cause;
    // Once a model has run, a later failure is not the fault of the user's input.
    if (outcome_.cause && !outcome_.left.empty()) outcome_.cause->bad_input = false;
    flow_->stop(cause);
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
  std::shared_ptr<std::atomic<bool>> wants_restarts_;
  std::unique_ptr<flow> flow_;
  item_flow* items_ = nullptr;  ///< The same, unless the job runs a language model.
  usage_gauge usage_;
  int verifications_ = 0;
  std::map<std::uint32_t, int> losses_;  ///< By station, since the last result.
  std::uint64_t progress_at_loss_ = 0;
  std::string last_loss_;
  std::optional<failure> stranded_;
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
  const auto wants_restarts = std::make_shared<std::atomic<bool>>();
  auto handle = spawn_job<pipeline, upward, planner_answer, tensor_arrival, source_news>(
      system, inspector, open, job, &observer, wants_restarts);
  handle.wants_restarts = wants_restarts;
  return handle;
}

}  // namespace covey
