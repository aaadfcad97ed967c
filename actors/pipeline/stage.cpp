#include "actors/pipeline/stage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <thread>

#include "core/inference/heap.hpp"
#include "core/inference/probe.hpp"

#include "actors/pipeline/loaded_stage.hpp"
#include "core/generate/decoder_probe.hpp"
#include "core/pipeline/node_memory.hpp"
#include "core/pipeline/stage_inputs.hpp"
#include "core/pipeline/stage_timer.hpp"
#include "core/resources.hpp"

namespace covey {
namespace {

/// A slowed stage looks up this often, so that it does not sleep through the end of the run.
constexpr seconds longest_sleep{0.1};

class stages {
public:
  stages(const registry_ptr& node, const station_assignment& task,
         std::shared_ptr<const std::atomic<std::uint32_t>> latest, link coordinator)
      : gauge_(node->add_actor("stage")),
        spans_(node->spans),
        threads_(static_cast<int>(task.threads)),
        slowdown_(task.slowdown),
        latest_(std::move(latest)),
        coordinator_(std::move(coordinator)) {
    gauge_->show("", "a plan");
  }

  const std::shared_ptr<actor_gauge>& gauge() const { return gauge_; }

  void on(const probe_task& task) {
    std::vector<char> probe(std::filesystem::file_size(task.probe));
    std::ifstream(task.probe, std::ios::binary).read(probe.data(), std::ssize(probe));
    if (task.is_decoder) {
      decoder_timings timings{time_decoder(std::as_bytes(std::span(probe)), threads_, task.memory)};
      timings.free_memory = free_memory();
      return send(coordinator_, std::move(timings));
    }
    layer_timings timings;
    for (const auto time : time_probe(std::as_bytes(std::span(probe)), threads_, task.memory)) {
      timings.layer_seconds.push_back(time.count());
    }
    send(coordinator_, std::move(timings));
  }

  void on(stage_setup& setup) {
    generation_ = setup.order.generation;
    if (outdated()) return;
    inputs_ = stage_inputs(std::move(setup.order.stages));
    packages_ = std::move(setup.packages);
    send_ = std::move(setup.send);
    timer_ = stage_timer(packages_.size(), slowdown_);
    // The old go before the new come, or the node would hold both.
    std::erase_if(sessions_,
                  [&](auto& old) { return std::ranges::count(packages_, old.first) == 0; });
    release_free_memory();
    bundles_ = setup.order.bundles;
    for (const auto& package : packages_) {
      if (!sessions_.contains(package))
        sessions_[package] = load_stage(package, threads_, setup.order.cache);
    }
    show_layers();
    send(coordinator_, stages_loaded{generation_});
  }

  /// `queued` more are in the mailbox.
  void on(const tensor_arrival& arrival, std::size_t queued) {
    if (arrival.tensor.label.generation != generation_ || outdated()) return;
    for (auto& ready : inputs_.put(arrival.tensor)) {
      auto outcome = compute(ready, arrival.time);
      if (!outcome.outputs.empty()) pass_on(ready, outcome.outputs);
      for (auto& refused : outcome.refused)
        send(coordinator_, item_failure{generation_, refused.item, std::move(refused.reason)});
    }
    gauge_->set("queue", static_cast<double>(inputs_.waiting() + queued));
    if (const auto pace = timer_.take_pace(now())) {
      send(coordinator_, pace_report{generation_, pace->busy, peak_memory(), pace->more_rows});
    }
  }

private:
  bool outdated() const { return generation_ != *latest_; }

  void show_layers() const {
    std::vector<std::string> runs;
    for (const auto& task : inputs_.stages())
      runs.push_back(fmt::format("{}-{}", task.first_layer, task.last_layer));
    gauge_->set("layers", runs.empty() ? "none" : fmt::format("{}", fmt::join(runs, ", ")));
    gauge_->set("queue", 0.0);
    gauge_->show("", runs.empty() ? "a plan" : "a tensor");
  }

  stage_outcome compute(const stage_run& ready, instant since) {
    stage_timer::run timed{.stage = ready.stage, .ready = since, .began = now()};
    for (const auto& input : ready.inputs) timed.input_bytes += input.bytes.size();
    timed.cpu = seconds::max();
    stage_outcome outcome;
    for (auto runs = timer_.runs_wanted(ready.stage); runs > 0; --runs) {
      const auto cpu_before = thread_cpu_time();
      outcome = sessions_.at(packages_[ready.stage])->run(ready.item, ready.inputs, bundles_);
      timed.cpu = std::min(timed.cpu, thread_cpu_time() - cpu_before);
    }
    if (outcome.outputs.empty()) return outcome;
    timed.ended = now();
    timed.items = outcome.items;
    timed.more_rows = outcome.more_rows;
    for (const auto due = timer_.note(timed); now() < due && !outdated();) {
      std::this_thread::sleep_for(std::min(longest_sleep, due - now()));
    }
    const auto& task = inputs_.stages()[ready.stage];
    const auto ended = now();
    spans_->trace(
        {span_kind::stage, timed.began, ended, 0, ready.item, task.first_layer, task.last_layer});
    gauge_->set("runs", static_cast<double>(++runs_));
    gauge_->set("compute_seconds", (computed_ += ended - timed.began).count());
    return outcome;
  }

  void pass_on(const stage_run& done, const std::vector<tensor_value>& outputs) const {
    const auto& routes = inputs_.stages()[done.stage].outputs;
    for (std::size_t at = 0; at < routes.size(); ++at) {
      const labelled_tensor output{{generation_, done.item, inputs_.oldest(), routes[at].tensor},
                                   outputs.at(at)};
      for (const auto node : routes[at].nodes) send_(node, output);
    }
  }

  std::shared_ptr<actor_gauge> gauge_;
  std::shared_ptr<span_log> spans_;
  std::uint64_t runs_ = 0;
  seconds computed_{};
  int threads_;
  double slowdown_;
  std::shared_ptr<const std::atomic<std::uint32_t>> latest_;
  link coordinator_;

  std::uint32_t generation_ = 0;
  stage_inputs inputs_;
  std::vector<std::filesystem::path> packages_;
  std::map<std::filesystem::path, std::unique_ptr<loaded_stage>> sessions_;
  bool bundles_ = false;
  tensor_sender send_;
  stage_timer timer_{0, 1};
};

}  // namespace

stage_actor spawn_stages(caf::actor_system& system, const registry_ptr& registry,
                         const station_assignment& task,
                         std::shared_ptr<const std::atomic<std::uint32_t>> latest, link coordinator,
                         parent_actor parent) {
  const auto state =
      std::make_shared<stages>(registry, task, std::move(latest), std::move(coordinator));
  return system.spawn<caf::detached>([state,
                                      parent = std::move(parent)](stage_actor::pointer self) {
    return gauged<tensor_arrival, stage_setup, probe_task>(self, state->gauge(), [=](auto& mail) {
      reporting_to(parent, [&] {
        if constexpr (std::is_same_v<decltype(mail), tensor_arrival&>) {
          state->on(mail, self->mailbox().size());
        } else {
          state->on(mail);
        }
      });
    });
  });
}

}  // namespace covey
