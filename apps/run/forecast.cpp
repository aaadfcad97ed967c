#include "apps/run/forecast.hpp"

#include <algorithm>
#include <thread>

namespace covey {
namespace {

/// The slowest worker sets the pace, unless the local ones are more than this machine's cores.
seconds compute_time(const std::vector<node_finding>& workers) {
  seconds slowest{};
  seconds local_work{};
  for (const auto& [spec, version, data, step, error, exited] : workers) {
    slowest = std::max(slowest, step);
    if (!spec.is_remote()) local_work += step / spec.slowdown * spec.threads;
  }
  return std::max(slowest, local_work / std::max(1U, std::thread::hardware_concurrency()));
}

/// Of a round, with the servers' interfaces shared by all workers. Zero unless rates are emulated.
seconds transfer_time(const training_job& job, const std::vector<node_finding>& workers,
                      double bytes) {
  const auto time = [](double size, double rate) { return seconds(rate > 0 ? size / rate : 0); };
  const auto sharing =
      static_cast<double>(workers.size()) * job.rounds.sample / job.settings.shards;
  auto longest = time(bytes * sharing, job.cluster.bytes_per_second.value_or(0));
  for (const auto& worker : workers) {
    const auto limits = job.cluster.limits(worker.spec.name, coordinator_name);
    longest = std::max(longest, time(bytes, limits.send_bytes_per_second));
  }
  return longest > seconds::zero() ? longest + 2 * job.cluster.latency : longest;
}

}  // namespace

std::optional<forecast> forecast_of(const training_job& job, const dry_run_outcome& found) {
  auto workers = found.nodes;
  std::erase_if(workers, [](const auto& node) { return node.step == seconds::zero(); });
  if (!found.model || workers.empty()) return std::nullopt;
  std::vector<round_worker> sizes;
  sizes.reserve(workers.size());
  for (const auto& worker : workers) sizes.push_back({worker.data ? worker.data->samples : 0});

  const auto& settings = job.settings;
  const auto& model = found.model->network();
  forecast time{.step = compute_time(workers),
                .round_bytes = 2.0 * sizeof(float) *
                               static_cast<double>(model.layout.size() + model.statistics)};
  const auto transfer = transfer_time(job, workers, time.round_bytes);
  time.counts_transfers = transfer > seconds::zero() && settings.strategy != strategy_kind::fda &&
                          settings.compression.kind == compressor_kind::none;
  if (time.counts_transfers) {
    const auto epoch = planned_steps({.epochs = 1}, sizes, settings.batch);
    const auto period =
        settings.strategy == strategy_kind::sync ? 1 : job.rounds.period.value_or(epoch);
    time.step += transfer / static_cast<double>(period);
  }
  time.total = job.stop.time.value_or(seconds::max());
  if (job.stop.steps || job.stop.epochs) {
    time.steps = planned_steps(job.stop, sizes, settings.batch);
    time.total = std::min(time.total, time.step * static_cast<double>(*time.steps));
  }
  return time;
}

}  // namespace covey
