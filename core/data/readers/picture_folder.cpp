#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "core/data/format.hpp"
#include "core/data/holdout.hpp"
#include "core/error.hpp"
#include "core/formats/folder.hpp"
#include "core/unicode.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;
using file_list = std::vector<std::string>;

constexpr std::size_t pictures_measured = 15;

/// Photographs are far larger than a network's input, which usually has this size.
constexpr std::size_t largest_default_side = 224;

bool is_folder(const fs::path& entry) {
  std::error_code ignored;
  return fs::is_directory(entry, ignored);
}

bool has_classes(const fs::path& folder) {
  return is_folder(folder) && std::ranges::any_of(entries_of(folder), [](const fs::path& entry) {
           return is_folder(entry) && !pictures_in(entry).empty();
         });
}

/// A folder named "train" that holds pictures and no classes is a class.
std::optional<fs::path> part_folder(const fs::path& place, part_name part) {
  for (const auto& word : words_for(part)) {
    for (const auto& entry : entries_of(place)) {
      if (lower_case(entry.filename().string()) == word && has_classes(entry)) return entry;
    }
  }
  return {};
}

std::optional<part_files> find_pictures(const fs::path& place, part_name part) {
  if (!is_folder(place)) return {};
  if (const auto folder = part_folder(place, part)) return part_files{{*folder}};
  if (part != part_name::unnamed || part_folder(place, part_name::train) ||
      part_folder(place, part_name::test)) {
    return {};
  }
  if (has_classes(place)) return part_files{{place}};
  return {};
}

/// Decoding every file would take as long as an epoch, so this decodes only a file whose first or
/// last bytes are unexpected.
void check_whole(const std::string& file) {
  const file_store store(file);
  std::array<char, 8> head{};
  std::array<char, 8> tail{};
  if (store.size() > head.size()) {
    store.read(0, std::as_writable_bytes(std::span(head)));
    store.read(store.size() - tail.size(), std::as_writable_bytes(std::span(tail)));
  }
  const std::string_view start(head.data(), head.size());
  const std::string_view end(tail.data(), tail.size());
  if (start.starts_with("\xff\xd8") && end.ends_with("\xff\xd9")) return;
  if (start.starts_with("\x89PNG") && end.starts_with("IEND")) return;
  read_picture(file);
}

sample_shape usual_shape(const file_list& files) {
  std::map<std::pair<std::size_t, std::size_t>, int> sizes;
  const auto count = std::min(files.size(), pictures_measured);
  for (std::size_t i = 0; i < count; ++i) {
    const auto measured = read_picture(files[i * files.size() / count]);
    ++sizes[{measured.height, measured.width}];
  }
  const auto [height, width] =
      std::ranges::max_element(sizes, {}, [](const auto& size) { return size.second; })->first;
  if (std::max(height, width) <= largest_default_side) return {3, height, width};
  return {3, largest_default_side, largest_default_side};
}

stored_data read_pictures(const part_files& part, const data_options& /*options*/) {
  const auto files = std::make_shared<file_list>();
  stored_data data{.origin = part.paths[0].string()};
  for (const auto& entry : entries_of(part.paths[0])) {
    if (!is_folder(entry)) {
      if (!is_named_as_picture(entry)) continue;
      throw input_error("{}: this picture has no class; move it into a class's folder",
                        entry.string());
    }
    for (auto& file : pictures_in(entry)) {
      check_whole(file);
      data.name_hashes.push_back(
          hash_of_name(composed(fs::path(file).lexically_relative(part.paths[0]).string())));
      files->push_back(std::move(file));
      data.labels.push_back(static_cast<std::int32_t>(data.class_names.size()));
    }
    if (!data.labels.empty() && std::cmp_equal(data.labels.back(), data.class_names.size())) {
      data.class_names.push_back(entry.filename().string());
    }
  }
  if (files->empty()) throw input_error("{}: there are no pictures in it", data.origin);
  data.size = files->size();
  data.shape = usual_shape(*files);
  data.decode = [files](std::size_t index) { return read_picture((*files)[index]); };
  return data;
}

}  // namespace

const data_format picture_folder_format{find_pictures, read_pictures};

}  // namespace covey
