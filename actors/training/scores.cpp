#include <cmath>

#include "actors/training/coordinator.hpp"

// How a committed model gets its score: from the evaluator, or else from the workers.

namespace covey {

/// The workers hear of it with their next plans.
bool coordinator::expect_score() {
  if (!scores_->expect(committed_)) return false;
  if (!evaluator_) {
    std::map<std::uint32_t, std::string> voters;
    for (const auto& who : rounds_->order().members) {
      const auto& worker = roster_.worker(who.rank);
      if (worker.training) voters[who.rank] = worker.spec.name;
    }
    poll_.open(committed_.syncs, voters);
  }
  return true;
}

void coordinator::request_last_score() {
  if (!expect_score()) return;
  tell_shards(snapshot_request{});
  if (!evaluator_) send_plans();
}

void coordinator::on(shard_at shard, const snapshot_blocks& run) {
  if (!scores_) throw protocol_error("it sent a model before there was one");
  auto model = scores_->receive(shard.index, run);
  if (!model) return;
  evaluator_ ? caf::anon_send(evaluator_, std::move(*model)) : poll_.on_model(std::move(*model));
}

void coordinator::handle(evaluated& answer) {
  guarded(nullptr, [&] { record(std::move(answer)); });
}

void coordinator::record(evaluated answer) {
  if (phase_ == phase::parting || scores_->reached()) return;
  if (answer.result.samples == 0) return scores_->abandon();
  const auto model = scores_->record(std::move(answer.model), answer.result);
  observer_.scored(model);
  if (scores_->reached()) return stop_training(run_end::target);
  if (!std::isfinite(model.loss)) {
    end_early(failure{fmt::format("the test loss is NaN at step {}", model.step)});
  }
}

}  // namespace covey
