#include "core/graph/model_file.hpp"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <limits>
#include <optional>

#include "core/error.hpp"
#include "core/formats/weights_path.hpp"
#include "core/graph/import/passes.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;

/// Protobuf's limit, less some room for the framing of weights that are taken in.
constexpr std::uint64_t max_bytes = std::numeric_limits<int>::max() - (1 << 24);

/// Reads the files of one model, within one limit for all of them.
class folder_reader {
public:
  std::string read(const fs::path& file, std::uint64_t offset,
                   std::optional<std::uint64_t> length) {
    std::error_code failure;
    const auto size = fs::file_size(file, failure);
    if (failure) throw input_error("cannot read {}: {}", file.string(), failure.message());
    if (offset > size || length.value_or(0) > size - offset)
      throw input_error("{} is cut short", file.string());
    const auto count = length.value_or(size - offset);
    if (count > left_) throw input_error("it is larger than 2 GiB, the most that can be trained");
    left_ -= count;

    std::string bytes(count, '\0');
    std::ifstream in(file, std::ios::binary);
    in.seekg(static_cast<std::streamoff>(offset));
    if (!in.read(bytes.data(), std::ssize(bytes)))
      throw input_error("cannot read {}", file.string());
    return bytes;
  }

private:
  std::uint64_t left_ = max_bytes;
};

std::uint64_t number_in(const std::string& text) {
  std::uint64_t number = 0;
  const auto* end = text.data() + text.size();
  const auto [stop, failure] = std::from_chars(text.data(), end, number);
  if (failure != std::errc() || stop != end)
    throw input_error("\"{}\" is no offset or length", text);
  return number;
}

bool take_in(onnx::TensorProto& tensor, const fs::path& model, folder_reader& reader) {
  if (tensor.data_location() != onnx::TensorProto::EXTERNAL) return false;
  std::string location;
  std::uint64_t offset = 0;
  std::optional<std::uint64_t> length;
  for (const auto& entry : tensor.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = number_in(entry.value());
    if (entry.key() == "length") length = number_in(entry.value());
  }
  const auto file = weights_path(model, location);
  if (!file) throw input_error("its weights in \"{}\" lie outside the model's folder", location);
  tensor.set_raw_data(reader.read(*file, offset, length));
  tensor.clear_external_data();
  tensor.clear_data_location();
  return true;
}

std::string read_whole(const fs::path& file) {
  folder_reader reader;
  auto bytes = reader.read(file, 0, std::nullopt);
  onnx::ModelProto model;
  import::parse_model(bytes, model);
  bool changed = false;
  for (auto& tensor : *model.mutable_graph()->mutable_initializer())
    changed |= take_in(tensor, file, reader);
  for (auto& op : *model.mutable_graph()->mutable_node())
    for (auto& held : *op.mutable_attribute())
      if (held.has_t()) changed |= take_in(*held.mutable_t(), file, reader);
  if (changed) return model.SerializeAsString();
  return bytes;
}

}  // namespace

std::shared_ptr<const std::string> read_model_file(const std::filesystem::path& file) {
  return import::about_model(file.string(),
                             [&] { return std::make_shared<const std::string>(read_whole(file)); });
}

model_summary summarise_model(const std::string& name, const std::string& bytes) {
  return import::about_model(name, [&] {
    const auto file = import::read_document(bytes);
    import::require_rules(file);
    return import::summarise(file);
  });
}

}  // namespace covey
