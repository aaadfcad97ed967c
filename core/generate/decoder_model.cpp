#include "core/generate/decoder_model.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <map>

#include "core/error.hpp"
#include "core/generate/decoder_graph.hpp"
#include "core/generate/decoder_probe.hpp"
#include "core/onnx/package.hpp"

namespace covey {
namespace {

/// A step's rows and tokens, and the names and shapes of what it carries.
constexpr std::uint64_t step_bytes = 256;

/// What ONNX Runtime keeps about one operator.
constexpr std::uint64_t operator_memory = 12 << 10;

/// Enough that a probe's weights do not stay in the processor's caches.
constexpr std::uint64_t probe_weights = 128 << 20;

/// Of the products with weights, for one token.
double product_flops(const onnx::GraphProto& graph) {
  std::map<std::string, double> entries;
  for (const auto& tensor : graph.initializer()) {
    double count = 1;
    for (const auto length : tensor.dims()) count *= static_cast<double>(length);
    entries[tensor.name()] = count;
  }
  double flops = 0;
  for (const auto& node : graph.node()) {
    const auto& type = node.op_type();
    if (type == "Transpose" || type == "DequantizeLinear")
      entries[node.output(0)] = entries[node.input(0)];
    if ((type.find("MatMul") == std::string::npos && type != "Gemm") || node.input_size() < 2)
      continue;
    double per_entry = 2;
    for (const auto& attribute : node.attribute()) {
      if (attribute.name() == "bits" && attribute.i() > 0)
        per_entry *= 8 / static_cast<double>(attribute.i());
    }
    flops += per_entry * entries[node.input(1)];
  }
  return flops;
}

decoder_outline outline_of(const decoder_graph& graph, const model_folder& folder) {
  decoder_outline outline{
      .head_flops = 2 * static_cast<double>(folder.vocabulary * folder.hidden_size),
      .heads = folder.heads,
      .vocabulary = folder.vocabulary,
      .appends_in_place = graph.appends_in_place()};
  std::vector<onnx::GraphProto> layers;
  std::map<std::string, std::size_t> readers;
  for (std::size_t layer = 0; layer < graph.layers(); ++layer) {
    for (const auto& tensor :
         layers.emplace_back(graph.stage_model({layer, layer}).graph()).initializer())
      ++readers[tensor.name()];
  }
  auto& chain = outline.chain;
  for (std::size_t layer = 0; layer < layers.size(); ++layer) {
    outline_layer made{fmt::format("layer {}", layer), "DecoderLayer",
                       product_flops(layers[layer])};
    std::uint64_t common = 0;
    for (const auto& tensor : layers[layer].initializer()) {
      // Tied embeddings have two readers, and each needs a form of its own.
      (readers[tensor.name()] > 2 ? common : made.weight_bytes) += stored_bytes(tensor).value_or(0);
    }
    made.memory =
        made.weight_bytes + made.weight_bytes / 4 + operator_memory * layers[layer].node_size();
    chain.layers.push_back(made);
    chain.tensors.push_back(
        {.from = layer > 0 ? std::optional(layer - 1) : std::nullopt,
         .to = {layer},
         .bytes = graph.activations_into(layer) * folder.hidden_size * sizeof(float) + step_bytes});
    outline.cache_bytes.push_back(graph.cache_bytes_per_token(layer));
    outline.common_bytes = std::max(outline.common_bytes, common);
  }
  chain.tensors.push_back({.from = layers.size() - 1, .bytes = step_bytes});
  chain.inputs = {0};
  chain.outputs = {layers.size()};
  outline.head_flops = std::min(outline.head_flops, chain.layers.back().flops);
  return outline;
}

}  // namespace

struct decoder_model::parts {
  parts(model_folder read, model_file contents)
      : folder(std::move(read)),
        graph(std::move(contents.model), folder.head_size),
        weights(std::move(contents.weights)),
        outline(outline_of(graph, folder)) {}

  model_folder folder;
  decoder_graph graph;
  weight_reader weights;
  decoder_outline outline;
};

decoder_model::decoder_model(const std::filesystem::path& folder) {
  const auto read = read_model_folder(folder);
  const auto file = read.model_file.string();
  try {
    auto contents = open_model_file(file);
    try {
      parts_ = std::make_unique<parts>(read, std::move(contents));
    } catch (const input_error& error) {
      throw input_error("{} is no decoder that covey can generate with: {}", file, error.what());
    }
  } catch (const damaged_model& error) {
    throw error.about(file);
  }
}

decoder_model::~decoder_model() = default;

const model_folder& decoder_model::folder() const { return parts_->folder; }
const decoder_outline& decoder_model::outline() const { return parts_->outline; }

std::shared_ptr<const stage_package> decoder_model::package(layer_run run) const {
  return make_package(parts_->graph.stage_model(run), parts_->weights);
}

std::vector<std::byte> decoder_model::probe() const {
  const auto& layers = outline().chain.layers;
  const auto last = layers.size() - 1;
  const auto typical = std::max<std::uint64_t>(layers[last / 2].weight_bytes, 1);
  const auto count = std::clamp<std::size_t>(probe_weights / typical, 1,
                                             std::max<std::size_t>(layers.size() / 3, 1));
  decoder_probe probe{.first_layers = last > 0 ? count : 0,
                      .head_flops = outline().head_flops,
                      .last_memory = layers[last].memory,
                      .context = folder().context,
                      .appends_in_place = outline().appends_in_place};
  for (const auto& layer : layers) probe.flops.push_back(layer.flops);
  if (last > 0) probe.first_stage = parts_->graph.stage_model({0, count - 1}).SerializeAsString();
  probe.last_stage = parts_->graph.stage_model({last, last}).SerializeAsString();
  return encode_decoder_probe(probe);
}

}  // namespace covey
