#include "core/pipeline/rate_model.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "core/partition/partition.hpp"

namespace covey {
namespace {

/// What the hub spends on reading an item and storing its result, and each end on its place in a
/// message.
constexpr double hub_item_seconds = 8e-6;
constexpr double entry_seconds = 1e-6;

/// A bundle should be this much work, so that its messages cost about 1% of that.
constexpr double bundle_seconds = 8e-3;
constexpr double largest_bundle = 128;

/// A further copy must add this share: predictions are no more precise.
constexpr double least_gain_from_a_copy = 1.03;

double sum_of(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end());
}

}  // namespace

rate_model::rate_model(const partition_problem& problem, const cluster_figures& figures)
    : problem_(problem), figures_(figures) {
  if (!figures.may_bundle) return;
  double fastest = no_limit;
  for (const auto& node : figures.nodes) {
    if (!node.layer_seconds.empty()) fastest = std::min(fastest, sum_of(node.layer_seconds));
  }
  double bytes = 1;
  for (const auto& tensor : problem.tensors)
    bytes += !tensor.from || tensor.is_result ? tensor.bytes : 0;
  // An item that is long on its way needs no company either.
  const auto best_link = std::max(std::ranges::max(figures.bytes_per_second[figures.source]), 1.0);
  fastest = std::max(fastest, bytes / best_link);
  bundle_ = static_cast<std::size_t>(
      std::clamp(std::min(bundle_seconds / fastest, max_part_bytes / bytes), 1.0, largest_bundle));
}

predicted_rate rate_model::of(const placement& nodes) const {
  std::vector<double> handling(figures_.nodes.size());
  handling[hub] = hub_item_seconds;
  const auto hop = [&](std::size_t from, std::size_t to, double bytes) {
    for (const auto end : {from, to})
      handling[end] += message_seconds / static_cast<double>(bundle_) + entry_seconds +
                       bytes * copy_seconds_per_byte;
  };
  for (const auto& tensor : problem_.tensors) {
    const auto from = tensor.from ? nodes[*tensor.from] : figures_.source;
    std::set<std::size_t> readers;
    for (const auto layer : tensor.to) readers.insert(nodes[layer]);
    if (tensor.is_result) readers.insert(hub);
    readers.erase(from);
    for (const auto to : readers) {
      const bool is_relayed = from != hub && to != hub && figures_.bytes_per_second[from][to] == 0;
      hop(from, is_relayed ? hub : to, tensor.bytes);
      if (is_relayed) hop(hub, to, tensor.bytes);
    }
  }
  std::vector<double> compute(handling.size());
  for (std::size_t layer = 0; layer < nodes.size(); ++layer)
    compute[nodes[layer]] += layer_seconds(problem_, layer, nodes[layer]);

  double busiest = 0;
  double shared = handling[hub];
  for (std::size_t node = 0; node < compute.size(); ++node) {
    busiest = std::max(busiest, compute[node] + handling[node]);
    const auto threads = std::min<double>(figures_.nodes[node].hub_threads, figures_.hub_cores);
    if (threads > 0) shared += threads * compute[node] + handling[node];
  }
  return {std::min(cost_of(problem_, nodes).throughput, 1 / busiest), figures_.hub_cores / shared};
}

std::vector<double> rate_model::of_copies_in(const partition_problem& problem) const {
  auto rates = replica_rates(problem);
  double share_of_cores = 0;
  for (std::size_t node = 0; node < rates.size(); ++node) {
    if (rates[node] <= 0) continue;
    const auto alone = of(placement(problem.layers.size(), node));
    rates[node] = std::min(rates[node], alone.by_nodes);
    share_of_cores += rates[node] / alone.by_cores;
  }
  for (auto& rate : rates) rate /= std::max(share_of_cores, 1.0);
  return rates;
}

std::vector<double> rate_model::of_copies(bool only_useful) const {
  auto fewer = problem_;
  auto rates = of_copies_in(fewer);
  const auto enough = sum_of(rates) / least_gain_from_a_copy;
  while (only_useful && std::ranges::count_if(rates, [](double rate) { return rate > 0; }) > 1) {
    const auto slowest = std::min_element(rates.rbegin(), rates.rend(), [](double a, double b) {
      return a > 0 && (a < b || b <= 0);
    });
    fewer.nodes[rates.rend() - slowest - 1].rate = 0;
    auto without = of_copies_in(fewer);
    if (sum_of(without) < enough) break;
    rates = std::move(without);
  }
  return rates;
}

}  // namespace covey
