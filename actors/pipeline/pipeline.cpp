#include <algorithm>
#include <utility>

#include "actors/inspection/inspector.hpp"
#include "actors/pipeline/flow.hpp"
#include "actors/pipeline/profiler.hpp"
#include "actors/pipeline/replanner.hpp"

namespace covey {
namespace {

/// What reaches the pipeline from outside the cluster.
struct summons {
  enum class kind : std::uint8_t { abort, casualty, parting_is_over };

  kind what = kind::abort;
  std::optional<failure> cause;
};

}  // namespace
}  // namespace covey

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::summons)

namespace covey {
namespace {

using pipeline_actor = link_owner::extend_with<planner_client>::extend_with<
    tensor_receiver>::extend<caf::reacts_to<summons>>;

constexpr std::chrono::seconds parting_time{10};

enum class phase : std::uint8_t {
  gathering,
  gauging,    ///< Stations find each other, and measure their links.
  sampling,   ///< The first item comes to the hub.
  surveying,  ///< The planner runs it through the model.
  timing,     ///< Stations time the layers.
  flowing,    ///< From the first search on, through every new plan.
  parting,
};

class pipeline {
public:
  pipeline(pipeline_actor::pointer self, pipeline_job job, pipeline_observer& observer,
           cluster_inspector inspector, std::promise<pipeline_outcome> outcome)
      : self_(self),
        job_(std::move(job)),
        observer_(observer),
        promise_(std::move(outcome)),
        inspector_(std::move(inspector)),
        crew_(job_, inspector_.registry()),
        replanner_(job_, spawn_planner(self->system(), inspector_.registry(), job_, self)),
        profiler_(job_, crew_, replanner_.figures()),
        flow_(job_, crew_, observer, self, self) {
    outcome_.peak_memory.resize(replanner_.figures().nodes.size());
    guarded(nullptr, [&] { begin_if_complete(); });
    display();
  }

  const std::shared_ptr<actor_gauge>& gauge() const { return gauge_; }

  void display() {
    constexpr std::array phases{"gathering", "gauging", "sampling", "surveying",
                                "timing",    "flowing", "parting"};
    constexpr std::array awaited{"its nodes",   "the links' figures", "the first item",
                                 "the planner", "the layers' times",  "results",
                                 "farewells"};
    const auto at = static_cast<std::size_t>(phase_);
    gauge_->show(phases.at(at), replanner_.waits() ? "the planner" : awaited.at(at));
    gauge_->set("plans", static_cast<double>(outcome_.plans));
    gauge_->set("wire_bytes", static_cast<double>(crew_.wire_bytes()));
  }

  void handle(received& mail) {
    auto* from = crew_.find(mail.from);
    if (from == nullptr) return guarded(nullptr, [&] { greet(mail); });
    if (!from->gone) guarded(from, [&] { dispatch(*this, *from, mail.content); });
  }

  void handle(const link_lost& loss) {
    auto* from = crew_.find(loss.from);
    if (from == nullptr || from->gone) return;
    if (phase_ == phase::gathering) return crew_.vacate(*from);
    guarded(nullptr, [&] { on(*from, failure{loss.reason}); });
  }

  /// From the planner, and from the hub's own source.
  void handle(upward& news) {
    guarded(nullptr, [&] {
      if (const auto* cause = std::get_if<failure>(&news.content)) return part(*cause);
      dispatch(*this, hub, std::get<pipeline_message>(news.content));
    });
  }

  void handle(planner_answer& answer) {
    if (phase_ != phase::parting) guarded(nullptr, [&] { dispatch(*this, hub, answer); });
  }

  void handle(const tensor_arrival& arrival) {
    guarded(nullptr, [&] { flow_.on(arrival.tensor, arrival.time); });
  }

  void handle(const summons& call) {
    if (call.what == summons::kind::parting_is_over) return finish();
    if (call.what == summons::kind::casualty && phase_ != phase::gathering) return;
    outcome_.interrupted = !call.cause && phase_ != phase::parting;
    if (call.cause || !replanner_.plan()) return part(call.cause);
    guarded(nullptr, [&] { flow_.close(); });
  }

  void on(station_seat& from, pipeline_message& content) {
    if (const auto* report = std::get_if<pace_report>(&content)) return on(from, *report);
    if (phase_ == phase::parting) return;
    std::visit(
        [&](auto& item) {
          if constexpr (requires { profiler_.on(from, item); }) {
            if (profiler_.on(from, item)) measured();
          } else if constexpr (requires { flow_.on(from, item); }) {
            flow_.on(from, item);
          } else {
            dispatch(*this, from.index, content);
          }
        },
        content);
  }

  void on(station_seat& from, const failure& cause) {
    from.gone = true;
    from.connection.close();
    if (phase_ == phase::parting) return see_off();
    const auto news = fmt::format("node \"{}\": {}", from.spec.name, cause.reason);
    if (phase_ != phase::flowing || from.index == job_.source || crew_.present().empty()) {
      return part(failure{news, cause.bad_input});
    }
    observer_.left(from.spec.name, cause.reason);
    outcome_.left.push_back(from.spec.name);
    replanner_.forget_station(from.index);
    plan_afresh();
  }

  void on(station_seat& from, const stop_reply& parting) {
    if (phase_ != phase::parting) throw protocol_error("it left before the end");
    from.peer_bytes = parting.peer_bytes;
    on(from, failure{});
  }

  void on(std::uint32_t /*source*/, item_notice& notice) { flow_.on(std::move(notice)); }
  void on(std::uint32_t /*source*/, const input_end& end) { flow_.on(end); }
  void on(std::uint32_t /*station*/, const item_failure& refused) { flow_.on(refused); }

  void on(std::uint32_t station, peer_lost lost) {
    if (replanner_.forget_link(station, lost.peer) && phase_ == phase::flowing) plan_afresh();
  }

  void on(std::uint32_t /*hub*/, survey_answer& answer) {
    phase_ = phase::timing;
    model_ = answer.model;
    flow_.shelve(std::move(answer.files));
    if (profiler_.measure_layers(*model_, answer.probe)) measured();
  }

  void on(std::uint32_t /*hub*/, plan_answer& answer) {
    const auto* plan = replanner_.adopt(answer);
    if (plan == nullptr) return;
    ++outcome_.plans;
    observer_.planned(*plan);
    if (job_.plans_only) return part(std::nullopt);
    flow_.deploy(*plan, answer.orders, std::move(answer.files), *model_);
  }

private:
  /// Runs a handler, and then whatever that has made possible.
  template <class Handler>
  void guarded(station_seat* from, Handler handler) {
    try {
      handler();
      advance();
    } catch (const protocol_error& error) {
      from != nullptr ? on(*from, failure_of(error)) : part(failure_of(error));
    } catch (const std::exception& error) {
      part(failure_of(error));
    }
  }

  void greet(const received& mail) {
    const auto* greeting = std::get_if<hello>(&mail.content);
    if (greeting == nullptr) return mail.from.close();
    if (phase_ != phase::gathering) return mail.from.send(refusal{"the run has begun without it"});
    const auto answer = crew_.admit(mail.from, *greeting);
    const auto& address = mail.from.meter().remote.host;
    if (const auto* refused = std::get_if<refusal>(&answer)) {
      observer_.noted(fmt::format("refused a node at {}: {}", address, refused->reason));
      return mail.from.send(*refused);
    }
    const auto& spec = std::get<station_seat*>(answer)->spec;
    inspector_.add_node(spec, mail.from);
    observer_.joined(spec.name);
    if (spec.is_remote()) {
      observer_.noted(fmt::format("node \"{}\" joined from {}", spec.name, address));
    }
    begin_if_complete();
  }

  void begin_if_complete() {
    if (!crew_.complete()) return;
    phase_ = phase::gauging;
    if (profiler_.measure_links()) measured();
  }

  void measured() {
    if (phase_ == phase::timing) {
      phase_ = phase::flowing;
      return plan_afresh();
    }
    if (job_.sample) return survey(*job_.sample);
    phase_ = phase::sampling;
    flow_.seek_sample();
  }

  void survey(std::vector<tensor_value> sample) {
    phase_ = phase::surveying;
    replanner_.ask_for_survey(std::move(sample));
  }

  void advance() {
    if (phase_ == phase::parting) return;
    flow_.advance();
    if (phase_ == phase::sampling) {
      if (auto sample = flow_.take_sample()) survey(std::move(*sample));
    }
    if (!flow_.finished()) return;
    auto reason = flow_.input_trouble();
    if (reason.empty() && !replanner_.plan()) reason = "the input has no item that can be read";
    part(reason.empty() ? std::nullopt : std::optional(failure{reason, true}));
  }

  void on(const station_seat& from, const pace_report& report) {
    outcome_.peak_memory[from.index] = report.peak_memory;
    if (phase_ == phase::flowing && report.generation == flow_.generation()) {
      replanner_.note_pace(from.index, report.busy);
    }
  }

  void plan_afresh() {
    flow_.pause();
    replanner_.ask_for_plan();
  }

  void part(const std::optional<failure>& cause) {
    if (std::exchange(phase_, phase::parting) == phase::parting) return;
    outcome_.cause = cause;
    // A model that has run is no bad input, whatever keeps it from running now.
    if (outcome_.cause && !outcome_.left.empty()) outcome_.cause->bad_input = false;
    flow_.stop();
    for (const auto* seat : crew_.present()) {
      if (cause) seat->connection.send(failure{"the run failed: " + cause->reason});
      seat->connection.send(stop{});
    }
    self_->delayed_send(self_, parting_time, summons{summons::kind::parting_is_over});
    see_off();
  }

  void see_off() {
    if (crew_.present().empty()) finish();
  }

  void finish() {
    if (std::exchange(finished_, true)) return;
    outcome_.wire_bytes = crew_.wire_bytes();
    outcome_.plan = replanner_.plan();
    inspector_.stop();
    replanner_.dismiss();
    promise_.set_value(outcome_);
    self_->quit();
  }

  pipeline_actor::pointer self_;
  pipeline_job job_;
  pipeline_observer& observer_;
  std::promise<pipeline_outcome> promise_;
  cluster_inspector inspector_;
  std::shared_ptr<actor_gauge> gauge_ = inspector_.registry()->add_actor("pipeline");
  crew crew_;
  replanner replanner_;
  cluster_profiler profiler_;
  flow flow_;
  std::shared_ptr<const model_outline> model_;

  phase phase_ = phase::gathering;
  pipeline_outcome outcome_;
  bool finished_ = false;
};

}  // namespace

pipeline_run start_pipeline(runtime& actors, pipeline_job job, socket_handle listener,
                            pipeline_observer& observer, inspection_client& inspection) {
  const cluster_inspector inspector(actors.system(), job.cluster, inspection);
  const auto promise = std::make_shared<std::promise<pipeline_outcome>>();
  auto outcome = promise->get_future();
  const auto handle = actors.system().spawn(
      [job = std::move(job), &observer, inspector, promise](pipeline_actor::pointer self) {
        const auto state =
            std::make_shared<pipeline>(self, job, observer, inspector, std::move(*promise));
        return gauged<received, link_lost, upward, planner_answer, tensor_arrival, summons>(
            self, state->gauge(), [state](auto& mail) {
              state->handle(mail);
              state->display();
            });
      });
  accept_links(actors.system(), std::move(listener), handle, inspector.actor());
  return {std::move(outcome),
          [handle](std::optional<failure> cause) {
            caf::anon_send(handle, summons{summons::kind::abort, std::move(cause)});
          },
          [handle](failure cause) {
            caf::anon_send(handle, summons{summons::kind::casualty, std::move(cause)});
          }};
}

}  // namespace covey
