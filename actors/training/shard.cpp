#include "actors/training/shard.hpp"

#include <algorithm>
#include <map>

#include "core/sync/shard/shard_model.hpp"

namespace covey {
namespace {

/// What all workers together may have sent ahead of the fold.
constexpr std::size_t lead_budget = 16 << 20;

class shard {
public:
  shard(shard_assignment task, registry_ptr registry, link coordinator, parent_actor parent)
      : task_(std::move(task)),
        registry_(std::move(registry)),
        coordinator_(std::move(coordinator)),
        parent_(std::move(parent)),
        model_(task_.settings, block_map(task_.manifest.layout(), task_.settings.shards),
               task_.shard, std::bind_front(&shard::send_to_worker, this),
               task_.restores ? std::optional(task_.first_round) : std::nullopt) {
    gauge_->set("parameters", static_cast<double>(model_.parameters()));
    gauge_->show("", "the model");
  }

  const std::shared_ptr<actor_gauge>& gauge() const { return gauge_; }

  void handle(received& mail) {
    if (!knows(mail)) return mail.from.close();
    const auto began = now();
    reporting_to(parent_, [&] { process(mail); });
    show_turn(began);
  }

  /// The worker at the other end reports it, if that is still alive.
  void handle(const link_lost&) {}

  void on(const link& from, attach worker) {
    if (worker.rank >= max_workers || ranks_.contains(from)) return from.close();
    auto& known = workers_[worker.rank];
    if (worker.incarnation <= known.incarnation) return from.close();
    if (ranks_.erase(known.connection) > 0) known.connection.close();
    known = {from, worker.incarnation};
    ranks_[from] = worker.rank;
    const auto& limits = task_.to_workers;
    from.configure(worker.rank < limits.size() ? limits[worker.rank] : link_limits{}, registry_,
                   lead_budget / std::max<std::size_t>(1, limits.size()));
    model_.attach(worker.rank, worker.incarnation);
  }

  void on(const link& from, update_blocks& update) {
    if (auto folded = model_.fold(ranks_.at(from), std::move(update))) send_to_coordinator(*folded);
  }

  void on(const link& from, const shard_plan& plan) {
    if (from != coordinator_) return;
    committed_ = now();
    model_.apply(plan);
    committed_ = {};
    model_.catch_up([&](const shard_folded& folded) { send_to_coordinator(folded); });
  }

  void on(const link& from, const schedule_change& change) {
    model_.follow(ranks_.at(from), change.plan.forward);
  }

  void on(const link& from, const save_request& request) {
    if (from != coordinator_) return;
    for (auto& blocks : model_.save(request.stamp)) send_to_coordinator(std::move(blocks));
  }

  void on(const link& from, const state_blocks& blocks) {
    if (from == coordinator_ && model_.load(blocks)) send_to_coordinator(shard_ready{});
  }

  void on(const link& from, snapshot_request) {
    if (from != coordinator_) return;
    for (auto& blocks : model_.snapshot()) send_to_coordinator(std::move(blocks));
  }

  void on(const link& from, stop) {
    if (from == coordinator_) send_to_coordinator(stop_reply{});
  }

private:
  struct attachment {
    link connection;
    std::uint32_t incarnation = 0;
  };

  /// Whether the link belongs to the run, or is asking to join it.
  bool knows(const received& mail) const {
    return mail.from == coordinator_ || ranks_.contains(mail.from) ||
           std::holds_alternative<attach>(mail.content);
  }

  /// A worker that breaks the protocol is reported to the coordinator, and this shard goes on.
  void process(received& mail) {
    try {
      dispatch(*this, mail.from, mail.content);
    } catch (const bad_update& error) {
      reject(error.rank, error.what());
    } catch (const protocol_error& error) {
      if (mail.from == coordinator_) throw;
      reject(ranks_.at(mail.from), error.what());
    }
  }

  void show_turn(instant began) const {
    const auto round = model_.round().number;
    if (registry_->spans->tracing())
      registry_->spans->trace({span_kind::fold, began, now(), round});
    gauge_->set("round", static_cast<double>(round + 1));
    const auto rank = model_.awaited();
    const auto& known = task_.to_workers;
    gauge_->show("", !rank                  ? "a commit"
                     : *rank < known.size() ? std::string_view(known[*rank].peer)
                                            : "a newcomer");
  }

  void reject(std::uint32_t rank, const char* reason) const {
    send_to_coordinator(rejection{rank, workers_.at(rank).incarnation, reason});
  }

  /// Dated at the commit, so that a worker's measured pull includes this shard's own work.
  void send_to_worker(std::uint32_t rank, model_blocks blocks) const {
    blocks.stamp.queued = committed_;
    workers_.at(rank).connection.send(std::move(blocks));
  }

  void send_to_coordinator(message content) const {
    caf::anon_send(parent_, upward{std::move(content)});
  }

  shard_assignment task_;
  registry_ptr registry_;
  std::shared_ptr<actor_gauge> gauge_ = registry_->add_actor("shard");
  link coordinator_;
  parent_actor parent_;
  std::map<std::uint32_t, attachment> workers_;
  std::map<link, std::uint32_t> ranks_;
  instant committed_;
  shard_model model_;
};

}  // namespace

link_owner spawn_shard(caf::actor_system& system, shard_assignment task, registry_ptr registry,
                       link coordinator, parent_actor parent) {
  auto state = std::make_shared<shard>(std::move(task), std::move(registry), std::move(coordinator),
                                       std::move(parent));
  return system.spawn([state = std::move(state)](link_owner::pointer self) {
    return gauged<received, link_lost>(self, state->gauge(),
                                       [state](auto& mail) { state->handle(mail); });
  });
}

}  // namespace covey
