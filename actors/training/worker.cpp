#include "actors/training/worker.hpp"

#include <future>
#include <thread>
#include <utility>

#include "actors/training/planning.hpp"
#include "core/graph/model.hpp"
#include "core/sync/local_dataset.hpp"
#include "core/sync/model_delivery.hpp"
#include "core/sync/worker/replica.hpp"
#include "core/sync/worker/workbench.hpp"
#include "core/sync/worker/worker_memory.hpp"
#include "messages/checkpoint_file.hpp"
#include "messages/checkpoint_folder.hpp"

namespace covey {
namespace {

constexpr seconds dial_patience{10};
constexpr std::size_t file_window = 4 << 20;

/// A value that the actor hands to the training thread, or nothing once the run is over.
template <class Value>
class handover {
public:
  void give(std::optional<Value> value) {
    if (!std::exchange(given_, true)) promise_.set_value(std::move(value));
  }
  std::optional<Value> take() { return future_.get(); }

private:
  std::promise<std::optional<Value>> promise_;
  std::future<std::optional<Value>> future_ = promise_.get_future();
  bool given_ = false;
};

class worker : private replica_outbox {
public:
  worker(link_owner::pointer self, worker_assignment task, registry_ptr registry, link coordinator,
         parent_actor parent)
      : self_(self),
        task_(std::move(task)),
        registry_(std::move(registry)),
        parent_(std::move(parent)),
        states_(task_.state_folder, task_.run, task_.rank),
        coordinator_(std::move(coordinator)),
        shards_{coordinator_},
        thread_([this, owner = link_owner(self)] {
          reporting_to(parent_, [&] { caf::anon_send(parent_, upward{train(owner)}); });
        }) {}

  ~worker() override { halt(); }

  const std::shared_ptr<actor_gauge>& gauge() const { return gauge_; }

  void handle(received& mail) {
    reporting_to(parent_, [&] { dispatch(*this, mail.from, mail.content); });
  }

  void on(const link&, model_assignment& order) { deliver(delivery_.put(std::move(order))); }
  void on(const link&, const file_run& run) { deliver(delivery_.put(run)); }
  void on(const link&, run_start& start) { start_.give(std::move(start)); }
  void on(const link&, const round_plan& plan) { inbox_->put(plan); }
  void on(const link&, const verdict& ruling) { inbox_->put(ruling); }
  void on(const link&, model_blocks& run) { inbox_->put(std::move(run)); }
  void on(const link&, const save_request& order) { inbox_->put(order); }
  void on(const link&, const retained_checkpoints& order) { states_.keep(order.stamps); }
  void on(const link&, stop) { halt(); }

  void handle(const link_lost& loss) const {
    strand(fmt::format("it lost the server at {}: {}", to_string(loss.from.meter().remote),
                       loss.reason));
  }

private:
  void deliver(std::optional<model_assignment> order) {
    if (order) model_.give(std::move(order));
  }

  void halt() {
    model_.give(std::nullopt);
    start_.give(std::nullopt);
    inbox_->close();
  }

  void strand(std::string reason) const { coordinator_.send(shard_lost{std::move(reason)}); }

  // The rest runs on the training thread.

  std::optional<workbench> set_up() {
    coordinator_.configure(task_.to_coordinator, registry_, file_window);
    gauge_->show("reading data");
    local_dataset data(task_.data);
    auto report = data.report();
    report.free_memory = free_memory();
    coordinator_.send(std::move(report));
    gauge_->show("waiting", "the model");
    const auto order = model_.take();
    if (!order) return std::nullopt;
    gauge_->show("building");
    data.conform(order->terms);
    return std::optional<workbench>(std::in_place, task_.settings,
                                    load_model(order->model, task_.settings.seed), data.parts(),
                                    task_.rank, task_.threads);
  }

  stop_reply train(const link_owner& owner) {
    auto prepared = set_up();
    if (!prepared) return {};
    auto& bench = *prepared;
    // A worker is sent one model at a time, so room for that much never holds a shard up.
    const auto window = 2 * bench.layout().size() * sizeof(float);
    coordinator_.configure(task_.to_coordinator, registry_, window);
    auto saved = task_.restore != 0 ? states_.load(task_.restore) : std::nullopt;
    coordinator_.send(worker_ready{bench.samples(), bench.model_hash(),
                                   bench.time_a_step() * task_.slowdown, saved.has_value()});

    gauge_->set("samples", static_cast<double>(bench.samples()));
    gauge_->show("waiting", "the start");
    const auto start = start_.take();
    if (!start) return {};
    try {
      for (const auto& server : start->shards) connect(server, start->incarnation, window, owner);
    } catch (const std::runtime_error& error) {
      strand(error.what());
      inbox_->wait_until_closed();
      return {};
    }
    task_.settings.optimizer.total_steps = start->total_steps;
    return run_replica(bench, std::move(saved));
  }

  stop_reply run_replica(workbench& bench, std::optional<worker_state> saved) {
    auto& system = self_->home_system();
    const auto record = std::make_shared<planning_record>();
    const auto scheduler = spawn_scheduler(system, registry_, task_.settings.schedule,
                                           bench.layout().layers.size(), inbox_, record);
    profiler_ = spawn_profiler(system, registry_, shards_, scheduler, record);

    replica trainer(task_.settings, task_.rank, task_.slowdown, bench, *inbox_, *this,
                    step_recorder(gauge_, registry_->spans));
    if (saved) trainer.restore(std::move(*saved));
    trainer.run();
    stop_reply parting{.step = trainer.median_step(),
                       .predicted_step = record->predicted_step,
                       .planning_time = seconds(record->cpu_seconds) + trainer.profiling_time()};
    for (const auto& shard : std::span(shards_).subspan(1))
      parting.peer_bytes += shard.meter().bytes();
    return parting;
  }

  void connect(const shard_address& server, std::uint32_t incarnation, std::size_t window,
               const link_owner& owner) {
    const auto& host = server.host.empty() ? coordinator_.meter().remote.host : server.host;
    auto connection = dial({host, server.port}, dial_patience);
    const auto& shard =
        shards_.emplace_back(open_link(self_->home_system(), std::move(connection), owner));
    shard.configure(server.limits, registry_, window);
    shard.send(attach{task_.rank, incarnation});
  }

  /// The arrays reach the kernel here, while the next model is on its way. Waiting for the disk is
  /// left to another thread.
  void save(const worker_checkpoint& manifest, const state_arrays& arrays) override {
    const auto refuse = [to = coordinator_, stamp = manifest.stamp](const char* error) {
      to.send(state_saved{stamp, error});
    };
    if (task_.state_folder.empty()) return refuse("it has no folder for its state; see --state");
    try {
      auto file = std::make_unique<checkpoint_writer>(states_.path_of(manifest.stamp));
      for (const auto& [part, values] : arrays) file->add_array(part, values);
      file->add(manifest);
      publisher_ = std::jthread([to = coordinator_, manifest, refuse, file = std::move(file)] {
        try {
          file->publish();
          to.send(state_saved{manifest.stamp});
        } catch (const std::system_error& error) {
          refuse(error.what());
        }
      });
    } catch (const std::system_error& error) {
      refuse(error.what());
    }
  }

  void send(monitor_states states) override { coordinator_.send(std::move(states)); }
  void send(const round_report& report) override { coordinator_.send(report); }
  void send(const worker_score& answer) override { coordinator_.send(answer); }
  void send(std::uint32_t shard, update_blocks update) override {
    shards_.at(shard).send(std::move(update));
  }
  void send(const schedule_change& change) override {
    for (const auto& shard : shards_) shard.send(change);
  }
  void send(step_profile profile) override { caf::anon_send(profiler_, std::move(profile)); }

  link_owner::pointer self_;
  worker_assignment task_;
  registry_ptr registry_;
  std::shared_ptr<actor_gauge> gauge_ = registry_->add_actor("worker");
  parent_actor parent_;
  state_folder states_;
  link coordinator_;
  std::vector<link> shards_;  ///< The first is on the coordinator's node.
  std::shared_ptr<replica_inbox> inbox_ = std::make_shared<replica_inbox>();
  profiler_actor profiler_;
  model_delivery delivery_;
  handover<model_assignment> model_;
  handover<run_start> start_;
  std::jthread publisher_;
  std::jthread thread_;  ///< Last, so that it is joined before anything it uses is gone.
};

}  // namespace

link_owner spawn_worker(caf::actor_system& system, worker_assignment task, registry_ptr registry,
                        link coordinator, parent_actor parent) {
  return system.spawn([task = std::move(task), registry = std::move(registry),
                       coordinator = std::move(coordinator),
                       parent = std::move(parent)](link_owner::pointer self) {
    const auto state = std::make_shared<worker>(self, task, registry, coordinator, parent);
    return gauged<received, link_lost>(self, state->gauge(),
                                       [state](auto& mail) { state->handle(mail); });
  });
}

}  // namespace covey
