#include "core/sync/worker/async_session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "core/error.hpp"

namespace covey {

async_session::async_session(const training_settings& settings, const model_manifest& model,
                             parameter_store& store, session_inbox& inbox, session_outbox& outbox,
                             session_options options)
    : settings_(settings),
      options_(std::move(options)),
      store_(store),
      inbox_(inbox),
      outbox_(outbox),
      layout_(model.layout()),
      statistics_(model.size(tensor_role::statistic)),
      timer_(1, options_.slowdown, &options_.recorder),
      exchange_(settings, layout_, store),
      own_step_(options_.offline ? options_.offline->own_step : 0) {}

void async_session::restore(worker_state state) {
  restore_arrays(std::move(state), options_.callbacks->optimizer_arrays());
}

bool async_session::begin_step() try {
  while (!in_step_ && !inbox_.closed()) {
    const auto arrivals = inbox_.arrivals();
    const auto held = [&] { return plan_ ? std::optional(plan_->round.number) : std::nullopt; };
    while (const auto next = inbox_.take_complete_request(exchange_.blocks(), held())) {
      std::visit([&](const auto& request) { handle(request, next->download); }, next->request);
    }
    if (should_hand_in()) hand_in();
    in_step_ = may_step();
    if (!in_step_) {
      wait(arrivals);
      continue;
    }
    if (plan_ && steps_ >= state_step_ + plan_->state_batch) send_state();
    options_.recorder.begin_step(held().value_or(0), own_step_ + 1, unreported_steps() == 0);
    const auto started = now();
    if (last_start_) step_times_.add(started - *last_start_);
    last_start_ = started;
  }
  return !inbox_.closed();
} catch (const step_interrupted&) {
  return false;
}

void async_session::end_step(std::uint64_t samples, double loss) {
  if (!std::exchange(in_step_, false)) {
    throw std::logic_error(fmt::format("step {} was ended twice", own_step_));
  }
  timer_.lap(activity::backward, 0);
  check_loss(loss, own_step_ + 1);
  ++steps_;
  ++own_step_;
  ++timed_steps_;
  report_.loss += loss;
  report_.samples += samples;
}

void async_session::finish() {
  finishing_ = true;
  in_step_ = false;
  begin_step();
}

bool async_session::may_step() const {
  if (finishing_) return false;
  if (!plan_) return options_.offline && job_step() < settings_.optimizer.total_steps;
  const auto& allowed = *plan_->async;
  return allowed.download != download_kind::final && steps_ < allowed.allowance &&
         unreported_steps() < allowed.lead;
}

void async_session::wait(std::uint64_t arrivals) {
  if (plan_ && !finished_ && (state_is_news_ || steps_ > state_step_)) send_state();
  const bool for_result = !plan_ || exchange_.update_under_way();
  const auto before = timer_.waited();
  timer_.wait_for(for_result ? "the model" : "the other workers",
                  [&] { return inbox_.wait_for([&] { return inbox_.arrivals() != arrivals; }); });
  if (plan_) (for_result ? report_.download : report_.async->idle) += timer_.waited() - before;
}

/// By the processor's clock, since a busy machine makes so short a time useless by any other.
void async_session::count_coding(activity part, seconds cpu_before) {
  report_.async->coding += thread_cpu_time() - cpu_before;
  timer_.lap(part, 0);
}

void async_session::handle(const round_plan& plan, seconds download) {
  if (!plan.async || plan.statistics.size() != statistics_) {
    throw protocol_error("a plan is not for auto with {} statistics", statistics_);
  }
  if (plan_ && plan.round.number == plan_->round.number) return plan.score ? evaluate() : void();
  const auto cpu_before = thread_cpu_time();
  const bool was_under_way = exchange_.update_under_way();
  const auto bytes = plan.pull ? exchange_.merge(plan, inbox_, drift_to_keep(plan)) : 0;
  const bool merged = was_under_way && !exchange_.update_under_way();
  merge_statistics(plan, merged);
  store_.begin_monitoring(false);
  if (plan.async->download == download_kind::change) {
    report_.async->received_bytes = bytes;
    report_.async->download = download;
  }
  if (merged || !plan_) first_unanswered_ = plan.round.number;
  if (merged) merged_steps_ = reported_steps_;
  if (!plan_ && !options_.offline) own_step_ = plan.start;
  if (!plan_ && options_.offline && plan.async->download == download_kind::resumed) {
    steps_ = job_step() - std::min(job_step(), plan.start);
  }
  const bool first = !std::exchange(plan_, plan).has_value();
  state_is_news_ = true;
  count_coding(activity::unpack, cpu_before);
  if (first) {  // That was the start's, and no round's.
    report_.async->coding = {};
    busy_before_ = timer_.busy();
    timed_steps_ = 0;
    report_.loss = 0;
  }
  if (plan.score) evaluate();
  if (plan.async->download != download_kind::final) return;
  finished_ = true;
  outbox_.send(round_report{plan.round});
}

std::optional<float> async_session::drift_to_keep(const round_plan& plan) const {
  const auto kind = plan.async->download;
  if (kind == download_kind::final || (!plan_ && !options_.offline)) return 0;
  if (kind == download_kind::change) return 1;
  if (kind == download_kind::resumed) return std::nullopt;
  const auto [older, newer] =
      std::minmax({plan.round.number, plan_ ? plan_->round.number : options_.offline->version});
  return weight_for_age(newer - older);
}

/// Like the weights, the statistics keep what they have gained since they were sent.
void async_session::merge_statistics(const round_plan& plan, bool merged) {
  if (statistics_ == 0) return;
  if (drift_to_keep(plan) == 0) return store_.write_statistics(plan.statistics);
  auto own = store_.read_statistics();
  for (std::size_t at = 0; at < own.size() && merged; ++at) {
    const auto mean = plan.statistics[at];
    const auto moved = own[at] + (mean - sent_statistics_[at]);
    own[at] = moved < 0 && own[at] >= 0 && mean >= 0 ? mean : moved;  // It may be a variance.
  }
  store_.commit_statistics(plan.statistics, own);
}

void async_session::handle(const save_request& request, seconds /*download*/) {
  options_.recorder.work("saving");
  timer_.idle([&] {
    options_.callbacks->commit();
    auto arrays = options_.callbacks->optimizer_arrays();
    std::erase_if(arrays, [](const auto& array) { return array.second.empty(); });
    outbox_.save({request.stamp, options_.callbacks->optimizer_updates()}, arrays);
  });
}

void async_session::handle(const unmask_request& request, seconds /*download*/) {
  throw protocol_error("round {} has no masks", request.round.number);
}

void async_session::evaluate() {
  const auto round = plan_->round.number;
  if (std::exchange(scored_round_, round) == round) return;
  options_.recorder.work("scoring");
  score result;
  timer_.idle([&] {
    const auto own = store_.read_statistics();
    store_.write_statistics(plan_->statistics);
    exchange_.with_global_model([&] { result = options_.callbacks->evaluate(); });
    store_.commit_statistics(plan_->statistics, own);
  });
  if (inbox_.closed()) throw step_interrupted();
  outbox_.send(worker_score{round, result});
  last_start_.reset();
}

bool async_session::should_hand_in() {
  const auto asked = inbox_.latest_verdict();
  finishing_ = finishing_ || asked.last;
  if (!plan_ || finished_ || exchange_.update_under_way()) return false;
  // An empty first update would give the shards nothing to compare an outlier with.
  if (settings_.outlier_ratio > 0 && steps_ == 0 && may_step()) return false;
  const auto round = asked.round.number;
  return finishing_ || unreported_steps() >= plan_->async->lead ||
         (asked.synchronise && round >= first_unanswered_ && round <= plan_->round.number);
}

void async_session::hand_in() {
  const auto cpu_before = thread_cpu_time();
  const auto& plan = *plan_->async;
  exchange_.pack(finishing_ ? exact_bits : plan.bits, plan.corrects && !finishing_, own_step_,
                 *report_.async);
  sent_statistics_ = store_.read_statistics();
  count_coding(activity::pack, cpu_before);
  const auto timed = std::exchange(timed_steps_, 0);
  const auto steps = static_cast<double>(std::max<std::uint64_t>(timed, 1));
  auto report = std::exchange(report_, {.async = async_report{}});
  report.round = plan_->round;
  report.loss /= steps;
  const auto busy = timer_.busy() - std::exchange(busy_before_, timer_.busy());
  report.pace = busy / steps;
  report.busy = std::max(busy - report.async->coding, seconds::zero()) / steps;
  if (timed != unreported_steps()) report.pace = report.busy = {};  // Most were taken offline.
  report.statistics = sent_statistics_;
  report.finished = finished_ = finishing_;
  report.steps = unreported_steps();
  reported_steps_ = state_step_ = steps_;
  state_is_news_ = false;
  outbox_.send(report);  // It goes first, since the upload is timed from it.
  exchange_.send(plan_->round, report.steps, outbox_);
  options_.recorder.end_round();
}

/// While an update is under way the drift tells nothing, but a state still shows which model the
/// worker holds.
void async_session::send_state() {
  const bool under_way = exchange_.update_under_way();
  if (!std::exchange(state_is_news_, false) && under_way) return;
  const auto cpu_before = thread_cpu_time();
  state_step_ = steps_;
  monitor_states states{plan_->round, unreported_steps(),
                        std::vector<float>(state_size(settings_.monitor))};
  if (!under_way) store_.measure_drift(states.values);
  count_coding(activity::monitor, cpu_before);
  outbox_.send(std::move(states));
}

std::uint64_t async_session::job_step() const {
  if (!plan_) return (options_.offline ? options_.offline->job_step : 0) + steps_;
  const auto unmerged = static_cast<double>(steps_ - merged_steps_);
  return plan_->start + static_cast<std::uint64_t>(unmerged * plan_->async->step_share);
}

std::uint64_t async_session::step() const {
  return std::min(job_step() + 1, settings_.optimizer.total_steps);
}

bool async_session::holds_old_checkpoint() const {
  return options_.offline && plan_ && plan_->async->download == download_kind::resumed;
}

std::optional<offline_position> async_session::position() const {
  if (!plan_ && !options_.offline) return std::nullopt;
  return offline_position{plan_ ? plan_->round.number : options_.offline->version, job_step(),
                          own_step_};
}

}  // namespace covey
