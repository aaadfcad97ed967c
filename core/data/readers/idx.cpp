#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <system_error>
#include <utility>

#include "core/data/format.hpp"
#include "core/data/input_file.hpp"
#include "core/error.hpp"
#include "core/formats/folder.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;
using word_list = std::vector<std::string>;

/// What a file's name says about it. A name is some words, then "images" or "labels", then at most
/// "idx3", "ubyte", "gz" and the like, in any case and with any of "-_. " between. Files with the
/// same first words belong together. Files with other names are ignored.
struct named_file {
  fs::path path;
  bool is_images = false;
  bool gzipped = false;
  part_name part = part_name::unnamed;
  word_list data_set;  ///< The words that name neither the part nor the format.
  std::string part_word;

  bool belongs_with(const named_file& other) const {
    return part_word == other.part_word && data_set == other.data_set;
  }
};

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::ranges::count(choices, word) > 0;
}

word_list lower_case_words(std::string_view name) {
  word_list words(1);
  for (const char c : lower_case(name)) {
    if (std::string_view("-_. ").find(c) != std::string_view::npos) {
      words.emplace_back();
    } else {
      words.back() += c;
    }
  }
  std::erase(words, "");
  return words;
}

part_name part_named_by(std::string_view word) {
  if (is_one_of(word, {"train", "training"})) return part_name::train;
  return is_one_of(word, {"t10k", "test", "testing"}) ? part_name::test : part_name::unnamed;
}

std::optional<named_file> parse_name(const fs::path& path) {
  auto words = lower_case_words(path.filename().string());
  named_file file{.path = path, .gzipped = !words.empty() && words.back() == "gz"};
  while (!words.empty() &&
         is_one_of(words.back(), {"gz", "ubyte", "bin", "idx", "idx1", "idx3", "idx4"})) {
    words.pop_back();
  }
  const auto part = std::find_if(words.rbegin(), words.rend(), [](const auto& word) {
    return part_named_by(word) != part_name::unnamed;
  });
  if (part != words.rend()) {
    file.part = part_named_by(*part);
    file.part_word = *part;
    words.erase(std::prev(part.base()));
  }
  if (words.empty() || !is_one_of(words.back(), {"images", "image", "labels", "label"})) return {};
  file.is_images = words.back().starts_with("image");
  words.pop_back();
  file.data_set = std::move(words);
  return file;
}

std::vector<named_file> list_files(const fs::path& folder) {
  std::vector<named_file> files;
  for (const auto& entry : entries_of(folder.empty() ? "." : folder)) {
    if (std::error_code dangling; fs::is_directory(entry, dangling)) continue;
    if (auto file = parse_name(folder / entry.filename())) files.push_back(std::move(*file));
  }
  return files;
}

/// Prefers an unpacked file to its ".gz". Any other choice between several is an `input_error`.
template <class Predicate>
std::optional<named_file> only_match(const std::vector<named_file>& files, std::string_view advice,
                                     Predicate matches) {
  std::optional<named_file> found;
  word_list names;
  for (const auto& file : files) {
    const auto is_plain_copy = [&](const named_file& other) {
      return !other.gzipped && other.is_images == file.is_images && other.belongs_with(file);
    };
    if (!matches(file) || (file.gzipped && std::ranges::any_of(files, is_plain_copy))) {
      continue;
    }
    found = file;
    names.push_back(file.path.filename().string());
  }
  if (names.size() > 1) {
    throw input_error("{}: ambiguous: cannot choose between {}; {}",
                      fs::absolute(found->path).parent_path().string(), fmt::join(names, " and "),
                      advice);
  }
  return found;
}

part_files with_labels(const std::vector<named_file>& files, const named_file& images) {
  const auto labels = only_match(files, "keep only one of them there", [&](const auto& file) {
    return !file.is_images && file.belongs_with(images);
  });
  if (!labels) {
    throw input_error(
        R"({}: its labels file is missing; it should lie beside it, with "labels" for "images" in )"
        "its name",
        images.path.string());
  }
  return {{images.path, labels->path}};
}

std::optional<part_files> find_idx(const fs::path& place, part_name part) {
  if (!fs::is_directory(place)) {
    const auto file = parse_name(place);
    if (part != part_name::unnamed || !file || !file->is_images) return {};
    return with_labels(list_files(place.parent_path()), *file);
  }
  const auto files = list_files(place);
  const auto images =
      only_match(files, "name the images file instead of the folder",
                 [&](const auto& file) { return file.is_images && file.part == part; });
  if (images) return with_labels(files, *images);
  for (const auto& file : files) {
    if (file.part == part && part != part_name::unnamed) {
      throw input_error("{}: the images file for these labels is missing", file.path.string());
    }
  }
  return {};
}

/// Refuses names such as "emnist-digits-train" with "emnist-letters-test".
void check_pair(const part_files& train, const part_files& test) {
  const auto a = parse_name(train.paths[0]).value().data_set;
  const auto b = parse_name(test.paths[0]).value().data_set;
  if (a.empty() || b.empty() || a == b) return;
  throw input_error("{} and {} are named as different data sets; give each its own folder",
                    train.paths[0].string(), test.paths[0].string());
}

constexpr std::uint8_t unsigned_bytes = 0x08;
constexpr std::size_t most_unpacked_in_memory = 64 << 20;

/// A file whose header has been read: two zeros, a type, a rank, and big-endian 32-bit dimensions.
class idx_array {
public:
  explicit idx_array(const fs::path& path) : name_(path.string()), file_(path) {
    const auto magic = header_word();
    static const std::map<std::uint8_t, std::string_view> types{
        {unsigned_bytes, "unsigned bytes"}, {0x09, "signed bytes"}, {0x0b, "16-bit integers"},
        {0x0c, "32-bit integers"},          {0x0d, "floats"},       {0x0e, "doubles"}};
    if (magic[0] != 0 || magic[1] != 0 || !types.contains(magic[2])) {
      throw input_error("{}: not an IDX file: its magic number is {:02x}, not 00 00 08 and a rank",
                        name_, fmt::join(magic, " "));
    }
    if (magic[2] != unsigned_bytes) {
      throw input_error("{}: its type is {}, but only unsigned bytes can be read", name_,
                        types.at(magic[2]));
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
    if (std::ranges::count(dimensions_, 0) > 0) {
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

}  // namespace

const data_format idx_format{find_idx, read_idx, check_pair};

}  // namespace covey
