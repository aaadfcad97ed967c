#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <string_view>

#include "core/data/input_file.hpp"
#include "core/data/readers/idx_folder.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

constexpr std::uint8_t unsigned_bytes = 0x08;
constexpr std::size_t most_unpacked_in_memory = 64 << 20;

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

  /// The store that holds the values, and their offset in it.
  std::pair<shared_store, std::uint64_t> values() {
    if (!file_.is_gzipped()) {
      const auto header = 4 * (1 + dimensions_.size());
      const auto store = std::make_shared<file_store>(name_);
      if (store->size() < header + size()) throw truncated();
      refuse_extra(store->size() - header - size());
      return {store, header};
    }
    byte_spool unpacked(size() <= most_unpacked_in_memory ? size() : 0);
    for (auto left = size(); left > 0;) {
      const auto bytes = file_.read(std::min<std::uint64_t>(left, 1 << 18));
      if (bytes.empty()) throw truncated();
      unpacked.append(std::as_bytes(std::span(bytes)));
      left -= bytes.size();
    }
    refuse_extra(file_.skip_rest());
    return {unpacked.finish(), 0};
  }

private:
  void refuse_extra(std::uint64_t extra) const {
    if (extra == 0) return;
    throw input_error("{}: {} bytes follow the {} that its header promises", name_, extra,
                      fmt::join(dimensions_, " x "));
  }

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

std::optional<part_files> find_idx(const std::filesystem::path& place, part_name part) {
  const bool is_folder = std::filesystem::is_directory(place);
  if (!is_folder && part != part_name::unnamed) return {};
  const auto files = is_folder ? find_idx_part(place, part) : pair_with_labels(place);
  if (!files) return {};
  return part_files{{files->images, files->labels}};
}

stored_data read_idx(const part_files& files, const data_options& /*options*/) {
  idx_array images(files.paths[0]);
  const auto shape = image_shape(images);
  idx_array labels(files.paths[1]);
  if (labels.dimensions().size() != 1) {
    throw input_error("{}: its rank is {}, but labels are a list, of rank 1", labels.name(),
                      labels.dimensions().size());
  }

  const auto pixels = images.size();
  if (const auto count = pixels / shape.size(); count != labels.size()) {
    throw input_error("{} has {} images, but {} has {} labels", images.name(), count, labels.name(),
                      labels.size());
  }
  const auto [label_store, first_label] = labels.values();
  std::vector<std::uint8_t> label_bytes(labels.size());
  label_store->read(first_label, std::as_writable_bytes(std::span(label_bytes)));
  const auto [pixel_store, first_pixel] = images.values();
  return {.origin = images.name(),
          .size = label_bytes.size(),
          .shape = shape,
          .read = pixel_reader(pixel_store, first_pixel, shape.size()),
          .of_pixels = true,
          .labels = {label_bytes.begin(), label_bytes.end()}};
}

void check_pair(const part_files& train, const part_files& test) {
  if (of_one_data_set({train.paths[0]}, {test.paths[0]})) return;
  throw input_error("{} and {} are named as different data sets; give each its own folder",
                    train.paths[0].string(), test.paths[0].string());
}

}  // namespace

const data_format idx_format{find_idx, read_idx, check_pair};

}  // namespace covey
