#include "core/onnx/model_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>
#include <system_error>

#include "core/error.hpp"
#include "core/formats/byte_store.hpp"
#include "core/onnx/model_bytes.hpp"
#include "core/onnx/package.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;

bool lies_in(const fs::path& folder, const fs::path& file) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

/// The file that a model names for its weights, which need not exist. Unset if the name is absolute
/// or leads out of the model's folder, even through a link.
std::optional<fs::path> weights_path(const fs::path& model, const std::string& location) {
  const auto folder = fs::canonical(fs::absolute(model).parent_path());
  std::error_code error;
  auto file = fs::weakly_canonical(folder / location, error);
  if (error || fs::path(location).is_absolute()) return std::nullopt;
  // A download cache links both the model and its weights into one other folder.
  const bool beside_real_model = lies_in(folder, (folder / location).lexically_normal()) &&
                                 file.parent_path() == fs::canonical(model).parent_path();
  if (!lies_in(folder, file) && !beside_real_model) return std::nullopt;
  return file;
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
  void resolve(onnx::TensorProto& tensor, const std::optional<tensor_place>& skipped) {
    auto place = place_of(tensor);
    if (place) {
      place->file = open_beside(place->file, tensor);
    } else if (skipped) {
      place = {own_file, skipped->offset, skipped->length};
    } else if (stored_bytes(tensor) > small_tensor_bytes) {
      place = spill(raw_values(tensor));
    } else {
      return tensor.clear_external_data();
    }
    place->length = checked_length(tensor, *place);
    set_place(tensor, *place);
    if (place->length <= small_tensor_bytes) copy_in(tensor, *place);
  }

  /// Copies the values of an external tensor into it. Returns false for any other tensor.
  bool load_external(onnx::TensorProto& tensor) {
    auto place = place_of(tensor);
    if (!place) return false;
    place->file = open_beside(place->file, tensor);
    copy_in(tensor, *place);
    return true;
  }

private:
  // The keys of other files are their absolute paths.
  static constexpr auto own_file = "model";
  static constexpr auto spill_file = "spill";

  std::uint64_t checked_length(const onnx::TensorProto& tensor, const tensor_place& place) const {
    const auto wanted = stored_bytes(tensor);
    const auto& file = files_.at(place.file);
    const auto rest = file.size() - std::min(file.size(), place.offset);
    const auto length = place.length.value_or(wanted.value_or(rest));
    if (wanted && length != *wanted) {
      throw damaged_model(R"(tensor "{}" has {} bytes, but its shape needs {} for [{}])",
                          tensor.name(), length, *wanted, fmt::join(tensor.dims(), ", "));
    }
    if (length > rest) {
      throw input_error(
          R"({} is too short: it has {} bytes, and tensor "{}" needs {} from byte {})", file.name(),
          file.size(), tensor.name(), length, place.offset);
    }
    return length;
  }

  void copy_in(onnx::TensorProto& tensor, const tensor_place& place) const {
    tensor.mutable_raw_data()->resize(checked_length(tensor, place));
    read(place, 0, std::as_writable_bytes(std::span(*tensor.mutable_raw_data())));
    tensor.clear_external_data();
    tensor.clear_data_location();
  }

  std::string open_beside(const std::string& location, const onnx::TensorProto& tensor) {
    if (location.empty() || location.find('\0') != std::string::npos)
      throw damaged_model(R"(tensor "{}" names no weights file)", tensor.name());
    const auto file = weights_path(model_, location);
    if (!file) {
      throw input_error(
          R"({}: the weights file "{}" lies outside the model's folder; it needs a relative path )"
          "that stays in the model's folder",
          model_.string(), location);
    }
    if (std::error_code error; !fs::exists(*file, error)) {
      throw input_error(R"({}: cannot read its weights: "{}" is missing; put it beside the model)",
                        model_.string(), location);
    }
    files_.try_emplace(file->string(), *file);
    return file->string();
  }

  /// Values that the file holds in another form than ONNX Runtime wants go to a temporary file.
  tensor_place spill(const std::string& values) {
    auto& file = files_[spill_file];
    const auto offset = file.size();
    file.append(std::as_bytes(std::span(values)));
    return {spill_file, offset, values.size()};
  }

  fs::path model_;
  std::map<std::string, file_store> files_;
};

/// The file's bytes, with the external weights of its main graph copied in. Unset if that is more
/// than `limit` bytes. Checkpoints hold a hash of the result, so it must never change.
std::optional<std::string> with_weights_inside(const fs::path& file, std::uint64_t limit) {
  weight_files files(file);
  std::string bytes(files.model().size(), '\0');
  files.model().read(0, std::as_writable_bytes(std::span(bytes)));
  auto model = parse_model(bytes);
  bool changed = false;
  for (auto& tensor : *model.mutable_graph()->mutable_initializer())
    changed |= files.load_external(tensor);
  for (auto& node : *model.mutable_graph()->mutable_node())
    for (auto& attribute : *node.mutable_attribute())
      if (attribute.has_t()) changed |= files.load_external(*attribute.mutable_t());
  if ((changed ? model.ByteSizeLong() : bytes.size()) > limit) return std::nullopt;
  return changed ? model.SerializeAsString() : std::move(bytes);
}

}  // namespace

model_file open_model_file(const fs::path& file) {
  const auto files = std::make_shared<weight_files>(file);
  const auto bytes =
      edit_tensors(files->model().descriptor(), files->model().size(),
                   [&](auto& tensor, const auto& skipped) { files->resolve(tensor, skipped); });
  return {parse_model(bytes), [files](const auto& tensor, auto offset, auto out) {
            files->read(place_of(tensor).value_or(tensor_place{}), offset, out);
          }};
}

std::shared_ptr<const std::string> read_model_file(const std::filesystem::path& file,
                                                   std::uint64_t limit) try {
  const auto opened = open_model_file(file);
  const auto package = make_package(opened.model, opened.weights);
  if (package->size() <= limit) {
    if (auto bytes = with_weights_inside(file, limit))
      return std::make_shared<const std::string>(std::move(*bytes));
  }
  // A package has no doc strings, so it may need padding to be longer than the limit.
  std::string bytes(std::max(package->size(), limit + 1), '\0');
  package->read(0, std::as_writable_bytes(std::span(bytes)).first(package->size()));
  return std::make_shared<const std::string>(std::move(bytes));
} catch (const damaged_model& error) {
  throw error.about(file.string());
}

onnx::ModelProto parse_model(const std::string& bytes) {
  onnx::ModelProto model;
  if (!model.ParseFromString(bytes)) throw damaged_model("it is cut short, or cannot be parsed");
  if (!model.has_graph()) throw damaged_model("it holds no graph");
  if (model.opset_import().empty()) throw damaged_model("it names no operator set");
  if (model.graph().output().empty()) throw damaged_model("it has no outputs");
  return model;
}

}  // namespace covey
