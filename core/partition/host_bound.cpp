#include "core/partition/host_bound.hpp"

#include <algorithm>
#include <utility>

#include "core/partition/layer_groups.hpp"

namespace covey {
namespace {

/// The heaviest group is not always the one with the most tensors to be rid of.
constexpr std::size_t hard_groups = 3;

/// Bisection stops when its ends are this close.
constexpr double precision = 1.0005;

/// Narrows the range to where `fits` turns true. The low end moves only to periods that fail.
template <class Fits>
std::pair<double, double> bisect(double low, double high, const Fits& fits) {
  // The count ends it where `low` stays zero.
  for (int step = 0; step < 64 && high > low * precision; ++step) {
    const double middle = period_between(low, high);
    (fits(middle) ? high : low) = middle;
  }
  return {low, high};
}

}  // namespace

host_bound::host_bound(const stage_index& index, instant deadline)
    : index_(index), deadline_(deadline), slots_(assign_slots(index)) {}

bool host_bound::may_host(std::size_t node, std::size_t layer, double period) const {
  return host_may_fit(index_, slots_, node, layer, period, deadline_);
}

std::vector<std::size_t> host_bound::hardest_layers(double period) const {
  const layer_groups groups(index_, period);
  auto layers = groups.heaviest_first();
  layers.resize(std::min(layers.size(), hard_groups));
  for (auto& each : layers) each = groups.first_layer[each];
  return layers;
}

bool host_bound::groups_fit(double period) const {
  const double heaviest = std::ranges::max(layer_groups(index_, period).work);
  return heaviest <= period * period_slack * index_.speed[index_.hosts.front()];
}

bool host_bound::rules_out(double period) const {
  if (!groups_fit(period)) return true;
  return std::ranges::any_of(hardest_layers(period), [&](std::size_t layer) {
    return std::ranges::none_of(index_.hosts, [&](std::size_t node) {
      return !index_.identical[node] && may_host(node, layer, period);
    });
  });
}

double host_bound::least_period_for(std::size_t layer, double low, double high) const {
  double least = high;
  for (const auto node : index_.hosts) {
    const auto fits = [&](double period) { return may_host(node, layer, period); };
    if (index_.identical[node] || !fits(least)) continue;
    if (fits(low)) return low;
    least = bisect(low, least, fits).first;
  }
  return least;
}

double host_bound::least_period(double low, double high) const {
  auto [least, fitting] = bisect(low, high, [&](double period) { return groups_fit(period); });
  for (const auto layer : hardest_layers(fitting)) least = least_period_for(layer, least, high);
  return least;
}

}  // namespace covey
