#include "actors/training/worker.hpp"

#include <future>
#include <thread>
#include <utility>

#include "actors/training/planning.hpp"
#include "core/sync/worker/replica.hpp"
#include "core/sync/worker/workbench.hpp"

namespace covey {
namespace {

constexpr seconds dial_patience{10};

class worker : private replica_outbox {
public:
  worker(link_owner::pointer self, worker_assignment task, link coordinator, parent_actor parent)
      : self_(self),
        task_(std::move(task)),
        parent_(std::move(parent)),
        shards_{std::move(coordinator)},
        thread_([this, start = start_.get_future(), owner = link_owner(self)]() mutable {
          reporting_to(parent_, [&] { train(start, owner); });
        }) {}

  ~worker() override { halt(); }

  void on(const link&, run_start& start) { release(std::move(start)); }
  void on(const link&, const round_plan& plan) { inbox_->put(plan); }
  void on(const link&, const verdict& ruling) { inbox_->put(ruling); }
  void on(const link&, model_run& run) { inbox_->put(std::move(run)); }
  void on(const link&, stop) { halt(); }

private:
  void release(std::optional<run_start> start) {
    if (!std::exchange(released_, true)) start_.set_value(std::move(start));
  }

  void halt() {
    release(std::nullopt);
    inbox_->close();
  }

  // The rest runs on the training thread.

  void train(std::future<std::optional<run_start>>& started, const link_owner& owner) {
    workbench bench(task_.settings, task_.data, task_.rank, task_.threads);
    // A worker is sent one model at a time, so room for that much never holds a shard up.
    const auto window = 2 * bench.layout().size() * sizeof(float);
    coordinator().configure(task_.to_coordinator, interface_, window);
    coordinator().send(
        worker_ready{bench.samples(), bench.model_hash(), bench.time_a_step() * task_.slowdown});

    const auto start = started.get();
    if (!start) return caf::anon_send(parent_, upward{farewell{}});
    for (const auto& server : start->servers) connect(server, window, owner);
    task_.settings.optimizer.total_steps = start->total_steps;
    caf::anon_send(parent_, upward{run_replica(bench)});
  }

  farewell run_replica(workbench& bench) {
    auto& system = self_->home_system();
    const auto record = std::make_shared<planning_record>();
    const auto scheduler = spawn_scheduler(system, task_.settings.schedule,
                                           bench.layout().layers.size(), inbox_, record);
    profiler_ = spawn_profiler(system, shards_, scheduler, record);

    replica trainer(task_.settings, task_.rank, task_.slowdown, bench, *inbox_, *this);
    trainer.run();
    farewell parting{.step = trainer.median_step(),
                     .predicted_step = record->predicted_step,
                     .planning_time = seconds(record->cpu_seconds) + trainer.profiling_time()};
    for (const auto& shard : std::span(shards_).subspan(1))
      parting.server_bytes += shard.meter().bytes();
    return parting;
  }

  void connect(const server_address& server, std::size_t window, const link_owner& owner) {
    const auto& host = server.host.empty() ? coordinator().meter().remote.host : server.host;
    auto connection = dial({host, server.port}, dial_patience);
    const auto& shard =
        shards_.emplace_back(open_link(self_->home_system(), std::move(connection), owner));
    shard.configure(server.limits, interface_, window);
    shard.send(attach{task_.rank});
  }

  const link& coordinator() const { return shards_.front(); }

  void send(monitor_states states) override { coordinator().send(std::move(states)); }
  void send(const round_report& report) override { coordinator().send(report); }
  void send(std::uint32_t shard, update_run update) override {
    shards_.at(shard).send(std::move(update));
  }
  void send(const schedule_change& change) override {
    for (const auto& shard : shards_) shard.send(change);
  }
  void send(step_profile profile) override { caf::anon_send(profiler_, std::move(profile)); }

  link_owner::pointer self_;
  worker_assignment task_;
  parent_actor parent_;
  std::shared_ptr<network_interface> interface_ = std::make_shared<network_interface>();
  std::vector<link> shards_;  ///< The first is on the coordinator's node.
  std::shared_ptr<replica_inbox> inbox_ = std::make_shared<replica_inbox>();
  profiler_actor profiler_;
  std::promise<std::optional<run_start>> start_;
  bool released_ = false;
  std::jthread thread_;  ///< Last, so that it is joined before anything it uses is gone.
};

}  // namespace

link_owner spawn_worker(caf::actor_system& system, worker_assignment task, link coordinator,
                        parent_actor parent) {
  return system.spawn(
      [task = std::move(task), coordinator = std::move(coordinator),
       parent = std::move(parent)](link_owner::pointer self) -> link_owner::behavior_type {
        const auto state = std::make_shared<worker>(self, task, coordinator, parent);
        return {[state, parent](received& mail) {
                  reporting_to(parent, [&] { dispatch(*state, mail.from, mail.content); });
                },
                [parent](const link_lost& loss) {
                  const auto server = to_string(loss.from.meter().remote);
                  caf::anon_send(parent, upward{failure{fmt::format("lost the server at {}: {}",
                                                                    server, loss.reason)}});
                }};
      });
}

}  // namespace covey
