#include "core/sync/coordinator/round_keeper.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/error.hpp"
#include "core/maths/random.hpp"
#include "core/maths/vector.hpp"
#include "core/sync/coordinator/lag.hpp"

namespace covey {
namespace {

constexpr auto unlimited = static_cast<std::uint64_t>(std::numeric_limits<std::int64_t>::max());

std::uint64_t steps_in(double epochs, const std::vector<worker_facts>& workers,
                       std::uint32_t batch) {
  double samples = 0;
  for (const auto& worker : workers) samples += static_cast<double>(worker.samples);
  return static_cast<std::uint64_t>(
      std::ceil(epochs * samples / static_cast<double>(workers.size() * batch)));
}

}  // namespace

std::uint64_t planned_steps(const stop_rules& stop, const std::vector<worker_facts>& workers,
                            std::uint32_t batch) {
  const auto steps = stop.steps.value_or(unlimited);
  return stop.epochs ? std::min(steps, steps_in(*stop.epochs, workers, batch)) : steps;
}

round_keeper::round_keeper(const training_settings& settings, const round_rules& rules,
                           std::vector<worker_facts> workers, seconds round_trip,
                           std::uint32_t quorum, const round_origin& origin)
    : settings_(settings),
      rules_(rules),
      workers_(std::move(workers)),
      quorum_(quorum),
      epoch_steps_(steps_in(1, workers_, settings.batch)),
      theta_(rules.theta),
      monitor_bytes_(origin.monitor_bytes) {
  if (rules.tunes_theta) {
    theta_ = origin.theta.value_or(theta_);
    tuner_.emplace(rules.theta, theta_);
  }
  plan_.new_monitor = origin.new_monitor;
  plan_.statistics = origin.statistics;
  open(origin.number, origin.step, round_trip);
}

round_change round_keeper::leave(std::uint32_t rank) {
  auto& worker = workers_.at(rank);
  worker = {.samples = worker.samples, .holds_model = false, .present = false};
  const bool was_member =
      std::erase_if(order_.members, [&](auto& who) { return who.rank == rank; }) > 0;
  if (paused_) return round_change::none;
  // The last round only hands out the model, which any number of workers may take.
  if (present() < quorum_ && !over()) {
    paused_ = true;
    return round_change::pause;
  }
  if (!was_member) return round_change::none;
  rerun();
  return round_change::rerun;
}

round_change round_keeper::join(std::uint32_t rank, const worker_facts& facts) {
  if (rank >= workers_.size()) workers_.resize(rank + 1, {.present = false});
  workers_[rank] = {facts.samples, false, facts.step, true, true, facts.incarnation};
  awaited_ = true;
  if (!paused_ || present() < quorum_) return round_change::none;
  rerun();
  return round_change::rerun;
}

std::uint32_t round_keeper::present() const {
  return std::ranges::count_if(workers_, &worker_facts::present);
}

bool round_keeper::needs_new_monitor() const {
  return plan_.new_monitor ||
         std::ranges::any_of(workers_, [](auto& one) { return one.present && one.newcomer; });
}

round_plan round_keeper::plan_for(const member& who) const {
  auto plan = plan_;
  plan.pull = plan.round.number > 0 || who.stale;
  return plan;
}

std::optional<verdict> round_keeper::on_states(std::uint32_t rank, const monitor_states& states,
                                               instant time) {
  if (states.round != plan_.round || !watch_ || paused_) return std::nullopt;
  monitor_bytes_ += states.values.size() * sizeof(float);
  if (ruled_) return std::nullopt;

  watch_->receive(seat_of(rank), states);
  std::optional<verdict> ruling;
  while (const auto reading = watch_->next()) {
    reading_ = *reading;
    if (tuner_) theta_ = tuner_->observe(reading_, time);
    if (reading_.step + plan_.lag >= plan_.limit) continue;  // The round ends by then anyway.
    ruled_ = winding_down_ || awaited_ || !(reading_.estimate <= theta_) ||
             (tuner_ && tuner_->overdue());
    ruling = verdict{plan_.round, reading_.step, ruled_};
    if (ruled_) {
      end_ = reading_.step + plan_.lag;
      break;
    }
  }
  return ruling;
}

void round_keeper::on_report(std::uint32_t rank, const round_report& report) {
  if (report.round != plan_.round || paused_) return;
  if (!std::isfinite(report.loss)) throw protocol_error("it reported a loss of NaN");
  if (!over() && report.statistics.size() != plan_.statistics.size()) {
    throw protocol_error("its statistics are of another model");
  }
  if (!all_finite(report.statistics)) throw protocol_error("its statistics hold NaN or infinity");
  if (!std::exchange(reports_[seat_of(rank)], report)) ++reported_;
}

void round_keeper::on_folded(const shard_folded& folded) {
  if (folded.round == plan_.round) ++folded_;
}

bool round_keeper::complete() const {
  return !paused_ && reported_ == reports_.size() && (over() || folded_ == settings_.shards);
}

std::vector<std::uint32_t> round_keeper::unreported() const {
  std::vector<std::uint32_t> ranks;
  for (std::size_t seat = 0; seat < order_.members.size() && !paused_; ++seat) {
    if (!reports_[seat]) ranks.push_back(order_.members[seat].rank);
  }
  return ranks;
}

round_record round_keeper::commit(seconds round_trip) {
  round_record record{
      .number = plan_.round.number,
      .start = plan_.start,
      .end = end_,
      .variance = reading_.estimate,
      .theta = theta_,
      .lag = plan_.lag,
      .statistics_bytes = reports_.size() * plan_.statistics.size() * sizeof(float)};
  std::ranges::fill(plan_.statistics, 0.0F);
  for (auto& worker : workers_) worker.holds_model = false;
  for (std::size_t seat = 0; seat < reports_.size(); ++seat) {
    const auto& who = order_.members[seat];
    const auto report = reports_[seat].value_or(round_report{});
    record.loss += who.weight * report.loss;
    record.residue_norm += who.weight * report.residue_norm;
    for (std::size_t at = 0; at < report.statistics.size(); ++at) {
      plan_.statistics[at] += who.weight * report.statistics[at];
    }
    record.pace = std::max(record.pace, report.pace);
    workers_[who.rank].holds_model = true;
    workers_[who.rank].newcomer = false;
    workers_[who.rank].step = report.busy;
  }
  if (tuner_) tuner_->close_round(record.start, record.pace);
  plan_.new_monitor = false;
  open(record.number + 1, record.end, round_trip);
  return record;
}

void round_keeper::open(std::uint64_t number, std::uint64_t start, seconds round_trip) {
  const auto total = std::max(settings_.optimizer.total_steps, start);
  plan_.round.number = number;
  plan_.start = start;
  plan_.limit = start + std::min(winding_down_ ? 0 : total - start, longest_round());
  if (settings_.strategy == strategy_kind::fda && !over()) choose_lag(round_trip);
  seat_members(members_of(draw_ranks()));
}

/// Those who are left stay, since a sampled worker learns of a new epoch only from its plan.
void round_keeper::rerun() {
  const auto survivors = order_.members;
  std::vector<std::uint32_t> ranks(survivors.size());
  std::ranges::transform(survivors, ranks.begin(), &member::rank);
  if (ranks.empty() || rules_.sample >= 1) ranks = draw_ranks();
  auto members = members_of(ranks);
  for (auto& who : members) {
    who.stale = !std::ranges::binary_search(survivors, who.rank, {}, &member::rank);
  }
  ++plan_.round.epoch;
  reading_.step = plan_.start;
  if (tuner_) tuner_->skip_gap();
  seat_members(std::move(members));
}

void round_keeper::seat_members(std::vector<member> members) {
  order_ = {plan_.round, plan_.start, std::move(members)};
  plan_.new_monitor = needs_new_monitor();
  if (settings_.strategy == strategy_kind::fda) {
    watch_.emplace(settings_.monitor, plan_, order_.members);
  }
  end_ = plan_.limit;
  ruled_ = awaited_ = paused_ = false;
  reports_.assign(order_.members.size(), std::nullopt);
  reported_ = folded_ = 0;
}

std::uint64_t round_keeper::longest_round() const {
  if (settings_.strategy == strategy_kind::sync) return 1;
  if (settings_.strategy == strategy_kind::fda) return rules_.max_round.value_or(unlimited);
  return rules_.period.value_or(epoch_steps_);
}

std::vector<std::uint32_t> round_keeper::draw_ranks() const {
  std::vector<std::uint32_t> ranks;
  for (std::uint32_t rank = 0; rank < workers_.size(); ++rank) {
    if (workers_[rank].present) ranks.push_back(rank);
  }
  if (rules_.sample < 1 && !ranks.empty() && !(over() && rules_.ends_with_all)) {
    random_stream(settings_.seed, purpose::sampling, plan_.round.number).shuffle(std::span(ranks));
    ranks.resize(std::max(1L, std::lround(rules_.sample * static_cast<double>(ranks.size()))));
    std::ranges::sort(ranks);
  }
  return ranks;
}

std::vector<member> round_keeper::members_of(const std::vector<std::uint32_t>& ranks) const {
  double samples = 0;
  for (const auto rank : ranks) samples += static_cast<double>(workers_[rank].samples);
  std::vector<member> members;
  members.reserve(ranks.size());
  for (const auto rank : ranks) {
    const auto weight = static_cast<double>(workers_[rank].samples) / samples;
    members.push_back({rank, static_cast<float>(weight), !workers_[rank].holds_model,
                       workers_[rank].incarnation});
  }
  return members;
}

void round_keeper::choose_lag(seconds round_trip) {
  if (rules_.lag) {
    plan_.lag = *rules_.lag;
  } else {
    // The slowest worker sets the pace, so it is the one that must not wait.
    const auto slowest = std::ranges::max(workers_, {}, &worker_facts::step).step;
    plan_.lag = lag_to_hide(round_trip, slowest) + rules_.state_batch.value_or(1) - 1;
  }
  plan_.state_batch = rules_.state_batch.value_or(state_batch_for(plan_.lag));
}

std::size_t round_keeper::seat_of(std::uint32_t rank) const {
  const auto seat = std::ranges::lower_bound(order_.members, rank, {}, &member::rank);
  if (seat == order_.members.end() || seat->rank != rank) {
    throw protocol_error("it is not in round {}", plan_.round.number);
  }
  return seat - order_.members.begin();
}

}  // namespace covey
