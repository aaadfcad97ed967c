#include "core/sync/coordinator/async_worker.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace covey {
namespace {

template <class Value>
void update_mean(Value& mean, Value latest) {
  mean = mean == Value{} ? latest : mean + (latest - mean) / 3;
}

}  // namespace

void transfer_cost::add(seconds time, std::uint64_t bytes) {
  if (bytes == 0 || !std::isfinite(time.count())) return;
  const auto at = count_++ % times_.size();
  times_[at] = std::max(time.count(), 1e-6);
  costs_[at] = times_[at] / static_cast<double>(bytes);
}

double transfer_cost::median_of(readings values) const {
  const auto known = std::span(values).first(std::clamp<std::size_t>(count_, 1, values.size()));
  const auto middle = known.begin() + (std::ssize(known) - 1) / 2;
  std::ranges::nth_element(known, middle);
  return *middle;
}

void async_worker::take_report(const round_report& report, instant time) {
  const auto& details = report.async.value();
  ++reports;
  reported_at = time;
  reported_steps += report.steps;
  unfolded_steps += report.steps;
  later_steps = 0;
  finishing = report.finished;
  sent_bytes = details.sent_bytes;
  download.add(details.download, details.received_bytes);
  const auto rate = 1 / report.busy.count();
  if (report.steps == 0 || !std::isfinite(rate) || rate <= 0) return;
  update_mean(steps_per_second, rate);
  if (std::isfinite(details.coding.count())) update_mean(coding, details.coding);
}

void async_worker::close_round() {
  const auto steps = reported_steps - std::exchange(steps_before_round, reported_steps);
  // Slowly, since a scale that followed each round's steps would be too late for that round.
  steps_per_round += (static_cast<double>(steps) - steps_per_round) / (steps_per_round > 0 ? 8 : 1);
}

void allow_steps(std::vector<async_worker>& workers, std::uint64_t steps) {
  const auto keeps_up = [](const auto& one) { return one.is_active() && !one.late && !one.behind; };
  const bool any = std::ranges::any_of(workers, keeps_up);
  const auto fastest =
      std::ranges::max(workers, {}, &async_worker::steps_per_second).steps_per_second;
  const auto speed = [&](const async_worker& one) {
    if (any ? !keeps_up(one) : !one.is_active()) return 0.0;
    return one.steps_per_second > 0 ? one.steps_per_second / fastest : 1.0;
  };
  double all = 0;
  for (const auto& worker : workers) all += speed(worker);
  // Rounding the running sum makes the shares add up.
  double so_far = 0;
  std::uint64_t given = 0;
  for (auto& worker : workers) {
    so_far += speed(worker);
    const auto due = all > 0 ? std::llround(static_cast<double>(steps) * (so_far / all)) : 0;
    worker.allowance = worker.reported_steps + due - given;
    given = due;
  }
}

}  // namespace covey
