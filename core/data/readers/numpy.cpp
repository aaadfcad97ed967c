#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/data/classes.hpp"
#include "core/data/format.hpp"
#include "core/data/readers/array_samples.hpp"
#include "core/data/readers/labels.hpp"
#include "core/error.hpp"
#include "core/formats/folder.hpp"
#include "core/formats/stored_array.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;
using name_list = std::vector<std::string>;

constexpr std::uint64_t values_at_once = 1 << 16;
constexpr std::uint64_t largest_sample = 1 << 28;

/// Matches names such as x_train, X_train, train_x and train-images.
std::optional<std::string> find_array(const name_list& names, const name_list& roles,
                                      const std::string& part) {
  for (const auto& role : roles) {
    for (const auto& name : names) {
      auto plain = lower_case(fs::path(name).stem().string());
      std::erase_if(plain, [](char letter) { return letter == '_' || letter == '-'; });
      if (plain == role + part || plain == part + role) return name;
    }
  }
  return {};
}

/// The samples' array and the labels'.
std::optional<name_list> find_pair(const fs::path& place, const name_list& names, part_name part) {
  for (const auto& word : words_for(part)) {
    const auto x = find_array(names, {"x", "images", "features", "inputs", "data", "arr0"}, word);
    const auto y = find_array(names, {"y", "labels", "label", "targets", "target", "arr1"}, word);
    if (x && y) return name_list{*x, *y};
    if (x && part != part_name::test) {
      throw input_error("{}: there are no labels for {}; name them {}", place.string(), *x,
                        word.empty() ? "y" : "y_" + word);
    }
    if (y) throw input_error("{}: there are no samples for the labels {}", place.string(), *y);
  }
  return {};
}

std::optional<part_files> find_in_archive(const fs::path& file, part_name part) {
  const auto members = npz_members(file);
  if (auto pair = find_pair(file, members, part)) return part_files{{file}, std::move(*pair)};
  for (const auto other : {part_name::train, part_name::unnamed, part_name::test}) {
    if (find_pair(file, members, other)) return {};
  }
  throw input_error(
      "{}: its arrays are {}; name them x and y, or x_train, y_train, x_test and y_test",
      file.string(), fmt::join(members, ", "));
}

std::optional<part_files> find_loose(const fs::path& place, part_name part) {
  const bool is_folder = fs::is_directory(place);
  const auto folder = is_folder ? place : fs::absolute(place).parent_path();
  name_list names;
  for (const auto& file : entries_of(folder)) {
    if (extension_of(file) == ".npy") names.push_back(file.filename().string());
  }
  if (is_folder) {
    const auto pair = find_pair(place, names, part);
    if (!pair) return {};
    return part_files{{folder / pair->front(), folder / pair->back()}};
  }
  if (part != part_name::unnamed) return {};
  for (const auto any : {part_name::train, part_name::unnamed, part_name::test}) {
    const auto pair = find_pair(place, names, any);
    if (pair && pair->front() == place.filename())
      return part_files{{place, folder / pair->back()}};
  }
  throw input_error(
      "{}: name the samples x.npy or x_train.npy, with y.npy or y_train.npy beside them",
      place.string());
}

std::optional<part_files> find_numpy(const fs::path& place, part_name part) {
  if (!fs::is_directory(place)) {
    if (extension_of(place) == ".npz") return find_in_archive(place, part);
    return extension_of(place) == ".npy" ? find_loose(place, part) : std::nullopt;
  }
  if (auto files = find_loose(place, part)) return files;
  if (part == part_name::unnamed &&
      (find_loose(place, part_name::train) || find_loose(place, part_name::test)))
    return {};
  // An archive that is named after a part holds it under that name or under none.
  if (const auto named = find_file(place, part, {".npz"}); named && part != part_name::unnamed) {
    const auto files = find_in_archive(named->paths[0], part);
    return files ? files : find_in_archive(named->paths[0], part_name::unnamed);
  }
  auto archives = entries_of(place);
  std::erase_if(archives, [](const fs::path& file) { return extension_of(file) != ".npz"; });
  return archives.size() == 1 ? find_in_archive(archives[0], part) : std::nullopt;
}

std::uint64_t row_size(const stored_array& array) {
  return element_count(std::span(array.shape).subspan(1));
}

/// Passes every row to `use`, several at a time. That also verifies an archive's checksum.
void scan(const stored_array& array, const std::function<void(std::span<const float>)>& use) {
  const auto width = row_size(array);
  const auto total = element_count(array.shape);
  const auto step = std::max<std::uint64_t>(values_at_once / width, 1) * width;
  std::vector<float> values;
  for (std::uint64_t first = 0; first < total; first += step) {
    values.resize(std::min(step, total - first));
    read_floats(array, first, values);
    const auto bad =
        std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
    if (bad != values.end()) {
      throw input_error("{}: row {} holds {}; remove or fill it", array.origin,
                        (first + (bad - values.begin())) / width,
                        std::isnan(*bad) ? "NaN" : "infinity, or a number beyond float32");
    }
    use(values);
  }
}

stored_array open_rows(const part_files& files, std::size_t which) {
  auto array = files.members.empty() ? open_npy(files.paths[which])
                                     : open_npz_member(files.paths[0], files.members[which]);
  if (array.type == element_type::encoded)
    throw input_error("{}: it holds text; save an array of numbers", array.origin);
  if (array.shape.empty() || element_count(array.shape) == 0) {
    throw input_error("{}: no samples: it holds {}", array.origin,
                      describe(array.type, array.shape));
  }
  if (row_size(array) > largest_sample) {
    throw input_error("{}: it holds {}, but a sample has at most {} values", array.origin,
                      describe(array.type, array.shape), largest_sample);
  }
  return array;
}

void read_labels(const stored_array& y, std::optional<task_kind> task, stored_data& data) {
  const auto width = row_size(y);
  const auto where = [&](std::size_t row) { return fmt::format("{}: row {}", y.origin, row); };
  std::vector<float> numbers;
  bool one_hot = width > 1 && task != task_kind::regression;
  scan(y, [&](std::span<const float> rows) {
    if (one_hot && !task && data.labels.empty() && many_fractions(rows)) one_hot = false;
    if (!one_hot) return void(numbers.insert(numbers.end(), rows.begin(), rows.end()));
    for (; !rows.empty(); rows = rows.subspan(width)) {
      const auto row = rows.first(width);
      const auto hot = std::ranges::find(row, 1.0F);
      if (hot == row.end() || std::cmp_not_equal(std::ranges::count(row, 0.0F), width - 1)) {
        throw input_error("{} is not one-hot; to predict numbers, set data.task = \"regression\"",
                          where(data.labels.size()));
      }
      data.labels.push_back(static_cast<std::int32_t>(hot - row.begin()));
    }
  });
  if (one_hot) {
    data.class_names = numbered_classes(width);
  } else {
    set_labels(std::move(numbers), width > 1 ? task_kind::regression : task, where, data);
  }
}

stored_data read_numpy(const part_files& files, const data_options& options) {
  auto x = open_rows(files, 0);
  const auto y = open_rows(files, 1);
  if (x.shape[0] != y.shape[0]) {
    throw input_error("{} has {} samples, but {} has {} labels", x.origin, x.shape[0], y.origin,
                      y.shape[0]);
  }
  x.store = with_random_access(x.store);
  auto data = samples_of(x);
  read_labels(y, options.task, data);
  scan(x, [](auto) {});
  return data;
}

}  // namespace

const data_format numpy_format{find_numpy, read_numpy};

}  // namespace covey
