#include "core/sync/coordinator/variance_estimator.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace covey {

variance_estimator::variance_estimator(monitor_kind kind, const round_plan& plan,
                                       const std::vector<member>& members)
    : kind_(kind),
      lag_(plan.lag),
      read_through_(plan.start),
      empty_lanes_(members.size()),
      mean_(state_size(kind)) {
  for (const auto& who : members) lanes_.push_back({who.weight});
}

void variance_estimator::receive(std::size_t position, const monitor_states& states) {
  auto& values = lanes_[position].values;
  const auto held = values.size() / mean_.size();
  if (states.values.empty() || states.values.size() % mean_.size() != 0) {
    throw protocol_error("{} values are no whole number of monitor states", states.values.size());
  }
  if (states.first_step != read_through_ + held + 1 ||
      held + states.values.size() / mean_.size() > lag_ + 1U) {
    throw protocol_error("the monitor state of step {} came out of turn", states.first_step);
  }
  if (values.empty()) --empty_lanes_;
  values.insert(values.end(), states.values.begin(), states.values.end());
}

std::optional<variance_reading> variance_estimator::next() {
  if (empty_lanes_ > 0) return std::nullopt;
  std::ranges::fill(mean_, 0.0);
  for (auto& [weight, values] : lanes_) {
    auto value = values.begin();
    for (auto& sum : mean_) sum += weight * *value++;
    values.erase(values.begin(), value);
    if (values.empty()) ++empty_lanes_;
  }
  return variance_reading{++read_through_, variance_estimate(kind_, mean_)};
}

}  // namespace covey
