#include "core/graph/safetensors.hpp"

#include <nlohmann/json.hpp>

#include <cstdint>

#include "core/graph/construction.hpp"
#include "core/graph/origin.hpp"

namespace covey {

std::string export_safetensors(const graph& model, std::span<const float> parameters,
                               std::span<const float> statistics) {
  require_sizes(model, parameters, statistics);
  nlohmann::json header{{"__metadata__", {{"format", "pt"}}}};
  std::string data;
  const auto add = [&](const stored_tensor& tensor, const char* type, auto values) {
    if (header.contains(tensor.name)) return;
    header[tensor.name] = {{"dtype", type},
                           {"shape", tensor.dimensions},
                           {"data_offsets", {data.size(), data.size() + values.size_bytes()}}};
    data.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  };

  // No ONNX file holds these counters, but a state dictionary has them. They come first so that
  // they are aligned.
  const std::int64_t count = 0;
  for (const auto& operand : model.parameters)
    if (operand.name.ends_with(".running_mean"))
      add({module_of(operand.name) + ".num_batches_tracked"}, "I64", std::span(&count, 1));

  for (const auto& operand : model.parameters) {
    const auto values = values_of(model, operand, parameters, statistics);
    if (!model.origin || !model.origin->in_module.contains(operand.name)) {
      add({operand.name, operand.dimensions}, "F32", values);
      continue;
    }
    const auto& source = model.origin->in_module.at(operand.name);
    const auto pieces = source.split(values);
    for (std::size_t index = 0; index < pieces.size(); ++index)
      add(source.parts[index], "F32", std::span(pieces[index]));
  }

  auto text = header.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const std::uint64_t length = text.size();
  data.insert(0, std::string(reinterpret_cast<const char*>(&length), sizeof length) + text);
  return data;
}

std::vector<std::string> safetensors_gaps(const graph& model) {
  return model.origin ? model.origin->module_gaps : std::vector<std::string>{};
}

}  // namespace covey
