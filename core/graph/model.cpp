#include "core/graph/model.hpp"

#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/graph/builtin.hpp"
#include "core/graph/construction.hpp"
#include "core/graph/import/passes.hpp"
#include "core/onnx/stored_tensors.hpp"

namespace covey {
namespace {

/// Runs `work` on the file's contents, and puts the model's name before any error.
auto with_document(const std::string& name, const std::string& bytes, auto work) try {
  const auto file = import::read_document(bytes);
  import::require_rules(file);
  return work(file);
} catch (const input_error& error) {
  throw input_error("model \"{}\": {}", name, error.what());
} catch (const damaged_model& error) {
  throw error.about(name);
}

/// Up to the tensor `end`, if that is not empty.
draft import_file(const import::document& file, const model_request& request,
                  const std::string& end = "") {
  import::translation state(file);
  auto& model = state.made.model;
  model.name = request.name;
  model.task = request.task;
  state.origin.metadata = file.metadata;
  state.values.insert(file.initializers.begin(), file.initializers.end());
  import::bind_input(state, request);
  import::translate(state, file.main);
  import::simplify(state.made, end.empty() ? import::bind_output(state, request)
                                           : import::bind_tensor(state, end));
  for (const auto& op : model.operations)
    if (definition_of(op).compile == nullptr)
      throw input_error("node \"{}\" ({}) can only end a classifier", op.name, op.type);
  const auto classes = request.head_rows.empty() ? request.classes : request.head_rows.size();
  if (!request.head_rows.empty() || (classes != 0 && classes != model.classes))
    import::replace_head(state, classes, request.head_rows);
  import::trace_names(state);
  model.origin = std::make_shared<const model_origin>(std::move(state.origin));
  return std::move(state.made);
}

/// Users know a parameter by its name in PyTorch, which an exporter may have changed.
bool has_prefix(const graph& model, const parameter& operand, const std::string& prefix) {
  if (operand.name.starts_with(prefix)) return true;
  if (!model.origin || !model.origin->in_module.contains(operand.name)) return false;
  return std::ranges::any_of(
      model.origin->in_module.at(operand.name).parts,
      [&](const stored_tensor& part) { return part.name.starts_with(prefix); });
}

std::vector<std::string> top_level_names(const graph& model) {
  constexpr std::size_t most = 12;
  std::vector<std::string> words;
  for (const auto& operand : model.parameters) {
    auto word = operand.name.substr(0, operand.name.find('.'));
    if (operand.kept != storage::trained || std::ranges::count(words, word) > 0) continue;
    words.push_back(words.size() == most ? "..." : std::move(word));
    if (words.size() > most) break;
  }
  return words;
}

void freeze(graph& model, const model_request& request) {
  const auto known = top_level_names(model);
  const auto before = model.parameters;
  for (const auto& prefix : request.freeze) {
    bool matched = false;
    for (auto& operand : model.parameters)
      if (has_prefix(model, operand, prefix)) {
        operand.kept = storage::constant;
        matched = true;
      }
    if (!matched)
      throw input_error("cannot freeze \"{}\": the parameters of model \"{}\" start with {}",
                        prefix, model.name, fmt::join(known, ", "));
  }
  // An operation's statistics are updated together, so freezing one freezes them all.
  for (const auto& op : model.operations) {
    auto statistics = op.parameters;
    std::erase_if(statistics, [&](auto index) { return before[index].kept != storage::statistic; });
    const auto is_frozen = [&](auto index) {
      return model.parameters[index].kept == storage::constant;
    };
    if (!request.freeze_statistics && std::ranges::none_of(statistics, is_frozen)) continue;
    for (const auto index : statistics) model.parameters[index].kept = storage::constant;
  }
}

/// A new head on trained layers starts within ±1 / √fan-in, as PyTorch's does. Glorot's range is
/// over twice that, and its first gradients would disturb what those layers have learnt.
void rescale_head(const operation& op, const parameter& weights, std::span<float> values) {
  const auto axis = definition_of(op).head_axis(op);
  if (!axis) return;
  const auto fan_in = values.size() / weights.dimensions[*axis];
  const auto [least, most] = std::ranges::minmax(values);
  const auto factor = 1 / (std::max(-least, most) * std::sqrt(static_cast<float>(fan_in)));
  for (float& value : values) value *= factor;
}

/// Freezes and initialises as the request says, and fills the buffers.
trainable_model make_trainable(draft given, const model_request& request, std::uint64_t seed) {
  auto& model = given.model;
  model.precision = request.precision;
  given.values.resize(model.parameters.size());
  for (std::size_t index = 0; index < model.parameters.size(); ++index)
    if (request.initialise && model.parameters[index].kept != storage::constant)
      given.values[index] = std::vector<float>();
  freeze(model, request);
  const bool pretrained =
      !request.initialise && !std::ranges::all_of(given.values, &std::vector<float>::empty);

  std::vector<float> constants(lay_out(model));
  if (model.layout.layers.empty())
    throw input_error("model \"{}\" has no parameter to train{}", model.name,
                      request.freeze.empty() ? "" : "; freeze fewer");
  std::vector<float> parameters(model.layout.size());
  std::vector<float> statistics(model.statistics);
  for (const auto& op : model.operations)
    for (std::size_t slot = 0; slot < op.parameters.size(); ++slot) {
      const auto& operand = model.parameters[op.parameters[slot]];
      auto& buffer = operand.kept == storage::trained     ? parameters
                     : operand.kept == storage::statistic ? statistics
                                                          : constants;
      const auto values = std::move(given.values[op.parameters[slot]]);
      const auto place = operand.place.of(std::span(buffer));
      std::ranges::copy(values, place.begin());
      if (!values.empty()) continue;
      draw_parameter(model, op, slot, seed, place);
      if (pretrained && slot == 0) rescale_head(op, operand, place);
    }
  if (!constants.empty())
    model.constants = std::make_shared<const std::vector<float>>(std::move(constants));
  return {std::move(model), std::move(parameters), std::move(statistics),
          std::move(given.warnings)};
}

}  // namespace

trainable_model load_model(const model_request& request, std::uint64_t seed) {
  if (!request.file) return make_trainable({builtin_model(request)}, request, seed);
  const auto imported = [&](const import::document& file) { return import_file(file, request); };
  auto loaded = make_trainable(with_document(request.name, *request.file, imported), request, seed);
#ifdef __GLIBC__
  // The import has freed several copies of the weights, in pieces that the C library would keep.
  malloc_trim(0);
#endif
  return loaded;
}

trainable_model load_model_until(const model_request& request, const std::string& tensor) {
  const auto imported = [&](const import::document& file) {
    return import_file(file, request, tensor);
  };
  return make_trainable(with_document(request.name, *request.file, imported), request, 0);
}

model_summary summarise_model(const std::string& name, const std::string& bytes) {
  return with_document(name, bytes, import::summarise);
}

}  // namespace covey
