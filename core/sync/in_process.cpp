#include "core/sync/in_process.hpp"

#include <deque>
#include <mutex>
#include <thread>

#include "core/sync/shard/shard_model.hpp"

namespace covey {
namespace {

/// Delivers the messages that links would.
class local_cluster {
public:
  local_cluster(const coordinator_settings& settings, const model_setup& model,
                std::vector<float> initial, const std::vector<in_process_worker>& workers)
      : inboxes(workers.size()),
        masks(workers.size()),
        training(settings.training),
        state(settings, {.quorum = std::max(settings.training.privacy.min_workers, 1U)}, now()),
        blocks_(model.manifest.layout(), training.shards),
        initial_(std::make_shared<const std::vector<float>>(std::move(initial))) {
    if (initial_->size() != blocks_.parameters() || workers.empty()) {
      throw std::invalid_argument(fmt::format("{} workers have {} weights for a model of {}",
                                              workers.size(), initial_->size(),
                                              blocks_.parameters()));
    }
    run([&] {
      state.set_model(model);
      for (std::uint32_t shard = 1; shard < training.shards; ++shard) state.connect_shard();
      for (std::uint32_t rank = 0; rank < workers.size(); ++rank) {
        state.connect_worker(rank, fmt::format("worker-{}", rank + 1), true);
        worker_ready ready{workers[rank].options.samples};
        if (training.privacy.secure) {
          masks[rank] = std::make_shared<masking_client>(rank, training.privacy.min_workers);
          ready.key = {masks[rank]->public_key()};
        }
        state.on_worker(rank, ready);
      }
    });
  }

  /// Runs `handler`, and then everything that follows from it.
  void run(const std::function<void()>& handler) {
    const std::scoped_lock lock(mutex_);
    state.set_time(now());
    handler();
    state.tick();
    for (;;) {
      state.advance([] { return link_totals{.loopback = true}; });
      const auto actions = state.take_actions();
      if (actions.empty()) return;
      for (const auto& action : actions) std::visit([&](auto& each) { perform(each); }, action);
    }
  }

  std::deque<session_inbox> inboxes;
  std::vector<std::shared_ptr<masking_client>> masks;
  std::deque<shard_model> shards;
  training_settings training;
  coordinator_state state;

private:
  void perform(const start_shards& action) {
    training.optimizer.total_steps = action.total_steps;
    for (std::uint32_t index = 0; index < training.shards; ++index) {
      auto& shard = shards.emplace_back(training, blocks_, index, [this](auto rank, auto blocks) {
        inboxes[rank].put(std::move(blocks));
      });
      for (const auto& part : initial_blocks(blocks_, index, initial_)) shard.load(part);
      state.on_shard(index, shard_ready{});
    }
  }

  void perform(start_worker action) {
    for (auto& shard : shards) shard.attach(action.rank, state.workers()[action.rank].incarnation);
  }

  void perform(const to_worker& action) {
    auto& inbox = inboxes[action.rank];
    if (const auto* plan = std::get_if<round_plan>(&action.content)) inbox.put(*plan);
    if (const auto* latest = std::get_if<verdict>(&action.content)) inbox.put(*latest);
    if (const auto* request = std::get_if<unmask_request>(&action.content)) inbox.put(*request);
  }

  void perform(disconnect_worker action) { inboxes[action.rank].close(); }

  void perform(const to_shards& action) {
    for (std::uint32_t index = 0; index < shards.size(); ++index) {
      if (const auto* plan = std::get_if<shard_plan>(&action.content)) {
        shards[index].apply(*plan);
      } else {
        for (const auto& part : shards[index].snapshot()) state.on_shard(index, part);
      }
    }
  }

  void perform(end_run) {
    for (auto& inbox : inboxes) inbox.close();
  }

  /// Events have no observer here, and the other actions need a disk, a test set or a link.
  void perform(const auto& /*other*/) {}

  std::mutex mutex_;
  block_map blocks_;
  std::shared_ptr<const std::vector<float>> initial_;
};

class local_outbox : public session_outbox {
public:
  local_outbox(local_cluster& cluster, std::uint32_t rank, const in_process_worker& worker)
      : cluster_(cluster), rank_(rank), worker_(worker) {}

  void send(monitor_states states) override { to_coordinator(states); }
  void send(const round_report& report) override { to_coordinator(report); }
  void send(const worker_score& answer) override { to_coordinator(answer); }
  void send(const unmask_reply& answer) override { to_coordinator(answer); }
  void send(std::uint32_t shard, update_blocks update) override {
    if (!passes(update)) return;
    cluster_.run([&] {
      const auto folded = cluster_.shards[shard].fold(rank_, std::move(update));
      if (folded) cluster_.state.on_shard(shard, *folded);
    });
  }

  // With no links there are no transfers to plan, and no checkpoint is ever requested.
  void send(const schedule_change& /*change*/) override {}
  void send(step_profile /*profile*/) override {}
  void save(const worker_checkpoint& /*header*/, const state_arrays& /*arrays*/) override {}

private:
  bool passes(const auto& content) {
    if (lost_ || !worker_.on_send || worker_.on_send(content)) return !lost_;
    lost_ = true;
    cluster_.run([&] { cluster_.state.lose_worker(rank_, "its link is gone"); });
    return false;
  }

  void to_coordinator(const auto& content) {
    if (!passes(content)) return;
    cluster_.run([&] { cluster_.state.on_worker(rank_, content); });
  }

  local_cluster& cluster_;
  std::uint32_t rank_;
  const in_process_worker& worker_;
  bool lost_ = false;
};

}  // namespace

committed_model train_in_process(const coordinator_settings& settings, const model_setup& model,
                                 std::vector<float> initial,
                                 const std::vector<in_process_worker>& workers) {
  if (settings.checkpoint_every || settings.resumed || model.scored_by == scorer::coordinator) {
    throw std::invalid_argument("a job in one process has no checkpoints and no test set");
  }
  local_cluster cluster(settings, model, std::move(initial), workers);
  const auto work = [&](std::uint32_t rank) {
    try {
      local_outbox outbox(cluster, rank, workers[rank]);
      auto options = workers[rank].options;
      options.protection.masks = cluster.masks[rank];
      const auto sync = make_session(cluster.training, model.manifest, *workers[rank].store,
                                     cluster.inboxes[rank], outbox, std::move(options));
      workers[rank].train(*sync);
      sync->finish();
    } catch (const std::exception& error) {
      cluster.run([&] { cluster.state.fail_now(failure_of(error)); });
    }
  };
  std::vector<std::jthread> threads;
  threads.reserve(workers.size());
  for (std::uint32_t rank = 0; rank < workers.size(); ++rank) threads.emplace_back(work, rank);
  threads.clear();
  if (const auto cause = cluster.state.result().cause) throw std::runtime_error(cause->reason);
  return cluster.state.progress();
}

}  // namespace covey
