#include "actors/training/shard.hpp"

#include <algorithm>
#include <map>

#include "core/graph/model.hpp"
#include "core/sync/model_delivery.hpp"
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
        parent_(std::move(parent)) {
    gauge_->show("", "the model");
  }

  const std::shared_ptr<actor_gauge>& gauge() const { return gauge_; }

  void open(const trainable_model& start) {
    share_.emplace(task_.settings, block_map(start.model.layout, task_.settings.shards),
                   task_.shard, start.parameters,
                   [this](std::uint32_t rank, model_blocks run) { send(rank, std::move(run)); });
    gauge_->set("parameters", static_cast<double>(share_->parameters()));
    if (!task_.restores) say(shard_ready{});
  }

  void handle(received& mail) {
    if (!knows(mail)) return mail.from.close();
    const auto began = now();
    reporting_to(parent_, [&] { process(mail); });
    if (share_) show_turn(began);
  }

  /// The worker at the other end reports it, if that is still alive.
  void handle(const link_lost&) {}

  void on(const link& from, model_assignment& order) {
    if (from == coordinator_) build(delivery_.put(std::move(order)));
  }

  void on(const link& from, const file_run& run) {
    if (from == coordinator_) build(delivery_.put(run));
  }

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
    share().attach(worker.rank, worker.incarnation);
  }

  void on(const link& from, update_blocks& update) {
    if (auto folded = share().fold(ranks_.at(from), std::move(update))) say(*folded);
  }

  void on(const link& from, const shard_plan& order) {
    if (from != coordinator_) return;
    committed_ = now();
    share().obey(order);
    committed_ = {};
    if (auto folded = share().catch_up()) say(*folded);
  }

  void on(const link& from, const schedule_change& change) {
    share().follow(ranks_.at(from), change.plan.forward);
  }

  void on(const link& from, const save_request& order) {
    if (from != coordinator_) return;
    for (auto& run : share().save(order.stamp)) say(std::move(run));
  }

  void on(const link& from, const state_blocks& run) {
    if (from == coordinator_ && share().restore(task_.first_round, run)) say(shard_ready{});
  }

  void on(const link& from, snapshot_request) {
    if (from != coordinator_) return;
    for (auto& run : share().snapshot()) say(std::move(run));
  }

  void on(const link& from, stop) {
    if (from == coordinator_) say(stop_reply{});
  }

private:
  struct attachment {
    link connection;
    std::uint32_t incarnation = 0;
  };

  /// Whether the link belongs to the run, or is asking to.
  bool knows(const received& mail) const {
    return mail.from == coordinator_ || ranks_.contains(mail.from) ||
           (share_ && std::holds_alternative<attach>(mail.content));
  }

  /// A worker that talks nonsense is the coordinator's to drop, and no failure of this shard.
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
    const auto round = share_->round().number;
    if (registry_->spans->tracing())
      registry_->spans->trace({span_kind::fold, began, now(), round});
    gauge_->set("round", static_cast<double>(round + 1));
    const auto rank = share_->awaited();
    const auto& known = task_.to_workers;
    gauge_->show("", !rank                  ? "a commit"
                     : *rank < known.size() ? std::string_view(known[*rank].peer)
                                            : "a newcomer");
  }

  void build(const std::optional<model_assignment>& order) {
    if (order) open(load_model(order->model, task_.settings.seed));
  }

  shard_model& share() {
    if (!share_) throw protocol_error("an order came before the model");
    return *share_;
  }

  void reject(std::uint32_t rank, const char* reason) const {
    say(rejection{rank, workers_.at(rank).incarnation, reason});
  }

  /// Dated at the commit, so that a worker's measured pull includes this shard's own work.
  void send(std::uint32_t rank, model_blocks run) const {
    run.stamp.queued = committed_;
    workers_.at(rank).connection.send(std::move(run));
  }

  void say(message content) const { caf::anon_send(parent_, upward{std::move(content)}); }

  shard_assignment task_;
  registry_ptr registry_;
  std::shared_ptr<actor_gauge> gauge_ = registry_->add_actor("shard");
  link coordinator_;
  parent_actor parent_;
  std::map<std::uint32_t, attachment> workers_;
  std::map<link, std::uint32_t> ranks_;
  instant committed_;
  model_delivery delivery_;
  std::optional<shard_model> share_;
};

}  // namespace

link_owner spawn_shard(caf::actor_system& system, shard_assignment task, registry_ptr registry,
                       link coordinator, parent_actor parent, const trainable_model* start) {
  auto state = std::make_shared<shard>(std::move(task), std::move(registry), std::move(coordinator),
                                       std::move(parent));
  if (start != nullptr) state->open(*start);
  return system.spawn([state = std::move(state)](link_owner::pointer self) {
    return gauged<received, link_lost>(self, state->gauge(),
                                       [state](auto& mail) { state->handle(mail); });
  });
}

}  // namespace covey
