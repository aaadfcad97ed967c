#include "core/data/source.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <initializer_list>
#include <numeric>
#include <system_error>
#include <utility>

#include "core/data/dataset_cache.hpp"
#include "core/data/idx_folder.hpp"
#include "core/error.hpp"
#include "core/maths/random.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;

struct builtin_source {
  std::string_view name;
  std::string_view folder;
  std::string_view package;
};

constexpr std::array builtin_sources{
    builtin_source{"fashion-mnist", "/usr/share/datasets/fashion-mnist", "dataset-fashion-mnist"},
};

const builtin_source* find_builtin(std::string_view name) {
  for (const auto& builtin : builtin_sources) {
    if (builtin.name == name) return &builtin;
  }
  return nullptr;
}

/// A file or folder that exists.
fs::path locate(const std::string& source) {
  std::error_code error;
  if (const auto* builtin = find_builtin(source)) {
    if (fs::is_directory(builtin->folder, error)) return builtin->folder;
    throw input_error("{} is missing from {}; install it with: sudo apt-get install {}", source,
                      builtin->folder, builtin->package);
  }
  if (fs::exists(source, error)) return source;
  if (error) throw input_error("{}: cannot be read: {}", source, error.message());
  throw input_error(R"({}: no such file or folder, and not a built-in source such as "{}")", source,
                    builtin_sources.front().name);
}

/// The first of `parts` that a folder has, or an images file whatever its part.
idx_files choose(const fs::path& place, std::initializer_list<part_name> parts) {
  if (!fs::is_directory(place)) return pair_with_labels(place);
  for (const auto part : parts) {
    if (auto files = find_idx_part(place, part)) return std::move(*files);
  }
  throw input_error(
      "{}: no IDX files in this folder; expected names such as train-images-idx3-ubyte and "
      "train-labels-idx1-ubyte, gzipped or not",
      place.string());
}

idx_files training_files(const fs::path& place) {
  return choose(place, {part_name::train, part_name::unnamed, part_name::test});
}

data_part load_whole(const idx_files& files) {
  data_part part{.samples = read_shared(files)};
  part.indices.resize(part.samples->size());
  std::iota(part.indices.begin(), part.indices.end(), 0);
  return part;
}

data_source hold_out_a_tenth(const idx_files& files, std::uint64_t seed) {
  auto train = load_whole(files);
  auto& kept = train.indices;
  if (kept.size() < 2) {
    throw input_error("{}: one sample is too few both to train and to test on",
                      files.images.string());
  }
  random_stream(seed, purpose::holdout).shuffle(std::span(kept));
  const auto held = std::span(kept).last(std::max<std::size_t>(kept.size() / 10, 1));
  data_part test{train.samples, {held.begin(), held.end()}};
  kept.resize(kept.size() - held.size());
  std::sort(kept.begin(), kept.end());
  std::sort(test.indices.begin(), test.indices.end());
  return {std::move(train), std::move(test)};
}

std::string describe(sample_shape shape) {
  return fmt::format("{} x {} x {}", shape.channels, shape.height, shape.width);
}

data_source load_both(const idx_files& train, const idx_files& test) {
  if (!of_one_data_set(train, test)) {
    throw input_error("{} and {} are named as different data sets; give each its own folder",
                      train.images.string(), test.images.string());
  }
  data_source both{load_whole(train), load_whole(test)};
  const auto train_shape = both.train.samples->shape();
  const auto test_shape = both.test.samples->shape();
  if (train_shape != test_shape) {
    throw input_error("{} has images of {}, but {} has images of {}", train.images.string(),
                      describe(train_shape), test.images.string(), describe(test_shape));
  }
  return both;
}

}  // namespace

bool is_builtin_source(std::string_view source) { return find_builtin(source) != nullptr; }

data_source load_source(const std::string& source, std::uint64_t split_seed) {
  const auto place = locate(source);
  const auto train = training_files(place);
  if (fs::is_directory(place)) {
    const auto test = find_idx_part(place, part_name::test);
    if (test && test->images != train.images) return load_both(train, *test);
  }
  return hold_out_a_tenth(train, split_seed);
}

data_part load_training(const std::string& source) {
  return load_whole(training_files(locate(source)));
}

data_part load_test(const std::string& source) {
  return load_whole(
      choose(locate(source), {part_name::test, part_name::unnamed, part_name::train}));
}

}  // namespace covey
