#include "core/train/import_check.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <numeric>
#include <utility>

#include "core/data/stored_data.hpp"
#include "core/engine/executor.hpp"
#include "core/formats/conversion.hpp"
#include "core/graph/onnx_export.hpp"
#include "core/graph/operator.hpp"
#include "core/graph/origin.hpp"
#include "core/inference/heap.hpp"
#include "core/inference/runtime.hpp"
#include "core/maths/random.hpp"
#include "core/onnx/package.hpp"

namespace covey {
namespace {

using floats = std::vector<float>;

/// Of the largest value. Sums in another order differ by a hundredth of this in a deep network.
constexpr float tolerance = 2e-3F;
constexpr float negligible = 1e-6F;

/// Samples in the graph's order, and the same as the file takes them.
struct test_batch {
  std::size_t samples = 0;
  floats values;
  tensor_value input;
};

/// The file may fix the batch's size, of which only the first samples are compared.
test_batch random_batch(const graph& model, std::size_t file_batch, float least) {
  const auto embedding =
      std::ranges::find_if(model.operations, &operator_definition::reads_tokens, definition_of);
  const auto width = model.input.size();
  const std::size_t rows = file_batch > 0 ? file_batch : 2;
  random_stream random(0, purpose::sampling);
  floats values(rows * width);
  for (auto& value : values) {
    value = embedding == model.operations.end()
                ? least + (2 - least) * static_cast<float>(random.uniform())
                : static_cast<float>(
                      random.below(model.parameters[embedding->parameters[0]].dimensions[0]));
  }
  test_batch batch{std::min<std::size_t>(rows, 2)};
  batch.values.assign(values.begin(),
                      values.begin() + static_cast<std::ptrdiff_t>(batch.samples * width));
  auto shape = with_batch(model.dimensions(0), static_cast<std::int64_t>(rows));
  if (model.origin->channels_last) {
    std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
    for (std::size_t row = 0; row < rows; ++row)
      transpose(std::span(values).subspan(row * width, width), model.input.channels);
  }
  batch.input = converted(owning(element_type::float32, shape, std::move(values)),
                          static_cast<element_type>(model.origin->input_type), model.name);
  return batch;
}

void activate(const std::string& type, std::span<float> row) {
  if (type == "Sigmoid") {
    for (auto& value : row) value = 1 / (1 + std::exp(-value));
    return;
  }
  const auto most = std::ranges::max(row);
  double sum = 0;
  for (const auto value : row) sum += std::exp(value - most);
  for (auto& value : row) {
    value -= most + static_cast<float>(std::log(sum));
    if (type == "Softmax") value = std::exp(value);
  }
}

floats engine_outputs(const trainable_model& given, const test_batch& batch,
                      const std::string& activation = "") {
  const auto& model = given.model;
  const auto scorer = make_scorer(model, batch.samples, 1);
  std::ranges::copy(given.parameters, scorer->parameters().begin());
  std::ranges::copy(given.statistics, scorer->statistics().begin());
  const auto count = batch.samples * volume(model.dimensions(model.operations.back().output));
  scorer->evaluate({batch.values, std::vector<std::int32_t>(count / model.classes), floats(count)});
  floats outputs(scorer->outputs().begin(), scorer->outputs().end());
  for (std::size_t at = 0; at < outputs.size() && !activation.empty(); at += model.classes) {
    activate(activation, std::span(outputs).subspan(at, model.classes));
  }
  return outputs;
}

/// A model in ONNX Runtime, without the randomness and the statistics of training.
class reference {
public:
  reference(const std::string& model, std::string_view weights, const char* weights_name)
      : model_(parse_model(model)) {
    if (!weights.empty())
      std::ofstream(folder_.emplace().path() / weights_name, std::ios::binary) << weights;
    for (auto& node : *model_.mutable_graph()->mutable_node()) {
      if (node.op_type() == "Dropout")
        node.mutable_input()->DeleteSubrange(1, node.input_size() - 1);
      if (node.op_type() != "BatchNormalization") continue;
      node.mutable_output()->DeleteSubrange(1, node.output_size() - 1);
      for (auto& attribute : *node.mutable_attribute()) {
        if (attribute.name() == "training_mode") attribute.set_i(0);
      }
    }
    output_ = model_.graph().output(0).name();
  }

  const onnx::GraphProto& graph() const { return model_.graph(); }
  const std::string& output() const { return output_; }

  /// Zero if it is free.
  std::size_t batch_size(const std::string& input) const {
    const auto found =
        std::ranges::find(graph().input(), input, [](auto& each) { return each.name(); });
    return std::max<std::int64_t>(found->type().tensor_type().shape().dim(0).dim_value(), 0);
  }

  /// Only the entries of the samples that are compared.
  floats compute(const std::string& tensor, const test_batch& batch) {
    model_.mutable_graph()->clear_output();
    model_.mutable_graph()->add_output()->set_name(tensor);
    runtime_session session(model_.SerializeAsString(), folder_ ? folder_->path() : "",
                            {.optimise = optimisation::none});
    const auto result = from_runtime(session.run({to_runtime(batch.input)}).front());
    floats values(result.bytes.size() / size_of(result.type));
    to_floats(result.type, result.bytes, values);
    values.resize(values.size() / batch.input.shape[0] * batch.samples);
    return values;
  }

private:
  onnx::ModelProto model_;
  std::string output_;
  std::optional<package_folder> folder_;
};

bool is_finite(const floats& values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

/// Empty if they agree.
std::string difference(const floats& ours, const floats& theirs) {
  if (ours.size() != theirs.size())
    return fmt::format("{} values in place of {}", ours.size(), theirs.size());
  float largest = 0;
  for (const auto value : theirs)
    largest = std::max(largest, std::isfinite(value) ? std::abs(value) : 0);
  for (std::size_t at = 0; at < ours.size(); ++at) {
    if (!std::isfinite(theirs[at]) ||
        std::abs(ours[at] - theirs[at]) <= tolerance * largest + negligible)
      continue;
    return fmt::format("{:.6g} in place of {:.6g}", ours[at], theirs[at]);
  }
  return "";
}

/// Follows the difference from the output back towards the input.
std::string first_difference(const model_request& request, reference& file, const test_batch& batch,
                             const std::string& at_output) {
  std::map<std::string, const onnx::NodeProto*> producers;
  for (const auto& node : file.graph().node()) {
    for (const auto& name : node.output()) producers[name] = &node;
  }
  std::pair found(file.output(), at_output);
  for (bool moved = true; std::exchange(moved, false);) {
    for (const auto& input : producers.at(found.first)->input()) {
      if (moved || input.empty() || !producers.contains(input)) continue;
      try {
        const auto ours = engine_outputs(load_model_until(request, input), batch);
        const auto there = difference(ours, file.compute(input, batch));
        moved = !there.empty();
        if (moved) found = {input, there};
      } catch (const input_error&) {
        continue;  // It is a constant, or has no row for each sample.
      }
    }
  }
  return fmt::format("\"{}\" ({}), with {}", found.first, producers.at(found.first)->op_type(),
                     found.second);
}

void check_import(const model_request& request, const trainable_model& start) {
  const model_request plain{
      .name = request.name, .input = request.input, .task = request.task, .file = request.file};
  const bool is_changed = request.initialise || request.classes != 0 || !request.head_rows.empty();
  const auto loaded = is_changed ? load_model(plain, 0) : trainable_model{};
  const auto& imported = is_changed ? loaded : start;
  auto file = is_package(*request.file) ? reference(model_in_package_bytes(*request.file),
                                                    *request.file, package_in_memory)
                                        : reference(*request.file, "", "");
  // A root or a logarithm may need positive samples.
  for (const float least : {-2.0F, 0.1F}) {
    const auto batch =
        random_batch(imported.model, file.batch_size(imported.model.tensors[0].name), least);
    const auto theirs = file.compute(file.output(), batch);
    const auto found = difference(
        engine_outputs(imported, batch, imported.model.origin->removed_activation), theirs);
    if (found.empty() && is_finite(theirs)) return;
    if (found.empty() || (least < 0 && !is_finite(theirs))) continue;
    throw input_error(
        "model \"{}\" cannot be trained: covey's graph of it differs from ONNX Runtime's, first at "
        "tensor {}; "
        "train its PyTorch script with covey.attach instead",
        request.name, first_difference(plain, file, batch, found));
  }
}

void check_export(const trainable_model& start) try {
  const auto files = export_onnx(start.model, start.parameters, start.statistics);
  reference file(files.model, files.weights, onnx_weights_file);
  const auto batch = random_batch(start.model, 0, 0.1F);
  const auto found = difference(engine_outputs(start, batch, start.model.origin->final_activation),
                                file.compute(file.output(), batch));
  if (found.empty()) return;
  throw input_error(
      "model \"{}\" cannot be trained: it would differ from its export, with {} in \"{}\"",
      start.model.name, found, file.output());
} catch (const onnxruntime_error& refusal) {
  throw input_error("model \"{}\" cannot be trained: ONNX Runtime would refuse its export: {}",
                    start.model.name, refusal.what());
}

}  // namespace

void check_with_onnxruntime(const model_request& request, trainable_model& start) {
  if (!request.file) return;
  try {
    check_import(request, start);
  } catch (const onnxruntime_error& refusal) {
    start.warnings.push_back(fmt::format(
        "the import is unchecked, since ONNX Runtime cannot run the file: {}", refusal.what()));
  }
  check_export(start);
  release_free_memory();
}

}  // namespace covey
