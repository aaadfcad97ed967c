#include "actors/training/worker.hpp"

#include <future>
#include <thread>
#include <utility>

#include "actors/cluster/file_transfer.hpp"
#include "actors/training/planning.hpp"
#include "core/graph/model.hpp"
#include "core/train/local_dataset.hpp"
#include "core/train/trainer.hpp"
#include "core/train/worker_memory.hpp"
#include "messages/checkpoint_file.hpp"
#include "messages/checkpoint_folder.hpp"

namespace covey {
namespace {

constexpr seconds dial_patience{10};

/// A value that the actor hands to the training thread, or nothing once the run is over.
template <class Value>
class one_shot {
public:
  void set(std::optional<Value> value) {
    if (!std::exchange(is_set_, true)) promise_.set_value(std::move(value));
  }
  std::optional<Value> wait() { return future_.get(); }

private:
  std::promise<std::optional<Value>> promise_;
  std::future<std::optional<Value>> future_ = promise_.get_future();
  bool is_set_ = false;
};

class worker : private session_outbox {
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

  ~worker() override { close(); }

  const std::shared_ptr<actor_gauge>& gauge() const { return gauge_; }

  void handle(received& mail) {
    reporting_to(parent_, [&] { dispatch(*this, mail.from, mail.content); });
  }

  void on(const link&, model_assignment& model) {
    files_.fetch_model(std::move(model), [this](auto whole) { model_.set(std::move(whole)); });
  }

  void on(const link& from, pipeline_message& content) { dispatch(*this, from, content); }
  void on(const link&, const file_part& part) { files_.on(part); }
  void on(const link&, const file_run& part) { files_.on(part); }
  void on(const link&, run_start& start) { start_.set(std::move(start)); }
  void on(const link&, const round_plan& plan) { inbox_->put(plan); }
  void on(const link&, const verdict& latest) { inbox_->put(latest); }
  void on(const link&, model_blocks& run) { inbox_->put(std::move(run)); }
  void on(const link&, const save_request& request) { inbox_->put(request); }
  void on(const link&, const retained_checkpoints& request) { states_.keep(request.stamps); }
  void on(const link&, stop) { close(); }

  void handle(const link_lost& loss) const {
    report_shard_lost(fmt::format("it lost the server at {}: {}",
                                  to_string(loss.from.meter().remote), loss.reason));
  }

private:
  void close() {
    model_.set(std::nullopt);
    start_.set(std::nullopt);
    inbox_->close();
  }

  void report_shard_lost(std::string reason) const {
    coordinator_.send(shard_lost{std::move(reason)});
  }

  // The rest runs on the training thread.

  std::unique_ptr<trainer> set_up() {
    coordinator_.configure(task_.to_coordinator, registry_, file_window);
    gauge_->show("reading data");
    local_dataset data(task_.data);
    auto report = data.report();
    report.free_memory = free_memory();
    coordinator_.send(std::move(report));
    gauge_->show("waiting", "the model");
    const auto model = model_.wait();
    if (!model) return nullptr;
    gauge_->show("building");
    data.conform(model->terms);
    return std::make_unique<trainer>(task_.settings, load_model(model->model, task_.settings.seed),
                                     data.parts(), task_.rank, task_.threads);
  }

  stop_reply train(const link_owner& owner) {
    const auto loop = set_up();
    if (!loop) return {};
    // A worker is sent one model at a time, so room for that much never holds a shard up.
    const auto window = 2 * loop->manifest().size(tensor_role::trained) * sizeof(float);
    coordinator_.configure(task_.to_coordinator, registry_, window);
    auto saved = task_.restore != 0 ? states_.load(task_.restore) : std::nullopt;
    coordinator_.send(worker_ready{loop->samples(), loop->model_hash(),
                                   loop->time_a_step() * task_.slowdown, saved.has_value()});

    gauge_->set("samples", static_cast<double>(loop->samples()));
    gauge_->show("waiting", "the start");
    const auto start = start_.wait();
    if (!start) return {};
    try {
      for (const auto& address : start->shards) connect(address, start->incarnation, window, owner);
    } catch (const std::runtime_error& error) {
      report_shard_lost(error.what());
      inbox_->wait_until_closed();
      return {};
    }
    return run_rounds(*loop, start->total_steps, std::move(saved));
  }

  stop_reply run_rounds(trainer& loop, std::uint64_t total_steps,
                        std::optional<worker_state> saved) {
    auto& system = self_->home_system();
    const auto record = std::make_shared<planning_record>();
    const auto scheduler = spawn_scheduler(system, registry_, task_.settings.schedule,
                                           loop.manifest().layout().layers.size(), inbox_, record);
    profiler_ = spawn_profiler(system, registry_, shards_, scheduler, record);
    const auto times =
        loop.run(total_steps, *inbox_, *this,
                 {.slowdown = task_.slowdown, .recorder = step_recorder(gauge_, registry_->spans)},
                 std::move(saved));
    stop_reply reply{.step = times.median_step,
                     .predicted_step = record->predicted_step,
                     .planning_time = seconds(record->cpu_seconds) + times.profiling};
    for (const auto& shard : std::span(shards_).subspan(1)) {
      reply.peer_bytes += shard.meter().bytes();
    }
    return reply;
  }

  void connect(const shard_address& address, std::uint32_t incarnation, std::size_t window,
               const link_owner& owner) {
    const auto& host = address.host.empty() ? coordinator_.meter().remote.host : address.host;
    auto connection = dial({host, address.port}, dial_patience);
    const auto& shard =
        shards_.emplace_back(open_link(self_->home_system(), std::move(connection), owner));
    shard.configure(address.limits, registry_, window);
    shard.send(attach{task_.rank, incarnation});
  }

  /// The arrays reach the kernel here, while the next model is on its way. Waiting for the disk is
  /// left to another thread.
  void save(const worker_checkpoint& header, const state_arrays& arrays) override {
    const auto refuse = [to = coordinator_, stamp = header.stamp](const char* error) {
      to.send(state_saved{stamp, error});
    };
    if (task_.state_folder.empty()) return refuse("it has no folder for its state; see --state");
    try {
      auto file = std::make_unique<checkpoint_file>(states_.path_of(header.stamp));
      for (const auto& [part, values] : arrays) file->add_array(part, values);
      file->add(header);
      publisher_ = std::jthread([to = coordinator_, header, refuse, file = std::move(file)] {
        try {
          file->publish();
          to.send(state_saved{header.stamp});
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
  std::shared_ptr<session_inbox> inbox_ = std::make_shared<session_inbox>();
  profiler_actor profiler_;
  file_fetcher files_{coordinator_};
  one_shot<model_assignment> model_;
  one_shot<run_start> start_;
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
