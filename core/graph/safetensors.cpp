#include "core/graph/safetensors.hpp"

#include <cstdint>

#include "core/formats/safetensors_writer.hpp"
#include "core/graph/construction.hpp"
#include "core/graph/origin.hpp"

namespace covey {

std::string export_safetensors(const graph& model, std::span<const float> parameters,
                               std::span<const float> statistics) {
  require_sizes(model, parameters, statistics);
  std::vector<safetensors_entry> entries;
  const auto add = [&](const stored_tensor& tensor, element_type type, auto values) {
    tensor_shape shape(tensor.dimensions.begin(), tensor.dimensions.end());
    entries.push_back(
        {tensor.name, owning(type, std::move(shape), std::vector(values.begin(), values.end()))});
  };

  // No ONNX file holds these counters, but a state dictionary has them.
  const std::int64_t count = 0;
  for (const auto& operand : model.parameters)
    if (operand.name.ends_with(".running_mean"))
      add({module_of(operand.name) + ".num_batches_tracked"}, element_type::int64,
          std::span(&count, 1));

  for (const auto& operand : model.parameters) {
    const auto values = values_of(model, operand, parameters, statistics);
    if (!model.origin || !model.origin->in_module.contains(operand.name)) {
      add({operand.name, operand.dimensions}, element_type::float32, values);
      continue;
    }
    const auto& source = model.origin->in_module.at(operand.name);
    const auto pieces = source.split(values);
    for (std::size_t index = 0; index < pieces.size(); ++index)
      add(source.parts[index], element_type::float32, std::span(pieces[index]));
  }
  return write_safetensors(std::move(entries));
}

std::vector<std::string> safetensors_gaps(const graph& model) {
  return model.origin ? model.origin->module_gaps : std::vector<std::string>{};
}

}  // namespace covey
