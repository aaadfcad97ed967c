#include "core/generate/decoder_costs.hpp"

#include <algorithm>

#include "core/pipeline/rate_model.hpp"

namespace covey {
namespace {

/// A session, and the activations and queues of a few pieces.
constexpr std::uint64_t session_memory = 12 << 20;

double share_at(const std::vector<double>& shares, std::size_t layer) {
  return shares.empty() ? 1 : shares[layer];
}

}  // namespace

decoder_costs::decoder_costs(const decoder_outline& model, const cluster_figures& figures,
                             const generation_rules& rules)
    : model_(model), figures_(figures), rules_(rules), memory_before_{0} {
  const auto& layers = model.chain.layers;
  for (const auto& node : figures.nodes) {
    auto& decode = decode_.emplace_back(1, 0.0);
    auto& row = further_row_.emplace_back(1, 0.0);
    auto& prompt = prompt_.emplace_back(1, 0.0);
    for (std::size_t layer = 0; layer < node.layer_seconds.size(); ++layer) {
      const auto time = node.layer_seconds[layer];
      const bool skips_head = node.prompt_shares.empty() && layer + 1 == layers.size();
      decode.push_back(decode.back() + time);
      row.push_back(row.back() + time * share_at(node.row_shares, layer));
      prompt.push_back(prompt.back() + time * (skips_head
                                                   ? 1 - model.head_flops / layers[layer].flops
                                                   : share_at(node.prompt_shares, layer)));
    }
  }
  // A model that cannot append in place copies a sequence's cache at each step, and ONNX Runtime
  // keeps the room of the shorter copies.
  const auto copies = model.appends_in_place ? rules.concurrency : 2 * rules.concurrency + 1;
  for (std::size_t layer = 0; layer < layers.size(); ++layer)
    memory_before_.push_back(memory_before_.back() + layers[layer].memory +
                             copies * rules.context * model.cache_bytes[layer]);
}

std::uint64_t decoder_costs::memory(const planned_stage& stage) const {
  const auto& layers = model_.chain.layers;
  const auto attention_scores = 2 * sizeof(float) * model_.heads * prompt_piece(1) * rules_.context;
  // While a product's weights are packed, the file's copy is in memory too. The head is the
  // largest.
  const auto packing = stage.layers.last + 1 == layers.size()
                           ? layers.back().weight_bytes
                           : layers[layers.size() / 2].weight_bytes;
  return session_memory + model_.common_bytes + std::max<std::uint64_t>(attention_scores, packing) +
         memory_before_[stage.layers.last + 1] - memory_before_[stage.layers.first];
}

void decoder_costs::add_transfer(step_cost& cost, std::uint32_t from, std::uint32_t to,
                                 double bytes) const {
  if (from == to) return;
  const auto rate = figures_.bytes_per_second[from][to];
  if (rate == 0 && from != hub && to != hub) {
    add_transfer(cost, from, hub, bytes);
    return add_transfer(cost, hub, to, bytes);
  }
  const auto time = bytes / std::max(rate, 1.0);
  cost.trip += time + figures_.round_trips[from][to].count() / 2 + 2 * message_seconds;
  if (time > cost.period) cost = {cost.trip, time, to == hub ? from : to};
}

decoder_costs::step_cost decoder_costs::cost_of_step(const stage_lane& stages, double tokens,
                                                     bool is_prompt, bool shares_cores) const {
  step_cost cost;
  double on_cores = 0;
  auto from = hub;
  for (const auto& stage : stages) {
    const auto bytes = static_cast<double>(model_.chain.tensors[stage.layers.first].bytes);
    add_transfer(cost, std::exchange(from, stage.node), stage.node,
                 stage.layers.first > 0 ? tokens * bytes : bytes);
    const auto time = [&](const planned_stage& each) {
      return is_prompt ? tokens * sum(prompt_, each)
                       : sum(decode_, each) + (tokens - 1) * sum(further_row_, each);
    };
    double on_node = 0;
    for (const auto& each : stages) on_node += each.node == stage.node ? time(each) : 0;
    cost.trip += time(stage);
    if (on_node > cost.period) cost = {cost.trip, on_node, stage.node};
    const auto threads =
        std::min<double>(figures_.nodes[stage.node].hub_threads, figures_.hub_cores);
    on_cores +=
        (threads * time(stage) + (threads > 0 ? 2 * message_seconds : 0)) / figures_.hub_cores;
  }
  add_transfer(cost, from, hub, static_cast<double>(model_.chain.tensors.back().bytes));
  if (shares_cores && on_cores > 1.02 * cost.period) cost = {cost.trip, on_cores, hub};
  return cost;
}

decoder_costs::prediction decoder_costs::predict(const stage_lane& stages,
                                                 bool shares_cores) const {
  const auto sequences = static_cast<double>(rules_.concurrency);
  const auto rows = std::clamp(sequences / static_cast<double>(stages.size()), 1.0,
                               static_cast<double>(rules_.batch));
  const auto batch = cost_of_step(stages, rows, false, shares_cores);
  const auto piece = static_cast<double>(prompt_piece(stages.size()));
  const auto prompt = cost_of_step(stages, piece, true, shares_cores);
  const auto pieces_under_way = static_cast<double>(stages.size() + 1);
  return {{seconds(cost_of_step(stages, 1, false, shares_cores).trip),
           piece / std::max(prompt.period, prompt.trip / pieces_under_way)},
          sequences / std::max(batch.trip, sequences / rows * batch.period),
          batch.busiest};
}

double decoder_costs::objective(const prediction& predicted) const {
  if (rules_.objective == generation_objective::latency) return predicted.rates.token_time.count();
  return 1 / predicted.throughput + 1 / predicted.rates.prompt_tokens_per_second;
}

}  // namespace covey
