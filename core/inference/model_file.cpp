#include "core/inference/model_file.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <system_error>

#include "core/error.hpp"
#include "core/formats/byte_store.hpp"
#include "core/formats/weights_path.hpp"
#include "core/inference/stored_tensors.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;

/// The values of a tensor that lists them as numbers, in the form of `raw_data`.
std::string listed_values(const onnx::TensorProto& tensor) {
  onnx::TensorProto scalar;
  scalar.set_data_type(tensor.data_type());
  const auto element = stored_bytes(scalar).value_or(0);
  std::string bytes;
  const auto add = [&](const auto& values) {
    for (const auto value : values) {
      bytes.append(reinterpret_cast<const char*>(&value),
                   std::min<std::size_t>(element, sizeof value));
    }
  };
  add(tensor.float_data());
  add(tensor.double_data());
  add(tensor.int32_data());
  add(tensor.int64_data());
  add(tensor.uint64_data());
  return bytes;
}

/// The files that hold a model's weights, under the names that its tensors use.
class weight_files {
public:
  explicit weight_files(const fs::path& model) : model_(model) {
    files_.try_emplace(own_file, model);
  }

  const file_store& model() const { return files_.at(own_file); }

  void read(const tensor_place& place, std::uint64_t offset, std::span<std::byte> out) const {
    files_.at(place.file).read(place.offset + offset, out);
  }

  /// Leaves a small tensor with its values, and a large one with their place.
  void adopt(onnx::TensorProto& tensor, const std::optional<tensor_place>& skipped) {
    const auto wanted = stored_bytes(tensor);
    auto place = place_of(tensor);
    if (place) {
      place->file = open_beside(place->file, tensor);
    } else if (skipped) {
      place = {own_file, skipped->offset, skipped->length};
    } else if (wanted > small_tensor_bytes) {
      place = spill(tensor.has_raw_data() ? tensor.raw_data() : listed_values(tensor));
    } else {
      return tensor.clear_external_data();
    }
    const auto& file = files_.at(place->file);
    const auto rest = file.size() - std::min(file.size(), place->offset);
    const auto length = place->length.value_or(wanted.value_or(rest));
    if (wanted && length != *wanted) {
      throw damaged_model(fmt::format(R"(tensor "{}" has {} bytes, but its shape needs {})",
                                      tensor.name(), length, *wanted));
    }
    if (length > rest) {
      throw input_error(
          R"({} is too short: it has {} bytes, and tensor "{}" needs {} from byte {})", file.name(),
          file.size(), tensor.name(), length, place->offset);
    }
    place->length = length;
    set_place(tensor, *place);
    if (length > small_tensor_bytes) return;
    tensor.clear_external_data();
    tensor.clear_data_location();
    tensor.mutable_raw_data()->resize(length);
    read(*place, 0, std::as_writable_bytes(std::span(*tensor.mutable_raw_data())));
  }

private:
  // Other files go by their absolute paths.
  static constexpr auto own_file = "model";
  static constexpr auto spill_file = "spill";

  std::string open_beside(const std::string& location, const onnx::TensorProto& tensor) {
    if (location.empty() || location.find('\0') != std::string::npos) {
      throw damaged_model(fmt::format(R"(tensor "{}" names no weights file)", tensor.name()));
    }
    const auto file = weights_path(model_, location);
    if (!file) {
      throw input_error(
          R"({}: the weights file "{}" is not a relative path that stays in the model's folder)",
          model_.string(), location);
    }
    if (std::error_code error; !fs::exists(*file, error)) {
      throw input_error(R"({}: its weights file "{}" is missing; put it beside the model)",
                        model_.string(), location);
    }
    files_.try_emplace(file->string(), *file);
    return file->string();
  }

  /// Values that the file holds in another form than ONNX Runtime wants go to a nameless file.
  tensor_place spill(const std::string& values) {
    auto& file = files_[spill_file];
    const auto offset = file.size();
    file.append(std::as_bytes(std::span(values)));
    return {spill_file, offset, values.size()};
  }

  fs::path model_;
  std::map<std::string, file_store> files_;
};

void turn_constants_into_initializers(onnx::GraphProto& graph) {
  google::protobuf::RepeatedPtrField<onnx::NodeProto> kept;
  for (auto& node : *graph.mutable_node()) {
    if (node.op_type() == "Constant" && node.domain().empty() && node.output_size() == 1 &&
        node.attribute_size() == 1 && node.attribute(0).has_t()) {
      auto& tensor = *graph.add_initializer() = node.attribute(0).t();
      tensor.set_name(node.output(0));
    } else {
      kept.Add(std::move(node));
    }
  }
  graph.mutable_node()->Swap(&kept);
}

}  // namespace

model_file open_model_file(const fs::path& file) {
  const auto files = std::make_shared<weight_files>(file);
  const auto bytes =
      edit_tensors(files->model().descriptor(), files->model().size(),
                   [&](auto& tensor, const auto& skipped) { files->adopt(tensor, skipped); });
  model_file result;
  if (!result.model.ParseFromString(bytes)) throw damaged_model("its contents make no sense");
  if (!result.model.has_graph()) throw damaged_model("it holds no graph");
  if (result.model.opset_import().empty()) throw damaged_model("it names no operator set");
  turn_constants_into_initializers(*result.model.mutable_graph());
  result.weights = [files](const auto& tensor, auto offset, auto out) {
    files->read(place_of(tensor).value_or(tensor_place{}), offset, out);
  };
  return result;
}

}  // namespace covey
