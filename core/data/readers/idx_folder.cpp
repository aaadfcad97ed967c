#include "core/data/readers/idx_folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "core/error.hpp"
#include "core/formats/folder.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;
using word_list = std::vector<std::string>;

/// What a file's name says about it.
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
  return std::find(choices.begin(), choices.end(), word) != choices.end();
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

template <class Predicate>
std::optional<named_file> only_match(const std::vector<named_file>& files, std::string_view advice,
                                     Predicate matches) {
  std::optional<named_file> found;
  word_list names;
  for (const auto& file : files) {
    const auto is_plain_copy = [&](const named_file& other) {
      return !other.gzipped && other.is_images == file.is_images && other.belongs_with(file);
    };
    if (!matches(file) ||
        (file.gzipped && std::any_of(files.begin(), files.end(), is_plain_copy))) {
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

idx_files with_labels(const std::vector<named_file>& files, const named_file& images) {
  const auto labels = only_match(files, "keep only one of them there", [&](const auto& file) {
    return !file.is_images && file.belongs_with(images);
  });
  if (!labels) {
    throw input_error(
        R"({}: its labels file is missing; it should lie beside it, with "labels" for "images" in )"
        "its name",
        images.path.string());
  }
  return {images.path, labels->path};
}

}  // namespace

std::optional<idx_files> find_idx_part(const fs::path& folder, part_name part) {
  const auto files = list_files(folder);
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

std::optional<idx_files> pair_with_labels(const fs::path& images) {
  const auto file = parse_name(images);
  if (!file || !file->is_images) return {};
  return with_labels(list_files(images.parent_path()), *file);
}

bool of_one_data_set(const idx_files& train, const idx_files& test) {
  const auto a = parse_name(train.images).value().data_set;
  const auto b = parse_name(test.images).value().data_set;
  return a.empty() || b.empty() || a == b;
}

}  // namespace covey
