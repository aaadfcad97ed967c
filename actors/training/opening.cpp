#include <algorithm>

#include "actors/training/coordinator.hpp"
#include "actors/training/job_model.hpp"
#include "actors/training/shard.hpp"
#include "core/maths/sha256.hpp"

// How a run begins: one model for everybody's data, the shards, and the first round.

namespace covey {
namespace {

constexpr std::size_t snapshot_window = 4 << 20;

}  // namespace

void coordinator::on(seat& worker, data_report& report) {
  if (!roster_.dealt() || worker.data) throw protocol_error("it described its data out of turn");
  worker.data = std::move(report);
  if (model_) send_model(worker);
}

void coordinator::send_model(const seat& node) {
  roster::send_model(node, model_->order);
  if (node.works()) committed_.file_bytes += model_->order.file_bytes;
}

void coordinator::agree_on_model() {
  auto own = roster_.own_holdings();
  model_ = model_for(job_, roster_.holders(own));
  const auto& network = model_->network();
  observer_.agreed(*model_);
  if (job_.theta_per_parameter) {
    job_.rounds.theta = *job_.theta_per_parameter * static_cast<double>(network.layout.size());
  }
  job_.checkpoints.identity["model"] = describe(*model_);
  job_.rounds.ends_with_all = !own;
  outcome_.model = network;
  outcome_.terms = model_->order.terms;

  const auto shards = job_.settings.shards;
  scores_.emplace(job_.stop, block_map(network.layout, shards), shards);
  if (job_.resumed) {
    scores_->resume(job_.resumed->manifest.scored_step, job_.resumed->manifest.reached);
  }
  checkpoints_.emplace(job_, *model_, roster_, *scores_, observer_, archivist_);
  if (own) {
    own->conform(outcome_.terms);
    evaluator_ =
        spawn_evaluator(self_->system(), registry_, network, own->parts().test, cancelled_, self_);
  }
  for (const auto& worker : roster_.workers()) {
    if (worker.data) send_model(worker);
  }
}

/// Shards come second, since a rate schedule may depend on how many samples the workers have.
void coordinator::open_shards() {
  phase_ = phase::opening;
  auto& initial = model_->start.parameters;
  if (!job_.resumed) initial_hash_ = sha256_hex(std::as_bytes(std::span(initial)));
  job_.settings.optimizer.total_steps =
      planned_steps(job_.stop, roster_.facts(initial_hash_), job_.settings.batch);
  shard_ = spawn_shard(self_->system(), roster_.server_assignment_for(nullptr), registry_, {},
                       self_, &model_->start);
  initial = std::vector<float>();
  for (const auto& server : roster_.shards()) {
    const auto limits = job_.cluster.limits(coordinator_name, server.spec.name);
    server.connection.configure(limits, registry_, snapshot_window);
    server.connection.send(roster_.server_assignment_for(&server));
    send_model(server);
  }
  unready_shards_ = job_.settings.shards;
  checkpoints_->restore([&](auto shard, state_blocks run) { tell_shard(shard, std::move(run)); });
}

void coordinator::on(shard_at shard, shard_listening ready) {
  if (shard.place != nullptr) shard.place->port = ready.port;
}

void coordinator::on(shard_at, shard_ready) {
  if (unready_shards_ > 0) --unready_shards_;
}

void coordinator::start_training() {
  round_origin origin{.statistics = model_->start.statistics};
  if (job_.resumed) {
    origin = {committed_.syncs,
              committed_.step,
              committed_.theta,
              committed_.monitor_bytes,
              job_.resumed->manifest.new_monitor,
              committed_.statistics};
  }
  rounds_ = std::make_unique<round_keeper>(job_.settings, job_.rounds, roster_.facts(initial_hash_),
                                           roster_.round_trip(), roster_.quorum(), origin);
  if (!job_.resumed) {
    committed_.theta = rounds_->theta();
    committed_.lag = rounds_->lag();
    committed_.statistics = rounds_->statistics();
  }
  observer_.started(job_.resumed ? &committed_ : nullptr);
  phase_ = phase::training;
  started_ = now() - committed_.elapsed;
  time_.open(now());
  for (auto& worker : roster_.workers()) {
    if (worker.ready) induct(worker);
    if (!job_.resumed || worker.index >= job_.resumed->manifest.workers.size()) continue;
    const bool was_present = job_.resumed->manifest.workers[worker.index].present;
    const membership_change change{worker.spec.name, committed_.step, elapsed()};
    if (worker.ready && !worker.ready->restored) observer_.joined(change);
    if (!worker.ready && was_present) {
      observer_.left(change, "it was not back when the run resumed");
    }
  }
  tell_shards(rounds_->order());
  if (scores_->reached()) return stop_training(run_end::target);
  // With this, replacing a server never means waiting for every one of the workers again.
  const bool joins = std::ranges::any_of(roster_.workers(), [](auto& s) { return !s.local; });
  if (joins && !roster_.shards().empty() && !job_.resumed) begin_checkpoint();
  send_plans();
}

}  // namespace covey
