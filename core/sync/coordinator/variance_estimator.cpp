#include "core/sync/coordinator/variance_estimator.hpp"

#include <algorithm>

#include <bit>
#include "core/error.hpp"
#include "core/privacy/masks.hpp"

namespace covey {

variance_estimator::variance_estimator(monitor_kind kind, const round_plan& plan,
                                       const std::vector<member>& members)
    : kind_(kind),
      lag_(plan.lag),
      masked_(plan.masking.has_value()),
      read_through_(plan.start),
      empty_lanes_(members.size()),
      mean_(state_size(kind)) {
  for (const auto& who : members) lanes_.push_back({who.weight});
}

void variance_estimator::receive(std::size_t position, const monitor_states& states) {
  auto& values = lanes_[position].values;
  const auto count = masked_ ? states.masked.size() : states.values.size();
  const auto held = values.size() / mean_.size();
  if (count == 0 || count % mean_.size() != 0) {
    throw protocol_error("{} values are no whole number of monitor states", count);
  }
  if (states.first_step != read_through_ + held + 1 || held + count / mean_.size() > lag_ + 1U) {
    throw protocol_error("the monitor state of step {} came out of turn", states.first_step);
  }
  if (values.empty()) --empty_lanes_;
  for (std::size_t at = 0; at < count; ++at)
    values.push_back(masked_ ? states.masked[at] : std::bit_cast<std::uint32_t>(states.values[at]));
}

std::optional<variance_reading> variance_estimator::next() {
  if (empty_lanes_ > 0) return std::nullopt;
  std::ranges::fill(mean_, 0.0);
  std::vector<std::uint64_t> sums(masked_ ? mean_.size() : 0);
  for (auto& [weight, values] : lanes_) {
    auto value = values.begin();
    if (masked_) {
      for (auto& sum : sums) sum += *value++;
    } else {
      for (auto& sum : mean_)
        sum += weight * std::bit_cast<float>(static_cast<std::uint32_t>(*value++));
    }
    values.erase(values.begin(), value);
    if (values.empty()) ++empty_lanes_;
  }
  std::ranges::transform(sums, mean_.begin(), from_fixed_point);
  return variance_reading{++read_through_, variance_estimate(kind_, mean_)};
}

}  // namespace covey
