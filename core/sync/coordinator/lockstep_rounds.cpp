#include "core/sync/coordinator/lockstep_rounds.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"

namespace covey {

lockstep_rounds::lockstep_rounds(const training_settings& settings, const round_rules& rules,
                                 std::vector<round_worker> workers, seconds round_trip,
                                 std::uint32_t quorum, const round_origin& origin,
                                 bool ends_with_all)
    : settings_(settings),
      policy_(settings, rules, planned_steps({.epochs = 1}, workers, settings.batch), origin.theta),
      workers_(std::move(workers)),
      quorum_(quorum),
      ends_with_all_(ends_with_all),
      plan_{.new_monitor = origin.new_monitor, .statistics = origin.statistics},
      exact_statistics_(origin.exact_statistics),
      monitor_bytes_(origin.monitor_bytes),
      budget_(settings.privacy,
              std::ceil(static_cast<double>(settings.optimizer.total_steps) /
                        static_cast<double>(policy_.longest_round())),
              origin.privacy_spending) {
  if (settings.privacy.secure)
    secure_.emplace(settings.privacy, origin.blocks, origin.statistics.size());
  open(origin.number, origin.step, round_trip);
}

round_change lockstep_rounds::leave(std::uint32_t rank) {
  auto& worker = workers_.at(rank);
  worker = {.samples = worker.samples, .holds_model = false, .present = false};
  const bool was_member =
      std::erase_if(shard_plan_.members, [&](auto& who) { return who.rank == rank; }) > 0;
  if (paused_) return round_change::none;
  // The last round only hands out the model, which any number of workers may take.
  if (present() < quorum_ && !over()) {
    paused_ = true;
    return round_change::pause;
  }
  if (!was_member) return round_change::none;
  choose_members(true);
  return round_change::rerun;
}

round_change lockstep_rounds::join(std::uint32_t rank, const round_worker& worker) {
  if (rank >= workers_.size()) workers_.resize(rank + 1, {.present = false});
  workers_[rank] = {worker.samples, false, worker.step, true, true, worker.incarnation};
  workers_[rank].key = worker.key;
  end_soon_ = weights_wanted_ = true;
  if (!paused_ || present() < quorum_) return round_change::none;
  choose_members(true);
  return round_change::rerun;
}

std::uint32_t lockstep_rounds::present() const {
  return std::ranges::count_if(workers_, &round_worker::present);
}

std::uint32_t lockstep_rounds::active() const {
  return std::ranges::count_if(workers_,
                               [&](auto& one) { return one.present && (over() || !one.finished); });
}

bool lockstep_rounds::all_finished() const {
  return std::ranges::any_of(workers_, &round_worker::finished) &&
         std::ranges::count_if(workers_, [](auto& one) { return one.present && !one.finished; }) <
             std::max(settings_.privacy.min_workers, 1U);
}

bool lockstep_rounds::needs_new_monitor() const {
  return plan_.new_monitor ||
         std::ranges::any_of(workers_, [](auto& one) { return one.present && one.newcomer; });
}

round_plan lockstep_rounds::plan_for(const member& who) const {
  auto plan = plan_;
  plan.pull = plan.round.number > 0 || who.stale;
  return plan;
}

bool lockstep_rounds::on_states(std::uint32_t rank, const monitor_states& states) {
  if (states.round != plan_.round || paused_) return false;
  monitor_bytes_ += std::span(states.values).size_bytes() + std::span(states.masked).size_bytes();
  // A masked round that is run again already ends where its first attempt did.
  end_soon_ = end_soon_ || (states.finished && !(plan_.masking && plan_.masking->repeated));
  const auto latest =
      policy_.on_states(position_of(rank), states, winding_down_ || end_soon_, now_);
  if (latest) verdict_ = latest;
  return latest.has_value();
}

round_change lockstep_rounds::on_report(std::uint32_t rank, const round_report& report) {
  if (report.round != plan_.round || paused_) return round_change::none;
  check_report(report, over() || secure_ ? report.statistics.size() : plan_.statistics.size());
  if (secure_ && !over()) secure_->add(position_of(rank), report);
  if (!std::exchange(reports_[position_of(rank)], report)) ++reported_;

  if (plan_.kind == round_kind::weights) return round_change::none;
  if (plan_.kind == round_kind::gradients && report.finished) {
    // It has no gradient. It hands in its weights with the others, and leaves with that commit.
    weights_ahead_ = weights_wanted_ = true;
    choose_members(true);
    return round_change::rerun;
  }
  if (secure_) {
    if (over() || !review_masked_round()) return round_change::none;
    choose_members(true);
    return round_change::rerun;
  }
  const auto idle = [](const auto& each) { return each->finished && each->samples == 0; };
  if (reported_ < reports_.size() || !std::ranges::all_of(reports_, idle))
    return round_change::none;
  for (const auto& who : shard_plan_.members) workers_[who.rank].finished = true;
  choose_members(true);
  return round_change::rerun;
}

void lockstep_rounds::on_folded(const shard_folded& folded) {
  if (folded.round != plan_.round) return;
  ++folded_;
  // A new outlier's report may have come before it was found out.
  for (std::size_t at = 0; at < shard_plan_.members.size() && !paused_; ++at) {
    if (auto& report = reports_[at];
        report && std::ranges::count(folded.left_out, shard_plan_.members[at].rank) > 0)
      report->statistics = plan_.statistics;
  }
}

bool lockstep_rounds::complete() const {
  return is_all_in() && (!secure_ || over() || secure_->is_settled());
}

bool lockstep_rounds::is_all_in() const {
  return !paused_ && reported_ == reports_.size() && (over() || folded_ == settings_.shards);
}

std::vector<std::uint32_t> lockstep_rounds::unreported() const {
  std::vector<std::uint32_t> ranks;
  for (std::size_t at = 0; at < shard_plan_.members.size() && !paused_; ++at) {
    if (!reports_[at] || (secure_ && secure_->awaited().contains(at)))
      ranks.push_back(shard_plan_.members[at].rank);
  }
  return ranks;
}

round_record lockstep_rounds::commit(seconds round_trip) {
  const auto ending = status();
  round_record record{.number = plan_.round.number,
                      .start = plan_.start,
                      .end = plan_.kind == round_kind::weights ? plan_.start : ending.end,
                      .variance = ending.variance,
                      .theta = ending.theta,
                      .lag = plan_.lag,
                      .statistics_bytes = reports_.size() * plan_.statistics.size() * sizeof(float),
                      .kind = plan_.kind};
  if (std::ranges::all_of(reports_, [](const auto& report) { return report->finished; })) {
    // Their last steps were only counted.
    std::uint64_t most = 0;
    for (const auto& report : reports_) most = std::max(most, report->steps);
    record.end = std::min(record.end, record.start + most);
  }
  secure_ ? unmask(record) : average_statistics();
  plan_.overflow = false;
  for (auto& worker : workers_) worker.holds_model = false;
  for (std::size_t position = 0; position < reports_.size(); ++position) {
    const auto& who = shard_plan_.members[position];
    const auto& report = reports_[position].value();
    record.loss += who.weight * report.loss;
    record.residue_norm += who.weight * report.residue_norm;
    plan_.overflow = plan_.overflow || report.overflow;
    record.pace = std::max(record.pace, report.pace);
    auto& worker = workers_[who.rank];
    worker.holds_model = true;
    worker.newcomer = false;
    worker.step = report.busy;
    worker.finished = report.finished;
  }
  policy_.commit(record.pace);
  plan_.new_monitor = false;
  weights_ahead_ = plan_.kind == round_kind::gradients;
  weights_wanted_ = weights_wanted_ && weights_ahead_;
  open(record.number + 1, record.end, round_trip);
  return record;
}

void lockstep_rounds::average_statistics() {
  const auto& members = shard_plan_.members;
  for (std::size_t at = 0; at < plan_.statistics.size(); ++at) {
    float mean = 0;
    bool equal = exact_statistics_;
    for (std::size_t position = 0; position < members.size(); ++position) {
      const auto value = reports_[position]->statistics[at];
      mean += members[position].weight * value;
      equal = equal && value == reports_.front()->statistics[at];
    }
    plan_.statistics[at] = equal ? reports_.front()->statistics[at] : mean;
  }
}

/// `has_members`: some worker that is present holds the latest weights.
void lockstep_rounds::choose_kind(bool has_members) {
  if (!settings_.averages_gradients) return;
  if (!has_members) weights_ahead_ = false;  // The run goes on from the shards' weights.
  const bool wanted = weights_ahead_ && (weights_wanted_ || plan_.limit == plan_.start);
  plan_.kind = wanted ? round_kind::weights : round_kind::gradients;
}

void lockstep_rounds::open(std::uint64_t number, std::uint64_t start, seconds round_trip) {
  const auto left = winding_down_ ? 0 : std::max(settings_.optimizer.total_steps, start) - start;
  plan_.round.number = number;
  plan_.start = start;
  plan_.limit = start + std::min(left, policy_.longest_round());
  // Nobody knows which of FDA's rounds is the last, in which the shared code must send all.
  if (settings_.privacy.shared_code && settings_.strategy == strategy_kind::fda && left > 1)
    plan_.limit = std::min(plan_.limit, start + left - 1);
  const auto slowest = std::ranges::max(workers_, {}, &round_worker::step).step;
  if (!over()) policy_.choose_lag(plan_, round_trip, slowest);
  choose_members(false);
}

/// With `again`, the round gets a new epoch. Those that were in it already have its model.
void lockstep_rounds::choose_members(bool again) {
  if (all_finished()) plan_.limit = plan_.start;
  pay_for_round();
  const auto earlier = std::exchange(shard_plan_.members, {});
  const auto was_in = [&](std::uint32_t rank) {
    return again && std::ranges::binary_search(earlier, rank, {}, &member::rank);
  };
  const auto up_to_date = [&](std::uint32_t rank) {
    return workers_[rank].present && (again ? was_in(rank) : workers_[rank].holds_model);
  };
  choose_kind(std::ranges::any_of(earlier, up_to_date, &member::rank));
  std::vector<std::uint32_t> ranks;
  std::vector<std::uint32_t> remaining;
  for (std::uint32_t rank = 0; rank < workers_.size(); ++rank) {
    if (!workers_[rank].present || (workers_[rank].finished && !over())) continue;
    if (weights_ahead_ && !up_to_date(rank)) continue;  // It waits for the shards to catch up.
    ranks.push_back(rank);
    if (was_in(rank)) remaining.push_back(rank);
  }
  if (!over() || !ends_with_all_) {
    ranks = policy_.choose_members(plan_.round.number, std::move(ranks), remaining);
  }

  // Clipped updates count alike, so that the noise hides each as well as the others.
  const auto samples_of = [&](std::uint32_t rank) {
    return settings_.privacy.clips() ? 1 : static_cast<double>(workers_[rank].samples);
  };
  double samples = 0;
  for (const auto rank : ranks) samples += samples_of(rank);
  for (const auto rank : ranks) {
    const auto& worker = workers_[rank];
    const auto weight = static_cast<float>(samples_of(rank) / samples);
    shard_plan_.members.push_back({rank, weight, !up_to_date(rank), worker.incarnation});
  }
  if (again) ++plan_.round.epoch;
  shard_plan_.round = plan_.round;
  shard_plan_.start = plan_.start;
  shard_plan_.kind = plan_.kind;
  shard_plan_.overflow = plan_.overflow;
  plan_.new_monitor = needs_new_monitor();
  plan_masks(again);
  policy_.begin(plan_, shard_plan_.members, again);
  end_soon_ = paused_ = false;
  reports_.assign(ranks.size(), std::nullopt);
  reported_ = folded_ = 0;
}

std::size_t lockstep_rounds::position_of(std::uint32_t rank) const {
  const auto& members = shard_plan_.members;
  const auto found = std::ranges::lower_bound(members, rank, {}, &member::rank);
  if (found == members.end() || found->rank != rank) {
    throw protocol_error("it is not in round {}", plan_.round.number);
  }
  return found - members.begin();
}

}  // namespace covey
