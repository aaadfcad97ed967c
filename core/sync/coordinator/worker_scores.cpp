#include "core/sync/coordinator/worker_scores.hpp"

namespace covey {

void worker_scores::open(std::uint64_t round, const std::map<std::uint32_t, std::string>& names) {
  auto& replies = pending_[round].replies;
  for (const auto& [rank, node] : names) replies[rank].node = node;
}

bool worker_scores::awaits(std::uint64_t round, std::uint32_t rank) const {
  const auto found = pending_.find(round);
  if (found == pending_.end()) return false;
  const auto& replies = found->second.replies;
  return replies.contains(rank) && !replies.at(rank).answer;
}

void worker_scores::on_score(std::uint32_t rank, const worker_score& answer) {
  if (awaits(answer.round, rank)) pending_[answer.round].replies[rank].answer = answer.result;
}

void worker_scores::on_model(committed_model model) {
  const auto round = model.syncs;
  pending_.at(round).model = std::move(model);
}

void worker_scores::lose(std::uint32_t rank) {
  for (auto& [round, each] : pending_) {
    if (awaits(round, rank)) each.replies.erase(rank);
  }
}

std::optional<evaluated> worker_scores::next() {
  if (pending_.empty()) return std::nullopt;
  const auto& [replies, model] = pending_.begin()->second;
  if (!model) return std::nullopt;
  evaluated whole{*model};
  for (const auto& [rank, each] : replies) {
    if (!each.answer) return std::nullopt;
    const auto& part = *each.answer;
    whole.result += part;
    if (part.samples == 0) continue;
    const auto samples = static_cast<double>(part.samples);
    whole.model.by_node.push_back({each.node, part.samples,
                                   static_cast<double>(part.correct) / samples, part.loss / samples,
                                   0, metrics_of(part)});
    // Checkpoints and summaries list every node.
    constexpr std::size_t most_counts = 50'000;
    auto& figures = whole.model.by_node.back().figures;
    figures.predicted.clear();
    if (figures.confusion.size() * replies.size() > most_counts) figures.confusion.clear();
  }
  pending_.erase(pending_.begin());
  return whole;
}

}  // namespace covey
