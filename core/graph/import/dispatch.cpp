#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "core/graph/import/passes.hpp"
#include "core/graph/import/rule_helpers.hpp"

namespace covey::import {
namespace {

value translate_unary(const node_context& at) {
  attribute_map attributes;
  for (const auto& [key, otherwise] : find_operator(at.op.type)->float_attributes)
    attributes[key] = at.op.get(key, otherwise);
  return apply_unary(at, at.computed(), at.op.type, std::move(attributes));
}

rule find_rule(const std::string& type, bool reads_view) {
  const auto* known = find_operator(type);
  if (known != nullptr && (reads_view || known->takes_constants))
    return known->translate != nullptr ? known->translate : translate_unary;
  return reads_view ? nullptr : folding_rule(type);
}

std::string advice_on(const std::string& type) {
  if (type == "Loop" || type == "Scan" || type.find("Sequence") != std::string::npos)
    return "; from PyTorch, export with dynamo=False";
  if (type == "Bernoulli" || type.starts_with("Random"))
    return "; put stochastic depth, Dropout2d and noise in eval() before the export";
  return "";
}

void take_branch(const node_context& at) {
  const auto& branch =
      at.op.branches.at(at.constant_at(0).is_zero() ? "else_branch" : "then_branch");
  translate(at.state, branch);
  for (std::size_t slot = 0; slot < branch.outputs.size(); ++slot)
    at.set_output(slot, at.state.values.at(branch.outputs[slot]));
}

void apply_rule(const node_context& at) {
  if (at.op.type == "If") return take_branch(at);
  bool reads_view = false;
  for (std::size_t slot = 0; slot < at.op.inputs.size(); ++slot)
    reads_view = reads_view || (at.has(slot) && !at.is_constant(slot));
  const auto found = find_rule(at.op.type, reads_view);
  if (found == nullptr) throw input_error("its operator is not supported");
  at.set_output(0, found(at));
}

}  // namespace

void require_rules(const document& file) {
  std::set<std::string> views{file.input.name};
  std::map<std::string, std::vector<std::string>> lacking;
  const auto is_view = [&](const std::string& name) { return views.contains(name); };
  for (const auto& op : file.main.nodes) {
    const bool reads_view = std::ranges::any_of(op.inputs, is_view);
    if (op.type == "MatMul" && op.inputs.size() == 2 && is_view(op.inputs[1]))
      lacking["MatMul of two computed tensors"].push_back(op.name);
    else if (op.type != "If" && find_rule(op.type, reads_view) == nullptr)
      lacking[op.type].push_back(op.name);

    const auto* known = find_operator(op.type);
    const auto count =
        std::min(op.inputs.size(), known == nullptr ? SIZE_MAX : known->value_inputs);
    if (std::ranges::any_of(std::span(op.inputs).first(count), is_view))
      views.insert(op.outputs.begin(), op.outputs.end());
    views.erase("");
  }
  if (lacking.empty()) return;
  std::string list;
  for (const auto& [type, names] : lacking)
    list += fmt::format("{} {} (node {}){}", list.empty() ? "" : ";", type, first_and_count(names),
                        advice_on(type));
  const bool has_attention = std::ranges::any_of(lacking, [](const auto& entry) {
    return entry.first.starts_with("MatMul of") || entry.first.ends_with("Attention") ||
           entry.first == "Einsum";
  });
  throw input_error("these operators cannot be trained:{}{}", list,
                    has_attention ? attach_advice : "");
}

void translate(translation& state, const body& nodes) {
  for (const auto& op : nodes.nodes) {
    try {
      apply_rule({state, op});
    } catch (const input_error& error) {
      throw input_error("node \"{}\" ({}): {}", op.name, op.type, error.what());
    } catch (const std::out_of_range&) {
      throw input_error("node \"{}\" ({}): its inputs and attributes do not fit each other",
                        op.name, op.type);
    }
  }
}

}  // namespace covey::import
