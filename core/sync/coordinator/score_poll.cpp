#include "core/sync/coordinator/score_poll.hpp"

#include "core/sync/scoring.hpp"

namespace covey {

void score_poll::open(std::uint64_t round, const std::map<std::uint32_t, std::string>& voters) {
  auto& ballots = polls_[round].ballots;
  for (const auto& [rank, node] : voters) ballots[rank].node = node;
}

bool score_poll::awaits(std::uint64_t round, std::uint32_t rank) const {
  const auto found = polls_.find(round);
  if (found == polls_.end()) return false;
  const auto& ballots = found->second.ballots;
  return ballots.contains(rank) && !ballots.at(rank).answer;
}

void score_poll::on_score(std::uint32_t rank, const worker_score& answer) {
  if (awaits(answer.round, rank)) polls_[answer.round].ballots[rank].answer = answer.result;
}

void score_poll::on_model(committed_model model) {
  const auto round = model.syncs;
  polls_.at(round).model = std::move(model);
}

void score_poll::lose(std::uint32_t rank) {
  for (auto& [round, each] : polls_) {
    if (awaits(round, rank)) each.ballots.erase(rank);
  }
}

std::optional<evaluated> score_poll::next() {
  if (polls_.empty()) return std::nullopt;
  const auto& [ballots, model] = polls_.begin()->second;
  if (!model) return std::nullopt;
  evaluated whole{*model};
  for (const auto& [rank, each] : ballots) {
    if (!each.answer) return std::nullopt;
    const auto& part = *each.answer;
    add_score(whole.result, part);
    if (part.samples == 0) continue;
    const auto samples = static_cast<double>(part.samples);
    whole.model.by_node.push_back({each.node, part.samples,
                                   static_cast<double>(part.correct) / samples,
                                   part.loss / samples});
  }
  polls_.erase(polls_.begin());
  return whole;
}

}  // namespace covey
