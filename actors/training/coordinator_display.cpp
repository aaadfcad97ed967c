#include "actors/training/coordinator_display.hpp"

#include "core/sync/timing/running_median.hpp"

namespace covey {
namespace {}  // namespace

std::string awaited_by(const coordinator_state& state, membership& nodes) {
  using enum coordinator_state::phase;
  const auto& workers = state.workers();
  std::vector<std::string> names;
  if (state.current_phase() == scoring) return "the last score and checkpoint";
  if (state.current_phase() == training) {
    if (state.rounds()->paused()) return "a quorum";
    if (state.rounds()->complete()) return "a score";
    for (const auto rank : state.rounds()->unreported()) names.push_back(workers[rank].name);
    return names.empty() ? "the updates" : some_of(names);
  }
  for (const auto* node : nodes.all()) {
    const bool building =
        node->is_worker() && workers[node->index].connected && !workers[node->index].ready;
    if (state.current_phase() == ended ? !!node->connection : !node->connection || building) {
      names.push_back(node->spec.name);
    }
  }
  return names.empty() ? "the shards" : some_of(names);
}

void show_coordinator(actor_gauge& gauge, const training_job& job, const coordinator_state& state,
                      membership& nodes, std::uint64_t wire_bytes) {
  constexpr std::array phases{"gathering", "opening", "training", "scoring", "parting"};
  const auto& rounds = state.rounds();
  const bool paused =
      state.current_phase() == coordinator_state::phase::training && rounds->paused();
  gauge.show(paused ? "paused" : phases.at(static_cast<std::size_t>(state.current_phase())),
             awaited_by(state, nodes));
  const auto count = [&](std::string_view name, std::uint64_t value) {
    gauge.set(name, static_cast<double>(value));
  };
  const auto progress = state.progress();
  count("round", progress.syncs + 1);
  count("step", rounds ? rounds->status().step : progress.step);
  if (rounds && monitors_variance(job.settings.strategy)) {
    gauge.set("variance", rounds->status().variance);
    gauge.set("theta", rounds->status().theta);
  }
  count("up_bytes", total(progress.traffic.up));
  count("down_bytes", total(progress.traffic.down) + progress.file_bytes);
  count("monitor_bytes", progress.monitor_bytes);
  count("wire_bytes", wire_bytes);
}

pace_figures pace_of(const std::deque<cluster_node>& workers, strategy_kind strategy) {
  running_median steps;
  running_median predictions;
  pace_figures most;
  for (const auto& worker : workers) {
    const auto& reply = worker.reply;
    if (reply.step > seconds::zero()) steps.add(reply.step);
    if (reply.predicted_step > seconds::zero()) predictions.add(reply.predicted_step);
    most.predicted_step = std::max(most.predicted_step, reply.predicted_step);
    most.planning_time = std::max(most.planning_time, reply.planning_time);
  }
  const bool in_step = strategy == strategy_kind::sync || strategy == strategy_kind::fda;
  return {steps.value(), in_step ? most.predicted_step : predictions.value(), most.planning_time};
}

}  // namespace covey
