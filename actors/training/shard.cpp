#include "actors/training/shard.hpp"

#include <algorithm>
#include <map>

#include "core/graph/builtin.hpp"
#include "core/sync/shard/model_share.hpp"

namespace covey {
namespace {

/// What all workers together may have sent ahead of the fold.
constexpr std::size_t lead_budget = 16 << 20;

class shard {
public:
  shard(server_assignment task, const graph& model, std::shared_ptr<network_interface> interface,
        link coordinator, parent_actor parent)
      : task_(std::move(task)),
        interface_(std::move(interface)),
        coordinator_(std::move(coordinator)),
        parent_(std::move(parent)),
        workers_(task_.to_workers.size()),
        share_(task_.settings, block_map(model.layout, task_.settings.servers), task_.shard,
               initial_parameters(model, task_.settings.seed), workers_.size(),
               [this](std::uint32_t rank, model_run run) { send(rank, std::move(run)); }) {
    share_.obey(task_.first_order);
  }

  /// Whether the link belongs to the run, or is asking to.
  bool knows(const received& mail) const {
    return mail.from == coordinator_ || ranks_.contains(mail.from) ||
           std::holds_alternative<attach>(mail.content);
  }

  void on(const link& from, attach worker) {
    if (worker.rank >= workers_.size() || workers_[worker.rank]) return from.close();
    workers_[worker.rank] = from;
    ranks_[from] = worker.rank;
    from.configure(task_.to_workers[worker.rank], interface_, lead_budget / workers_.size());
    share_.attach(worker.rank);
  }

  void on(const link& from, update_run& update) {
    if (auto folded = share_.fold(ranks_.at(from), std::move(update))) say(*folded);
  }

  void on(const link& from, const shard_order& order) {
    if (from != coordinator_) return;
    committed_ = now();
    share_.obey(order);
    committed_ = {};
  }

  void on(const link& from, const schedule_change& change) {
    share_.follow(ranks_.at(from), change.plan.forward);
  }

  void on(const link& from, snapshot_request) {
    if (from != coordinator_) return;
    for (auto& run : share_.snapshot()) say(std::move(run));
  }

  void on(const link& from, stop) {
    if (from == coordinator_) say(farewell{});
  }

private:
  /// Dated at the commit, so that a worker's measured pull includes this shard's own work.
  void send(std::uint32_t rank, model_run run) const {
    run.stamp.queued = committed_;
    workers_[rank].send(std::move(run));
  }

  void say(message content) const { caf::anon_send(parent_, upward{std::move(content)}); }

  server_assignment task_;
  std::shared_ptr<network_interface> interface_;
  link coordinator_;
  parent_actor parent_;
  std::vector<link> workers_;
  std::map<link, std::uint32_t> ranks_;
  instant committed_;
  model_share share_;
};

}  // namespace

link_owner spawn_shard(caf::actor_system& system, server_assignment task,
                       std::shared_ptr<network_interface> interface, link coordinator,
                       parent_actor parent) {
  const auto model = builtin_model(task.settings.model);
  auto state = std::make_shared<shard>(std::move(task), model, std::move(interface),
                                       std::move(coordinator), parent);
  return system.spawn(
      [state = std::move(state), parent = std::move(parent)]() -> link_owner::behavior_type {
        return {[=](received& mail) {
                  if (!state->knows(mail)) return mail.from.close();
                  reporting_to(parent, [&] { dispatch(*state, mail.from, mail.content); });
                },
                // The worker at the other end reports it, if that is still alive.
                [](const link_lost&) {}};
      });
}

}  // namespace covey
