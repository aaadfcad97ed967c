#include "core/data/idx.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <string_view>

#include "core/data/input_file.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

constexpr std::uint8_t unsigned_bytes = 0x08;

/// Empty for a code that the format does not have.
std::string_view type_name(std::uint8_t code) {
  switch (code) {
    case unsigned_bytes:
      return "unsigned bytes";
    case 0x09:
      return "signed bytes";
    case 0x0b:
      return "16-bit integers";
    case 0x0c:
      return "32-bit integers";
    case 0x0d:
      return "floats";
    case 0x0e:
      return "doubles";
    default:
      return {};
  }
}

/// A file whose header has been read: two zeros, a type, a rank, and big-endian 32-bit dimensions.
class idx_array {
public:
  explicit idx_array(const std::filesystem::path& path) : name_(path.string()), file_(path) {
    const auto magic = header_word();
    const auto type = type_name(magic[2]);
    if (magic[0] != 0 || magic[1] != 0 || type.empty()) {
      throw input_error("{}: not an IDX file: its magic number is {:02x}, not 00 00 08 and a rank",
                        name_, fmt::join(magic, " "));
    }
    if (magic[2] != unsigned_bytes) {
      throw input_error("{}: its type is {}, but only unsigned bytes can be read", name_, type);
    }
    dimensions_.resize(magic[3]);
    for (auto& dimension : dimensions_) {
      for (const auto byte : header_word()) dimension = dimension << 8 | byte;
    }
  }

  const std::string& name() const { return name_; }
  const std::vector<std::size_t>& dimensions() const { return dimensions_; }

  /// Refuses an array that is empty or cannot fit in the file, without reading it.
  std::uint64_t size() const {
    if (std::count(dimensions_.begin(), dimensions_.end(), 0) > 0) {
      throw input_error("{}: no samples: its header says {}", name_, fmt::join(dimensions_, " x "));
    }
    std::uint64_t product = 1;
    for (const auto dimension : dimensions_) {
      if (dimension > file_.size_limit() / product) throw truncated();
      product *= dimension;
    }
    return product;
  }

  std::vector<std::uint8_t> values() {
    auto bytes = file_.read(size());
    if (bytes.size() < size()) throw truncated();
    if (const auto extra = file_.skip_rest()) {
      throw input_error("{}: {} bytes follow the {} that its header promises", name_, extra,
                        fmt::join(dimensions_, " x "));
    }
    return bytes;
  }

private:
  std::vector<std::uint8_t> header_word() {
    auto word = file_.read(4);
    if (word.size() < 4) throw input_error("{}: truncated: it has no whole IDX header", name_);
    return word;
  }

  input_error truncated() const {
    return input_error("{}: truncated: its header promises {} bytes, more than the file holds",
                       name_, fmt::join(dimensions_, " x "));
  }

  std::string name_;
  input_file file_;
  std::vector<std::size_t> dimensions_;
};

sample_shape image_shape(const idx_array& images) {
  const auto& sizes = images.dimensions();
  if (sizes.size() == 3) return {1, sizes[1], sizes[2]};
  if (sizes.size() == 4) return {sizes[1], sizes[2], sizes[3]};
  throw input_error("{}: its rank is {}, but images are N x H x W or N x C x H x W", images.name(),
                    sizes.size());
}

}  // namespace

dataset read_idx(const idx_files& files) {
  idx_array images(files.images);
  const auto shape = image_shape(images);
  idx_array labels(files.labels);
  if (labels.dimensions().size() != 1) {
    throw input_error("{}: its rank is {}, but labels are a list, of rank 1", labels.name(),
                      labels.dimensions().size());
  }

  const auto pixels = images.size();
  if (const auto count = pixels / shape.size(); count != labels.size()) {
    throw input_error("{} has {} images, but {} has {} labels", images.name(), count, labels.name(),
                      labels.size());
  }
  const auto label_bytes = labels.values();
  return {shape, images.values(), {label_bytes.begin(), label_bytes.end()}};
}

}  // namespace covey
