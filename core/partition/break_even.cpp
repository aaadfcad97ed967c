#include <algorithm>
#include <cmath>

#include "core/partition/partition.hpp"
#include "core/partition/search.hpp"

namespace covey {
namespace {

bool splitting_pays(partition_problem problem, double factor, double least_gain, instant deadline) {
  for (auto& links : problem.bandwidth) {
    for (auto& rate : links) rate *= factor;
  }
  for (auto& node : problem.nodes) node.interface_bytes_per_second *= factor;
  const stage_index index(problem);
  const double single = search_placements(index, {.splits = 0}).period;
  const search_goal goal{
      .period = single / least_gain * (1 - period_tolerance), .any = true, .deadline = deadline};
  return single > 0 && !search_placements(index, goal).nodes.empty();
}

struct positive_range {
  double least = no_limit;
  double most = 0;

  void add(double value) {
    if (value <= 0 || value == no_limit) return;
    least = std::min(least, value);
    most = std::max(most, value);
  }
};

/// The range of factors in which the answer can change. Below it any transfer takes longer than all
/// compute, and above it transfers cost next to nothing.
positive_range relevant_factors(const partition_problem& problem) {
  positive_range bytes;
  positive_range rates;
  positive_range times;
  double all_bytes = 0;
  for (const auto& tensor : problem.tensors) {
    bytes.add(tensor.bytes);
    if (tensor.bytes != no_limit) all_bytes += tensor.bytes;
  }
  const stage_index index(problem);
  for (std::size_t node = 0; node < problem.nodes.size(); ++node) {
    const auto& host = problem.nodes[node];
    times.add(index.time(node, 0, index.layers) + all_bytes * host.seconds_per_byte);
    rates.add(host.interface_bytes_per_second);
    for (std::size_t peer = 0; peer < problem.nodes.size(); ++peer) {
      if (peer != node) rates.add(problem.bandwidth[node][peer]);
    }
  }
  if (bytes.most == 0 || rates.most == 0 || times.most == 0) return {1, 1};
  const auto margin = 2 * static_cast<double>(problem.nodes.size());
  const auto sane = [](double factor) { return std::clamp(factor, 1e-30, 1e30); };
  return {sane(bytes.least / rates.most / times.most / margin),
          sane(all_bytes / rates.least / times.least * margin)};
}

}  // namespace

std::optional<double> break_even_factor(const partition_problem& problem, seconds limit,
                                        double least_gain) {
  const auto deadline = now() + limit;
  if (!single_placement(problem)) return std::nullopt;
  const auto pays = [&](double factor) {
    return splitting_pays(problem, factor, least_gain, deadline);
  };
  const auto factors = relevant_factors(problem);
  // The single node's links slow down too, so paying is not monotonic: start from the links as they
  // are.
  double low = 1;
  while (pays(low)) {
    if (low < factors.least) return 0;
    low /= 2;
  }
  while (!pays(2 * low)) {
    if (low > factors.most) return std::nullopt;
    low *= 2;
  }
  for (double high = 2 * low; high > low * 1.0001;) {
    const double middle = std::sqrt(low * high);
    (pays(middle) ? high : low) = middle;
  }
  return low;
}

}  // namespace covey
