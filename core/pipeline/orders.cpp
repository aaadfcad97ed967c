#include "core/pipeline/orders.hpp"

#include <algorithm>
#include <set>

namespace covey {
namespace {

route route_of(const model_outline& model, const stage_lane& stages, std::size_t tensor) {
  const auto& flow = model.tensors[tensor];
  std::set<std::uint32_t> nodes;
  for (const auto& stage : stages) {
    const auto inside = [&](std::size_t layer) {
      return layer >= stage.layers.first && layer <= stage.layers.last;
    };
    if (flow.from && inside(*flow.from)) continue;
    if (std::ranges::any_of(flow.to, inside)) nodes.insert(stage.node);
  }
  if (std::ranges::count(model.outputs, tensor) > 0) nodes.insert(hub);
  return {static_cast<std::uint32_t>(tensor), {nodes.begin(), nodes.end()}};
}

std::vector<route> routes_of(const model_outline& model, const stage_lane& stages,
                             const std::vector<std::size_t>& tensors) {
  std::vector<route> routes;
  routes.reserve(tensors.size());
  for (const auto tensor : tensors) routes.push_back(route_of(model, stages, tensor));
  return routes;
}

}  // namespace

std::vector<station_order> orders_for(const model_outline& model, const cluster_figures& figures,
                                      const pipeline_plan& plan, std::uint32_t generation,
                                      const std::function<file_id(layer_run)>& package_of) {
  std::vector<station_order> orders(figures.nodes.size(),
                                    {.generation = generation, .bundles = plan.bundle > 1});
  for (const auto& stages : plan.lanes) {
    orders[figures.source].lanes.push_back(routes_of(model, stages, model.inputs));
    for (const auto& stage : stages) {
      const auto ports = ports_of(model, stage.layers);
      orders[stage.node].stages.push_back({package_of(stage.layers),
                                           {ports.inputs.begin(), ports.inputs.end()},
                                           routes_of(model, stages, ports.outputs),
                                           static_cast<std::uint32_t>(stage.layers.first),
                                           static_cast<std::uint32_t>(stage.layers.last)});
    }
  }
  for (std::uint32_t node = 0; node < orders.size(); ++node) {
    for (std::uint32_t peer = 1; peer < orders.size(); ++peer) {
      if (figures.bytes_per_second[node][peer] > 0) orders[node].direct.push_back(peer);
    }
  }
  return orders;
}

}  // namespace covey
