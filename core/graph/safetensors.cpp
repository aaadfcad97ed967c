#include "core/graph/safetensors.hpp"

#include <nlohmann/json.hpp>

#include <cstdint>

#include "core/graph/construction.hpp"
#include "core/graph/origin.hpp"

namespace covey {
namespace {

class tensor_file {
public:
  template <class T>
  void add(const stored_tensor& tensor, const char* type, std::span<const T> values) {
    if (header_.contains(tensor.name)) return;
    header_[tensor.name] = {{"dtype", type},
                            {"shape", tensor.dimensions},
                            {"data_offsets", {data_.size(), data_.size() + values.size_bytes()}}};
    data_.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  }

  std::string bytes() && {
    auto text = header_.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    text.resize((text.size() + 7) / 8 * 8, ' ');
    const std::uint64_t length = text.size();
    data_.insert(0, std::string(reinterpret_cast<const char*>(&length), sizeof length) + text);
    return std::move(data_);
  }

private:
  nlohmann::json header_{{"__metadata__", {{"format", "pt"}}}};
  std::string data_;
};

}  // namespace

std::string export_safetensors(const graph& model, std::span<const float> parameters,
                               std::span<const float> statistics) {
  require_sizes(model, parameters, statistics);
  tensor_file file;
  // No ONNX file holds these counters, but a state dictionary has them. They come first so that
  // they are aligned.
  const std::int64_t count = 0;
  for (const auto& operand : model.parameters)
    if (operand.name.ends_with(".running_mean"))
      file.add({module_of(operand.name) + ".num_batches_tracked"}, "I64", std::span(&count, 1));

  for (const auto& operand : model.parameters) {
    const auto values = values_of(model, operand, parameters, statistics);
    if (!model.origin || !model.origin->in_module.contains(operand.name)) {
      file.add({operand.name, operand.dimensions}, "F32", values);
      continue;
    }
    const auto& source = model.origin->in_module.at(operand.name);
    const auto pieces = source.split(values);
    for (std::size_t index = 0; index < pieces.size(); ++index)
      file.add(source.parts[index], "F32", std::span(pieces[index]));
  }
  return std::move(file).bytes();
}

std::vector<std::string> safetensors_gaps(const graph& model) {
  return model.origin ? model.origin->module_gaps : std::vector<std::string>{};
}

}  // namespace covey
