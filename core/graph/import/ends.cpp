// Fits a model's input, output and head to the data.

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "core/data/input_layout.hpp"
#include "core/graph/construction.hpp"
#include "core/graph/import/passes.hpp"
#include "core/graph/operator.hpp"

namespace covey::import {
namespace {

/// With 0 for a free axis.
dimension_list sample_axes(const port& stated) {
  return {stated.shape.begin() + (stated.shape.empty() ? 0 : 1), stated.shape.end()};
}

dimension_list without_ones(dimension_list dimensions) {
  std::erase(dimensions, 1);
  return dimensions;
}

bool reads_tokens(const document& file) {
  std::set<std::string> copies{file.input.name};
  for (const auto& op : file.main.nodes) {
    if (op.type == "Gather" && op.inputs.size() == 2 && copies.contains(op.inputs[1])) return true;
    if ((op.type == "Cast" || op.type == "Identity") && !op.inputs.empty() &&
        copies.contains(op.inputs[0]))
      copies.insert(op.outputs[0]);
  }
  return false;
}

bool matches_shape(const dimension_list& stated, const dimension_list& given) {
  return std::ranges::equal(stated, given, [](auto a, auto b) { return a == 0 || a == b; });
}

/// The dimensions under which the file can read the data's samples without reordering them. Empty
/// if there are none.
dimension_list fitted(const dimension_list& stated, sample_shape data) {
  const dimension_list all{data.channels, data.height, data.width};
  for (const auto& given : {dimension_list{data.size()}, without_ones(all), all})
    if (matches_shape(stated, given)) return given;
  if (stated.size() > 3 && layout_of_input(stated).shape == data) return stated;
  const bool is_row = data.channels == data.size();
  const bool same =
      is_row ? volume(stated) == data.size() : without_ones(stated) == without_ones(all);
  return same ? stated : dimension_list{};
}

std::string describe(const dimension_list& dimensions) {
  std::string text;
  for (const auto length : dimensions)
    text += (text.empty() ? "" : "x") + (length == 0 ? "any" : std::to_string(length));
  return text;
}

/// Softmax is part of the loss. A Sigmoid there would squeeze the logits into 0..1.
void remove_final_activation(translation& state, view& output) {
  const auto* last = state.producer(output.tensor);
  while (last != nullptr && (last->type == "Reshape" || last->type == "Flatten"))
    last = state.producer(last->inputs[0]);
  if (last == nullptr) return;
  if (last->type == "Sigmoid")
    state.made.warnings.emplace_back(
        "the model ends in Sigmoid; it is trained, and exported, with Softmax in its place");
  else if (last->type != "Softmax" && last->type != "LogSoftmax")
    return;
  else if (state.made.model.dimensions(last->output).back() != state.made.model.classes)
    throw input_error("node \"{}\" ({}) does not run over the classes", last->name, last->type);
  state.origin.removed_activation = last->type;
  state.origin.final_activation = last->type == "Sigmoid" ? "Softmax" : last->type;
  output.tensor = last->inputs[0];
}

/// Gives one axis a new length. Without `rows`, the values start afresh. Otherwise each row is the
/// old one of that number, or zeros.
void reset_parameter(translation& state, std::size_t index, std::size_t axis, std::size_t length,
                     const std::vector<std::int32_t>& rows) {
  auto& operand = state.made.model.parameters[index];
  const auto old_length = std::exchange(operand.dimensions[axis], length);
  if (volume(operand.dimensions) > max_parameters)
    throw input_error("a head for {} classes is too large", length);
  const auto old = std::exchange(state.made.values[index],
                                 std::vector<float>(rows.empty() ? 0 : volume(operand.dimensions)));
  auto& values = state.made.values[index];
  const auto inner = volume({operand.dimensions.begin() + static_cast<std::ptrdiff_t>(axis) + 1,
                             operand.dimensions.end()});
  for (std::size_t at = 0; at < values.size(); ++at) {
    const auto row = static_cast<std::size_t>(rows.at(at / inner % length));
    if (row < old_length)
      values[at] = old[(at / inner / length * old_length + row) * inner + at % inner];
  }
  state.origin.in_file[operand.name] = {{{operand.name, operand.dimensions}}};
}

}  // namespace

model_summary summarise(const document& file) {
  const auto axes = sample_axes(file.input);
  const auto layout = layout_of_input(axes);
  std::uint32_t protocol = file.from_package ? 2 : 1;
  for (const auto& op : file.main.nodes)
    if (const auto* known = find_operator(op.type)) protocol = std::max(protocol, known->protocol);

  const bool tokens = reads_tokens(file);
  const auto outputs = without_ones(sample_axes(file.output));
  return {.axes = axes,
          .input = layout.shape,
          .channels_last = layout.channels_last,
          .tokens = tokens,
          .outputs = !outputs.empty()            ? outputs.back()
                     : file.output.shape.empty() ? 0U
                                                 : 1U,
          .metadata = file.metadata,
          .protocol = protocol};
}

void bind_input(translation& state, const model_request& request) {
  const auto& input = state.file.input;
  const auto summary = summarise(state.file);
  if (input.type != float_type && !summary.tokens)
    throw input_error("its input \"{}\" must be float32, or the tokens of an embedding",
                      input.name);
  const auto stated = sample_axes(input);
  const auto data = request.input.size() > 0 ? request.input : summary.input;
  if (data.size() == 0)
    throw input_error("its input of {} has a free axis, which only data can fill",
                      describe(stated));

  auto dimensions = request.input.size() > 0 ? fitted(stated, data) : stated;
  const dimension_list turned{data.height, data.width, data.channels};
  state.reads_tokens = summary.tokens;
  state.origin.input_type = input.type;
  state.origin.channels_last =
      (summary.channels_last || dimensions.empty()) && matches_shape(stated, turned);
  if (state.origin.channels_last) dimensions = turned;
  if (dimensions.empty())
    throw input_error("it takes samples of {}, but the data's are {}x{}x{}", describe(stated),
                      data.channels, data.height, data.width);

  auto seen = natural_view(0, with_batch(dimensions, symbolic_batch));
  if (state.origin.channels_last) seen.order = {0, 3, 1, 2};
  state.made.model.input = data;
  add_tensor(state.made.model, input.name, seen.dimensions());
  state.values.insert_or_assign(input.name, seen);
}

std::size_t bind_output(translation& state, const model_request& request) {
  const auto& name = state.file.output.name;
  const auto found = state.values.find(name);
  if (found == state.values.end() || !std::holds_alternative<view>(found->second))
    throw input_error("its output \"{}\" is not computed from its input", name);
  auto output = std::get<view>(found->second);
  if (state.file.main.outputs.size() > 1)
    state.made.warnings.push_back(
        fmt::format("only the model's first output, \"{}\", is trained and exported", name));

  auto& model = state.made.model;
  const auto axes = without_ones(output.dimensions());
  model.classes = axes.empty() ? 1 : axes.back();
  const bool by_token = request.task == task_kind::next_token;
  const auto wanted =
      by_token ? dimension_list{model.input.size(), model.classes} : dimension_list{model.classes};
  const auto natural = view{0, output.shape, output.natural_order()}.dimensions();
  if (without_ones(natural) != without_ones(wanted) || output.batch_axis() != 0)
    throw input_error("its output \"{}\" has {} values for a sample, but the data needs {}", name,
                      describe(natural),
                      by_token ? fmt::format("a row of logits for each of {} tokens, batch first",
                                             model.input.size())
                               : "one row, batch first");
  if (request.task != task_kind::regression) remove_final_activation(state, output);

  state.origin.output_name = name;
  if (output.rows() > 1 || output.shape.size() == 1 || natural != wanted) {
    state.origin.output_shape = output.shape;
    state.origin.output_shape.front() = -1;
  }
  return state.reshape(output.tensor, wanted);
}

std::size_t bind_tensor(translation& state, const std::string& name) {
  const auto found = state.values.find(name);
  const auto* given = found == state.values.end() ? nullptr : std::get_if<view>(&found->second);
  if (given == nullptr || given->batch_axis() != 0)
    throw input_error("\"{}\" has no row for each sample", name);
  auto& model = state.made.model;
  model.task = task_kind::regression;
  model.classes = volume(given->dimensions());
  const auto row =
      state.reshape(state.arrange(*given, given->natural_order()).tensor, {model.classes});
  // The engine needs something to train.
  const auto zero =
      state.add_operand(real_constant({1}, {0}), name + ".zero", {1}, storage::trained);
  return state.emit({name + ".end", "Add", {{"parameter_first", 0}}, {row}, {zero}});
}

void replace_head(translation& state, std::size_t classes, const std::vector<std::int32_t>& rows) {
  auto& model = state.made.model;
  auto& all = model.operations;
  const auto head = std::ranges::find_if(all.rbegin(), all.rend(), [](const operation& op) {
    return !op.parameters.empty() || op.inputs.size() > 1;
  });
  const auto axis = head == all.rend() ? std::nullopt : definition_of(*head).head_axis(*head);
  if (!axis || model.parameters[head->parameters[0]].dimensions[*axis] != model.classes)
    throw input_error(
        "it has {} outputs, and {} are needed, but it ends in no dense layer or convolution that "
        "could be replaced",
        model.classes, classes);

  reset_parameter(state, head->parameters[0], *axis, classes, rows);
  if (head->parameters.size() > 1) reset_parameter(state, head->parameters[1], 0, classes, rows);
  for (auto op = head.base() - 1; op != all.end(); ++op) {
    auto& dimensions = model.tensors[op->output].dimensions;
    if (op->type == "Reshape")
      dimensions.back() = dimensions.back() / model.classes * classes;
    else
      dimensions = definition_of(*op).shape({model, *op});
  }
  const auto& name = model.parameters[head->parameters[0]].name;
  const auto kept = std::ranges::count_if(rows, [](auto row) { return row >= 0; });
  state.made.warnings.push_back(
      rows.empty() ? fmt::format("\"{}\" starts afresh, with {} outputs in place of {}", name,
                                 classes, model.classes)
                   : fmt::format("\"{}\" keeps its rows for the {} classes that the model knows by "
                                 "name, and has {} new ones",
                                 name, kept, classes - kept));

  // Other classes are other tokens.
  if (model.task == task_kind::next_token)
    for (const auto& op : all)
      if (definition_of(op).reads_tokens)
        reset_parameter(state, op.parameters[0], 0, classes, rows);

  auto& shape = state.origin.output_shape;
  if (std::ranges::count(shape, model.classes) != 1) shape.clear();
  std::ranges::replace(shape, static_cast<std::int64_t>(model.classes),
                       static_cast<std::int64_t>(classes));
  model.classes = classes;
}

}  // namespace covey::import
