#include "core/onnx/package.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <system_error>

#include "core/error.hpp"
#include "core/maths/sha256.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;

struct package_header {
  std::array<char, 8> magic{'c', 'o', 'v', 'e', 'y', '-', 's', 't'};
  std::uint32_t version = 1;
  std::uint32_t model_bytes = 0;
};

std::uint64_t aligned(std::uint64_t offset) { return (offset + 63) / 64 * 64; }

void for_each_chunk(const stage_package& package,
                    const std::function<void(std::span<const std::byte>)>& take) {
  std::vector<std::byte> buffer(std::min<std::uint64_t>(package.size(), 1 << 18));
  for (std::uint64_t offset = 0; offset < package.size(); offset += buffer.size()) {
    buffer.resize(std::min<std::uint64_t>(buffer.size(), package.size() - offset));
    package.read(offset, buffer);
    take(buffer);
  }
}

class streamed_package final : public stage_package {
public:
  streamed_package(const onnx::ModelProto& model, weight_reader weights)
      : read_weight_(std::move(weights)) {
    const auto bytes = edit_tensors(model.SerializeAsString(), [&](auto& tensor, const auto&) {
      const auto place = place_of(tensor);
      if (!place) return;
      const auto start = aligned(weight_bytes_);
      weight_bytes_ = start + place->length.value_or(0);
      weights_.push_back({tensor, start, weight_bytes_});
      set_place(tensor, {"weights", start, place->length});
    });
    const package_header header{.model_bytes = static_cast<std::uint32_t>(bytes.size())};
    head_.assign(reinterpret_cast<const char*>(&header), sizeof header);
    head_ += bytes;
    head_.resize(aligned(head_.size()));
  }

  std::uint64_t size() const override { return head_.size() + weight_bytes_; }

  std::string sha256() const override {
    const std::scoped_lock lock(hashing_);
    if (!sha256_.empty()) return sha256_;
    sha256_stream hash;
    for_each_chunk(*this, [&](auto bytes) { hash.add(bytes); });
    return sha256_ = hash.hex();
  }

  void read(std::uint64_t offset, std::span<std::byte> out) const override {
    if (offset > size() || out.size() > size() - offset)
      throw std::out_of_range(fmt::format("cannot read {} bytes from byte {} of a package of {}",
                                          out.size(), offset, size()));
    const auto take = [&](std::uint64_t most) {
      const auto part = out.first(std::min<std::uint64_t>(most, out.size()));
      out = out.subspan(part.size());
      offset += part.size();
      return part;
    };
    if (offset < head_.size()) {
      const auto rest = std::as_bytes(std::span(head_)).subspan(offset);
      const auto part = take(rest.size());
      std::copy_n(rest.begin(), part.size(), part.begin());
    }
    while (!out.empty()) {
      const auto at = offset - head_.size();
      const auto& weight = *std::ranges::upper_bound(weights_, at, {}, &stored_weight::end);
      if (at < weight.start) {
        std::ranges::fill(take(weight.start - at), std::byte{});
      } else {
        read_weight_(weight.source, at - weight.start, take(weight.end - at));
      }
    }
  }

private:
  struct stored_weight {
    onnx::TensorProto source;
    std::uint64_t start;
    std::uint64_t end;
  };

  weight_reader read_weight_;
  std::string head_;
  std::vector<stored_weight> weights_;
  std::uint64_t weight_bytes_ = 0;
  mutable std::mutex hashing_;
  mutable std::string sha256_;
};

/// `first(count)` gives that many bytes from the start of a package of `size` bytes.
std::string checked_model(const fs::path& file, std::uint64_t size,
                          const std::function<std::string(std::uint64_t)>& first) try {
  const package_header ours;
  package_header header;
  const auto start = first(std::min<std::uint64_t>(size, sizeof header));
  if (start.size() < sizeof header || !is_package(start))
    throw damaged_model("it does not start like one");
  start.copy(reinterpret_cast<char*>(&header), sizeof header);
  if (header.version != ours.version) {
    throw protocol_error("{} is a stage of format {}, but this covey reads format {}",
                         file.string(), header.version, ours.version);
  }
  const auto weights = aligned(sizeof header + header.model_bytes);
  if (weights > size) throw damaged_model("it is cut short at byte {}", size);
  const auto model = first(sizeof header + header.model_bytes).substr(sizeof header);
  return edit_tensors(model, [&](auto& tensor, const auto& skipped) {
    const auto fault = [&](const char* cause) {
      return damaged_model(R"(tensor "{}" {})", tensor.name(), cause);
    };
    if (skipped) throw fault("is large, but lies outside the weights");
    const auto place = place_of(tensor);
    if (!place) return tensor.clear_external_data();
    const auto length = place->length.value_or(0);
    if (length == 0 || length != stored_bytes(tensor).value_or(length))
      throw fault("has a size that does not match its shape");
    if (place->offset > size - weights || length > size - weights - place->offset)
      throw fault("is cut short");
    set_place(tensor, {file.filename().string(), weights + place->offset, length});
  });
} catch (const damaged_model& error) {
  throw protocol_error("{} is not a valid package: {}", file.string(), error.what());
}

/// ONNX Runtime looks only inside the graph for an attribute's tensor, a sparse one, and a list of
/// sizes or axes.
class tensor_inliner {
public:
  explicit tensor_inliner(const fs::path& file) : file_(file, std::ios::binary) {}

  void visit(onnx::GraphProto& graph) {
    for (auto& tensor : *graph.mutable_initializer()) {
      if (may_be_sizes(tensor)) copy_in(tensor);
    }
    for (auto& sparse : *graph.mutable_sparse_initializer()) copy_in(sparse);
    for (auto& node : *graph.mutable_node()) visit(node);
  }

  void visit(onnx::NodeProto& node) {
    for (auto& attribute : *node.mutable_attribute()) {
      if (attribute.has_t() && (node.op_type() != "Constant" || may_be_sizes(attribute.t())))
        copy_in(*attribute.mutable_t());
      if (attribute.has_sparse_tensor()) copy_in(*attribute.mutable_sparse_tensor());
      if (attribute.has_g()) visit(*attribute.mutable_g());
      for (auto& tensor : *attribute.mutable_tensors()) copy_in(tensor);
    }
  }

private:
  static bool may_be_sizes(const onnx::TensorProto& tensor) {
    const auto type = tensor.data_type();
    return (type == onnx::TensorProto::INT64 || type == onnx::TensorProto::INT32) &&
           tensor.dims_size() == 1 && tensor.dims(0) <= 1 << 16;
  }

  void copy_in(onnx::SparseTensorProto& sparse) {
    copy_in(*sparse.mutable_values());
    copy_in(*sparse.mutable_indices());
  }

  void copy_in(onnx::TensorProto& tensor) {
    const auto place = place_of(tensor);
    if (!place) return;
    auto& bytes = *tensor.mutable_raw_data();
    bytes.resize(place->length.value_or(0));
    file_.seekg(static_cast<std::streamoff>(place->offset)).read(bytes.data(), std::ssize(bytes));
    if (!file_) throw std::system_error(errno, std::generic_category(), "cannot read a stage");
    tensor.clear_external_data();
    tensor.clear_data_location();
  }

  std::ifstream file_;
};

}  // namespace

std::shared_ptr<const stage_package> make_package(const onnx::ModelProto& model,
                                                  weight_reader weights) {
  return std::make_shared<streamed_package>(model, std::move(weights));
}

std::string model_in_package(const fs::path& file) {
  const auto checked = checked_model(file, fs::file_size(file), [&](std::uint64_t count) {
    std::string bytes(count, '\0');
    std::ifstream(file, std::ios::binary).read(bytes.data(), std::ssize(bytes));
    return bytes;
  });
  onnx::ModelProto model;
  if (!model.ParseFromString(checked))
    throw protocol_error("{} is not a valid package: it cannot be parsed", file.string());
  tensor_inliner inliner(file);
  inliner.visit(*model.mutable_graph());
  for (auto& function : *model.mutable_functions()) {
    for (auto& node : *function.mutable_node()) inliner.visit(node);
  }
  return model.SerializeAsString();
}

bool is_package(std::string_view bytes) {
  const package_header ours;
  return bytes.starts_with({ours.magic.data(), ours.magic.size()});
}

std::string model_in_package_bytes(std::string_view bytes) {
  return checked_model(package_in_memory, bytes.size(),
                       [&](std::uint64_t count) { return std::string(bytes.substr(0, count)); });
}

package_folder::package_folder() {
  auto name = (fs::temp_directory_path() / "covey-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr)
    throw std::system_error(errno, std::generic_category(), "cannot make the folder " + name);
  path_ = name;
}

package_folder::~package_folder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path package_folder::write(const stage_package& package) const {
  auto file = path_ / "piece";
  fs::remove(file);
  std::ofstream out(file, std::ios::binary);
  for_each_chunk(package, [&](auto bytes) {
    out.write(reinterpret_cast<const char*>(bytes.data()),
              static_cast<std::streamsize>(bytes.size()));
  });
  if (!out.flush()) {
    throw std::system_error(errno, std::generic_category(),
                            "cannot write " + file.string() + " (TMPDIR chooses the folder)");
  }
  return file;
}

}  // namespace covey
