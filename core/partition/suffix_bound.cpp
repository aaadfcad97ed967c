#include "core/partition/suffix_bound.hpp"

#include <algorithm>
#include <utility>

#include "core/partition/layer_groups.hpp"

namespace covey {
namespace {

constexpr std::size_t subsets = std::tuple_size_v<subset_work>;

/// About 70 MB. Only problems with hundreds of splits reach it.
constexpr std::size_t most_entries = 500'000;

/// Keeps the minimum of each figure separately, which is a lower bound for every choice.
void keep_least(suffix_need& least, double first_stage_seconds, const subset_work& work,
                const subset_work& weight, double amount) {
  if (least.first_stage_seconds == no_limit) least.work.fill(no_limit);
  least.first_stage_seconds = std::min(least.first_stage_seconds, first_stage_seconds);
  subset_work result;
  for (std::size_t subset = 0; subset < subsets; ++subset) {
    const double candidate = work[subset] + weight[subset] * amount;
    result[subset] = candidate < least.work[subset] ? candidate : least.work[subset];
  }
  least.work = result;
}

bool possible(const suffix_need& need) { return need.first_stage_seconds != no_limit; }

}  // namespace

suffix_bound::suffix_bound(const stage_index& index, double period, std::size_t splits,
                           instant deadline)
    : index_(index),
      period_(period * (1 + 1e-12)),
      nodes_(index.problem.nodes.size()),
      weights_(nodes_),
      colocations_(nodes_),
      stage_ends_(nodes_) {
  choose_subsets();
  find_crossings();
  for (const auto node : index.hosts) {
    find_colocations(node);
    find_stage_ends(node);
  }
  // The latest layer at which the first, second, ... stage can begin.
  std::vector<std::size_t> reach(splits + 1);
  for (std::size_t stage = 1; stage <= splits; ++stage) {
    for (const auto node : index.hosts) {
      reach[stage] =
          std::clamp(stage_ends_[node][reach[stage - 1]], reach[stage], index.layers - 1);
    }
  }
  std::vector<by_kind> next;
  std::vector<by_kind> level;
  for (std::size_t left = 0; left <= splits && left * index.layers * nodes_ < most_entries;
       ++left) {
    level.assign((reach[splits - left] + 1) * nodes_, {});
    for (const auto node : index.hosts) {
      if (now() > deadline) return;
      add_stages(node, index.layers, {suffix_need{.first_stage_seconds = 0}}, level);
      for (std::size_t cut = 1; cut < next.size() / nodes_; ++cut) {
        if (return_layer(node, cut - 1, cut) == cut) continue;
        const auto rest = after_cut(node, cut, next);
        if (std::ranges::any_of(rest, possible)) add_stages(node, cut, rest, level);
      }
    }
    auto& least = levels_.emplace_back(level.size());
    for (std::size_t at = 0; at < level.size(); ++at) {
      for (const auto& kind : level[at]) {
        if (possible(kind)) keep_least(least[at], kind.first_stage_seconds, kind.work, {}, 0);
      }
    }
    std::swap(level, next);
  }
}

void suffix_bound::choose_subsets() {
  constexpr auto half = subsets / 2;
  for (std::size_t rank = 0; rank < index_.hosts.size(); ++rank) {
    const auto node = index_.hosts[rank];
    for (std::size_t subset = 0; subset < subsets; ++subset) {
      const bool member =
          subset < half ? rank == subset : rank < subset - half + 2 || subset == subsets - 1;
      weights_[node][subset] = member ? index_.speed[node] : 0;
    }
  }
}

void suffix_bound::find_crossings() {
  crossings_.resize(index_.layers + 1);
  for (std::size_t cut = 1; cut < index_.layers; ++cut) {
    auto& crossing = crossings_[cut];
    for (const auto& need : index_.needs[cut]) {
      const auto& tensor = index_.problem.tensors[need.tensor];
      const auto producer = tensor.from;
      if (!producer || need.to_sink) continue;
      crossing.push_back({*producer, need.layer, tensor.bytes});
    }
    std::ranges::sort(crossing, std::greater{}, &crossing_tensor::bytes);
    crossing.resize(std::min(crossing.size(), tracked));
    std::ranges::sort(crossing, {}, &crossing_tensor::consumer);
  }
}

bool suffix_bound::too_large(double bytes, double rate) const {
  return bytes == no_limit || bytes > rate * period_;
}

void suffix_bound::find_colocations(std::size_t node) {
  double fastest = 0;
  for (const auto peer : index_.hosts) {
    if (peer == node) continue;
    fastest = std::max({fastest, index_.route_rate[node][peer], index_.route_rate[peer][node]});
  }
  const auto first_joined = first_joined_layers(index_, fastest * period_);
  colocations_[node].resize(index_.layers + 1);
  std::vector<std::size_t> latest(index_.layers, index_.layers);
  for (std::size_t layer = 0; layer < index_.layers; ++layer) {
    const auto before = std::exchange(latest[first_joined[layer]], layer);
    for (auto cut = before + 1; cut <= layer; ++cut)
      colocations_[node][cut].push_back({before, layer});
  }
  // Tensors that one layer reads may be too large together.
  for (std::size_t cut = 1; cut < index_.layers; ++cut) {
    for (const auto& first : crossings_[cut]) {
      double bytes = 0;
      for (const auto& other : crossings_[cut]) {
        if (other.consumer == first.consumer && other.producer >= first.producer)
          bytes += other.bytes;
      }
      if (too_large(bytes, fastest))
        colocations_[node][cut].push_back({first.producer, first.consumer});
    }
    std::ranges::sort(colocations_[node][cut], {}, &colocation::after);
  }
}

void suffix_bound::find_stage_ends(std::size_t node) {
  const auto& problem = index_.problem;
  std::vector<bool> out_of_reach(index_.layers);
  for (const auto& need : index_.needs[0]) {
    const auto peer = need.to_sink ? problem.sink : problem.source;
    if (!peer || *peer == node) continue;
    const double rate =
        need.to_sink ? index_.route_rate[node][*peer] : index_.route_rate[*peer][node];
    if (rate == 0 || too_large(problem.tensors[need.tensor].bytes, rate))
      out_of_reach[need.layer] = true;
  }
  auto& ends = stage_ends_[node];
  ends.resize(index_.layers);
  auto stop = index_.layers;
  for (auto begin = index_.layers; begin-- > 0;) {
    if (out_of_reach[begin]) stop = begin;
    ends[begin] =
        std::min(stop, index_.longest_stage(node, begin, period_, index_.memory_limit[node]));
  }
}

/// The bounds after a stage on `node` that ends at `cut`, by how many crossing tensors that stage
/// made. Here `first_stage_seconds` is the time that `node` spends on sending them.
suffix_bound::by_kind suffix_bound::after_cut(std::size_t node, std::size_t cut,
                                              const std::vector<by_kind>& next) const {
  const auto& crossing = crossings_[cut];
  const auto count = crossing.size();
  std::array<std::array<double, tracked + 1>, tracked + 1> handed{};
  for (std::size_t i = 0; i < count; ++i) {
    const auto made_later = std::ranges::count_if(
        crossing, [&](const auto& other) { return other.producer > crossing[i].producer; });
    for (auto made = static_cast<std::size_t>(made_later) + 1; made <= count; ++made) {
      for (auto read = i + 1; read <= count; ++read) handed[made][read] += crossing[i].bytes;
    }
  }
  by_kind rest;
  const double to_send = index_.problem.nodes[node].seconds_per_byte;
  for (const auto peer : index_.hosts) {
    const auto& stages = next[cut * nodes_ + peer];
    if (peer == node || std::ranges::none_of(stages, possible)) continue;
    const double to_receive = index_.problem.nodes[peer].seconds_per_byte;
    subset_work per_byte;
    for (std::size_t subset = 0; subset < subsets; ++subset) {
      per_byte[subset] = weights_[node][subset] * to_send + weights_[peer][subset] * to_receive;
    }
    for (std::size_t read = 0; read <= count; ++read) {
      if (!possible(stages[read])) continue;
      for (std::size_t made = 0; made <= count; ++made) {
        const double bytes = handed[made][read];
        if (too_large(bytes, index_.route_rate[node][peer])) break;
        if (stages[read].first_stage_seconds + bytes * to_receive > period_) break;
        keep_least(rest[made], bytes * to_send, stages[read].work, per_byte, bytes);
      }
    }
  }
  return rest;
}

/// Adds every stage on `node` that ends at `end` to `level`, by how many crossing tensors it reads.
void suffix_bound::add_stages(std::size_t node, std::size_t end, const by_kind& rest,
                              std::vector<by_kind>& level) const {
  const auto left = levels_.size();
  for (auto begin = std::min(end, level.size() / nodes_); begin-- > 0;) {
    if (stage_ends_[node][begin] < end) return;
    std::size_t made = 0;
    for (const auto& tensor : crossings_[end]) made += tensor.producer >= begin ? 1 : 0;
    const double time = index_.time(node, begin, end);
    const double busy = time + rest[made].first_stage_seconds;
    if (busy > period_) continue;
    std::size_t read = 0;
    for (const auto& tensor : crossings_[begin]) read += tensor.consumer < end ? 1 : 0;
    auto& least = level[begin * nodes_ + node][read];

    const suffix_need* again = nullptr;
    if (const auto back = return_layer(node, begin, end); back < index_.layers) {
      if (back == end || left < 2) return;
      again = need(left - 2, back, node);
    }
    if (again == nullptr) {
      keep_least(least, busy, rest[made].work, weights_[node], time);
    } else if (busy + again->first_stage_seconds <= period_) {
      auto work = rest[made].work;
      for (std::size_t subset = 0; subset < subsets; ++subset) {
        work[subset] = std::max(work[subset], again->work[subset]);
      }
      keep_least(least, busy, work, weights_[node], time);
    }
  }
}

}  // namespace covey
