// Recovers the names of the PyTorch module's parameters from those in a file.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <sstream>
#include <utility>

#include "core/graph/construction.hpp"
#include "core/graph/import/passes.hpp"

namespace covey::import {
namespace {

constexpr auto export_calls =
    "call model.train(), put each BatchNorm in eval(), and export with dynamo=True, "
    "optimize=False, or with dynamo=False, training=TrainingMode.PRESERVE, "
    "do_constant_folding=False";

/// Whether an exporter generated the name: "onnx::Conv_12", "val_3", "/fc/Transpose_output_0",
/// "194".
bool is_generated_name(const std::string& name) {
  return name.find("::") != std::string::npos || name.starts_with("val_") ||
         name.starts_with("_val_") || name.starts_with('/') ||
         name.find_first_not_of("0123456789") == std::string::npos;
}

bool is_named(const assembly& source) {
  return !source.parts.empty() &&
         std::ranges::none_of(source.parts, is_generated_name, &stored_tensor::name);
}

/// The legacy exporter calls a node "/block/block.0/fc/MatMul" in the module "block.0.fc".
std::string module_of_node(const std::string& name) {
  if (!name.starts_with('/')) return {};
  std::istringstream scopes(name.substr(1, std::max<std::size_t>(name.rfind('/'), 1) - 1));
  std::string path;
  std::string outer;
  for (std::string scope; std::getline(scopes, scope, '/'); outer = scope)
    path += path.empty()                     ? scope
            : scope.starts_with(outer + ".") ? scope.substr(outer.size())
                                             : "." + scope;
  return path;
}

/// Constant folding transposes the weights of a Linear and renames them, but not its bias.
void recover_linear(translation& state, const operation& op) {
  const auto& all = state.made.model.parameters;
  const bool has_bias = op.parameters.size() > 1 && all[op.parameters[1]].name.ends_with(".bias");
  const auto module = has_bias ? module_of(all[op.parameters[1]].name) : module_of_node(op.name);
  if (module.empty() || op.integer("transB") != 0) return;
  const auto& matrix = all[op.parameters[0]];
  const integer_list size(matrix.dimensions.begin(), matrix.dimensions.end());
  state.origin.in_module[matrix.name] = {
      {{module + ".weight", {matrix.dimensions[1], matrix.dimensions[0]}}},
      1,
      walk(size, {1, size[0]})};
}

/// The layers of one module are the nodes "LSTM", "LSTM_1" and so on.
void recover_lstm(translation& state, const operation& op) {
  const auto module = module_of_node(op.name);
  if (module.empty()) return;
  const auto mark = op.name.find('_', op.name.rfind('/'));
  const auto depth = mark == std::string::npos ? 0 : std::strtoul(&op.name[mark + 1], nullptr, 10);
  record_lstm_module(state.origin, state.made.model, op, module, depth);
}

/// Whether a batch normalisation was folded into the layer. Each exporter's names show that
/// differently.
bool looks_folded(const node& op) {
  if (op.type != "Conv" && op.type != "Gemm") return false;
  // PyTorch's new exporter names an output after its layer, but a normalisation's "getitem".
  if (op.outputs.front().starts_with("getitem")) return true;
  if (op.inputs.size() < 3) return false;
  const auto& bias = op.inputs[2];
  if (bias.starts_with("onnx::Conv")) return op.inputs[1].starts_with("onnx::Conv");
  return std::ranges::any_of(
      std::array{"weight_bias", "fused_bn", "FusedBatchNorm", "/batchnorm/"},
      [&](const char* mark) { return bias.find(mark) != std::string::npos; });
}

/// Keras leaves a batch normalisation as a scale and a shift.
bool looks_unrolled(const translation& state, const operation& op) {
  const auto is_by_channel = [&](const operation* step, const char* type) {
    return step != nullptr && step->type == type && step->parameters.size() == 1 &&
           volume(state.made.model.parameters[step->parameters[0]].dimensions) > 1;
  };
  const auto* scale = state.producer(op.inputs[0]);
  if (!is_by_channel(&op, "Add") || !is_by_channel(scale, "Mul")) return false;
  // Where the file itself divides by a deviation, the normalisation is still there.
  const auto* before = state.producer(scale->inputs[0]);
  return before != nullptr && before->inputs.size() == 1 &&
         state.made.model.parameters[op.parameters[0]].kept == storage::trained;
}

void warn_of_folding(translation& state) {
  std::vector<std::string> folded;
  for (const auto& op : state.file.main.nodes)
    if (looks_folded(op)) folded.push_back(op.inputs[1]);
  const bool avoidable = state.file.from_pytorch && !folded.empty();
  for (const auto& op : state.made.model.operations)
    if (looks_unrolled(state, op))
      folded.push_back(state.made.model.parameters[op.parameters[0]].name);
  if (folded.empty()) return;
  state.made.warnings.push_back(fmt::format(
      "batch normalisation looks folded into {}, so the model trains without it{}",
      first_and_count(folded), avoidable ? fmt::format("; to keep it, {}", export_calls) : ""));
  state.origin.module_gaps.emplace_back("the export has folded batch normalisation away");
}

void name_in_module(translation& state) {
  const auto& model = state.made.model;
  auto& origin = state.origin;
  for (const auto& operand : model.parameters) {
    const auto& source = origin.in_file.at(operand.name);
    origin.in_module[operand.name] = is_named(source) ? source : assembly{};
  }
  for (const auto& op : model.operations) {
    if (op.parameters.empty() ||
        is_named(origin.in_file.at(model.parameters[op.parameters[0]].name)))
      continue;
    if (op.type == "Gemm") recover_linear(state, op);
    if (op.type == "LSTM") recover_lstm(state, op);
  }

  std::vector<std::string> unnamed;
  std::vector<std::string> fixed;
  for (const auto& operand : model.parameters) {
    const bool named = !origin.in_module.at(operand.name).parts.empty();
    if (!named && operand.kept != storage::constant) unnamed.push_back(operand.name);
    if (named && operand.kept == storage::constant) fixed.push_back(operand.name);
  }
  if (!unnamed.empty())
    origin.module_gaps.push_back(
        fmt::format("the export has lost PyTorch's name for {}; to keep every parameter, {}",
                    first_and_count(unnamed), export_calls));
  if (!fixed.empty())
    state.made.warnings.push_back(
        fmt::format("{} will be kept fixed, as a buffer would be", first_and_count(fixed)));
}

}  // namespace

std::string first_and_count(const std::vector<std::string>& names) {
  return fmt::format("\"{}\"{}", names.front(),
                     names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : "");
}

void trace_names(translation& state) {
  const auto& model = state.made.model;
  auto& origin = state.origin;
  warn_of_folding(state);
  if (!state.computed.empty())
    state.made.warnings.push_back(
        fmt::format("the file computes {} from other tensors; the result is trained in their place",
                    first_and_count(state.computed)));
  if (!state.untied.empty())
    state.made.warnings.push_back(
        fmt::format("several nodes read {}; each trains a copy, since the exporter merges tensors "
                    "that are only equal",
                    first_and_count(state.untied)));
  if (state.file.from_pytorch) name_in_module(state);

  auto sources = std::exchange(origin.in_file, {});
  for (const auto& operand : model.parameters) {
    auto& source = sources.at(operand.name);
    const bool as_stored = source.parts.size() == 1 && source.order.empty() &&
                           source.parts[0].dimensions == operand.dimensions;
    if (source.parts.empty() || as_stored) continue;
    origin.in_module.try_emplace(operand.name, source);
    origin.in_file[operand.name] = std::move(source);
  }
}

}  // namespace covey::import
