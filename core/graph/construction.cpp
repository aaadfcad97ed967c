#include "core/graph/construction.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/error.hpp"
#include "core/graph/operator.hpp"

namespace covey {

std::size_t add_tensor(graph& model, std::string name, dimension_list dimensions) {
  constexpr std::size_t max_rank = 4;
  if (dimensions.size() > max_rank)
    throw input_error("samples of {} have more than {} axes", dimensions, max_rank);
  if (volume(dimensions) == 0 || volume(dimensions) > max_parameters)
    throw input_error("samples of {} are empty, or pass the limit of {} values", dimensions,
                      max_parameters);
  model.tensors.push_back({std::move(name), std::move(dimensions)});
  return model.tensors.size() - 1;
}

std::size_t add_parameter(graph& model, std::string name, dimension_list dimensions, storage kept,
                          std::size_t limit) {
  const auto size = volume(dimensions);
  if (size == 0) throw input_error("\"{}\" of model \"{}\" has a width of 0", name, model.name);
  // Until `lay_out` sets it, `place` only keeps a running total of the sizes.
  const auto before = model.parameters.empty() ? 0 : model.parameters.back().place.end();
  if (size > limit - before)
    throw input_error("model \"{}\" passes the limit of {} parameters at \"{}\"", model.name, limit,
                      name);
  model.parameters.push_back({std::move(name), std::move(dimensions), {before, size}, kept});
  return model.parameters.size() - 1;
}

std::size_t add_operation(graph& model, operation op, dimension_list dimensions) {
  if (op.name.empty()) op.name = fmt::format("{}_{}", op.type, model.operations.size());
  if (dimensions.empty()) dimensions = definition_of(op).shape({model, op});
  op.output = add_tensor(model, op.name + "_output", std::move(dimensions));
  return model.operations.emplace_back(std::move(op)).output;
}

std::size_t lay_out(graph& model) {
  auto& layers = model.layout.layers;
  layers.clear();
  model.statistics = 0;
  std::size_t constants = 0;
  std::set<std::string> names;
  for (auto& op : model.operations) {
    layer next{.kind = definition_of(op).kind, .parameters = {model.layout.size(), 0}};
    for (const auto index : op.parameters) {
      auto& operand = model.parameters[index];
      const auto size = volume(operand.dimensions);
      if (operand.kept != storage::trained) {
        auto& used = operand.kept == storage::statistic ? model.statistics : constants;
        operand.place = {std::exchange(used, used + size), size};
        continue;
      }
      if (next.tensors.empty()) next.name = module_of(operand.name);
      operand.place = next.tensors.emplace_back(extent{next.parameters.end(), size});
      next.parameters.size += size;
    }
    if (!next.tensors.empty()) {
      while (!names.insert(next.name).second) next.name += fmt::format("#{}", layers.size() + 1);
      layers.push_back(std::move(next));
    }
    op.layer = std::max<std::size_t>(layers.size(), 1) - 1;
  }
  return constants;
}

std::string module_of(const std::string& parameter_name) {
  return parameter_name.substr(0, parameter_name.rfind('.'));
}

}  // namespace covey
