#include <algorithm>

#include "core/sync/coordinator/lockstep_rounds.hpp"

// What masks and a privacy budget add to rounds in lockstep.

namespace covey {

void lockstep_rounds::pay_for_round() {
  if (!over() && !budget_.pay_for_attempt()) plan_.limit = plan_.start;
  plan_.noise = budget_.noise();
}

void lockstep_rounds::plan_masks(bool again) {
  plan_.masking.reset();
  if (!secure_ || over()) return;
  // Without states nothing would end it, so it goes as far as its first attempt came.
  if (again && settings_.strategy == strategy_kind::fda)
    plan_.limit = std::clamp(status().step + plan_.lag, plan_.start + 1, plan_.limit);
  const auto& members = shard_plan_.members;
  const bool sends_all = sends_all_ || plan_.limit >= settings_.optimizer.total_steps;
  masking_plan masking{
      .code = code_for(settings_.privacy, members.size(), plan_.round.number, sends_all),
      .repeated = again};
  for (const auto& who : members) {
    masking.ranks.push_back(who.rank);
    masking.samples.push_back(settings_.privacy.clips() ? 1 : workers_[who.rank].samples);
    masking.keys.push_back(workers_[who.rank].key.value_or(masking_key{}));
  }
  shard_plan_.code = masking.code;
  plan_.masking = secure_->open(std::move(masking), plan_.noise);
}

bool lockstep_rounds::review_masked_round() {
  if (reported_ < reports_.size()) return false;
  const auto& privacy = settings_.privacy;
  // One that has taken no step adds nothing that could hide the others. If none has, the shared
  // code still has their residues to send.
  const auto has_trained = [](const auto& report) {
    return !report->finished || report->samples > 0;
  };
  const auto trained = std::ranges::count_if(reports_, has_trained);
  if (trained < privacy.min_workers && (trained > 0 || !privacy.shared_code)) {
    for (std::size_t at = 0; at < reports_.size(); ++at)
      workers_[shard_plan_.members[at].rank].finished = !has_trained(reports_[at]);
    return true;
  }
  if (shard_plan_.code.value_or(sum_code{}).stride == 1) return false;
  sends_all_ = std::ranges::any_of(reports_, [](const auto& report) { return report->finished; });
  return sends_all_;
}

std::uint32_t lockstep_rounds::cut_short() const {
  if (!all_finished()) return 0;
  return std::ranges::count_if(workers_, [](auto& one) { return one.present && !one.finished; });
}

std::map<std::uint32_t, unmask_request> lockstep_rounds::take_unmask_requests() {
  if (!secure_ || over() || !is_all_in() || secure_->is_unmasking()) return {};
  std::map<std::uint32_t, unmask_request> requests;
  auto sealed = secure_->begin_unmasking();
  for (std::size_t at = 0; at < sealed.size(); ++at)
    requests[shard_plan_.members[at].rank] = {plan_.round, std::move(sealed[at])};
  return requests;
}

/// A commit does not wait for the last replies.
void lockstep_rounds::on_unmask_reply(std::uint32_t rank, const unmask_reply* reply) {
  if (!secure_) return;
  if (reply == nullptr) {
    if (std::ranges::count(shard_plan_.members, rank, &member::rank) > 0)
      secure_->on_loss(position_of(rank));
  } else if (reply->round == plan_.round) {
    secure_->on_reply(position_of(rank), reply->shares);
  }
}

void lockstep_rounds::unmask(round_record& record) {
  if (!secure_) return;
  auto sum = secure_->close();
  sends_all_ = false;
  record.is_lost = sum.keys.seeds.empty();
  record.loss = sum.loss;
  record.residue_norm = sum.residue_norm;
  if (!record.is_lost) plan_.statistics = std::move(sum.statistics);
  shard_plan_.unmasks = std::move(sum.keys);
}

}  // namespace covey
