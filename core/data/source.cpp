#include "core/data/source.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <initializer_list>
#include <limits>
#include <numeric>
#include <system_error>
#include <utility>

#include "core/data/dataset_cache.hpp"
#include "core/error.hpp"
#include "core/maths/random.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;

/// In the order in which a folder is tried, so that a list or a note beside pictures is ignored.
constexpr std::array formats{&idx_format,   &cifar_format, &numpy_format, &picture_folder_format,
                             &table_format, &text_format};

struct builtin_source {
  std::string_view name;
  std::string_view folder;  ///< Under the program's own prefix, or else under /usr.
  std::string_view package;
};

constexpr std::array builtin_sources{
    builtin_source{"fashion-mnist", "share/datasets/fashion-mnist", "dataset-fashion-mnist"},
};

const builtin_source* find_builtin(std::string_view name) {
  for (const auto& builtin : builtin_sources) {
    if (builtin.name == name) return &builtin;
  }
  return nullptr;
}

/// The source's file or folder. Throws `input_error` if it does not exist.
fs::path locate(const std::string& source) {
  std::error_code error;
  if (const auto* builtin = find_builtin(source)) {
    const auto own = fs::read_symlink("/proc/self/exe", error).parent_path().parent_path();
    for (const auto& prefix : {own, fs::path("/usr")}) {
      if (fs::is_directory(prefix / builtin->folder, error)) return prefix / builtin->folder;
    }
    throw input_error("{} is missing from /usr/{}; install it with: sudo apt-get install {}",
                      source, builtin->folder, builtin->package);
  }
  if (fs::exists(source, error)) return source;
  if (error) throw input_error("{}: cannot be read: {}", source, error.message());
  throw input_error(R"({}: no such file or folder, and not a built-in source such as "{}")", source,
                    builtin_sources.front().name);
}

struct found_part {
  const data_format* format;
  part_files files;
};

/// The first of `parts` that exists.
found_part choose(const fs::path& place, std::initializer_list<part_name> parts) {
  for (const auto* format : formats) {
    for (const auto part : parts) {
      if (auto files = format->find(place, part)) return {format, std::move(*files)};
    }
  }
  if (!fs::is_directory(place)) {
    throw input_error(
        "{}: not named as data; give a .npz, .npy, .csv, .tsv or .txt file, an IDX images file, or "
        "a folder",
        place.string());
  }
  throw input_error(
      "{}: no data in this folder: no folders of pictures, no x.npy and y.npy, no table or text, "
      "no CIFAR batches, and no IDX files such as train-images-idx3-ubyte",
      place.string());
}

found_part training_files(const fs::path& place) {
  return choose(place, {part_name::train, part_name::unnamed, part_name::test});
}

data_part load_whole(const found_part& found, const data_options& options) {
  data_part part{.samples = read_shared(*found.format, found.files, options)};
  const auto& samples = *part.samples;
  if (options.task && samples.task() != *options.task) {
    throw input_error("{}: this kind of data cannot serve the task that data.task names",
                      samples.origin());
  }
  if (samples.size() > std::numeric_limits<std::uint32_t>::max()) {
    throw input_error("{}: {} samples are more than one node can number", samples.origin(),
                      samples.size());
  }
  part.indices.resize(samples.size());
  std::iota(part.indices.begin(), part.indices.end(), 0);
  return part;
}

data_source hold_out_a_tenth(data_part train, std::uint64_t seed) {
  auto& kept = train.indices;
  if (kept.size() < 2) {
    throw input_error("{}: one sample is too few both to train and to test on",
                      train.samples->origin());
  }
  // Neighbouring passages of a text are too alike to divide between training and test.
  if (train.samples->task() != task_kind::next_token) {
    random_stream(seed, purpose::holdout).shuffle(std::span(kept));
  }
  const auto held = std::span(kept).last(std::max<std::size_t>(kept.size() / 10, 1));
  data_part test{train.samples, {held.begin(), held.end()}};
  kept.resize(kept.size() - held.size());
  std::sort(kept.begin(), kept.end());
  std::sort(test.indices.begin(), test.indices.end());
  return {std::move(train), std::move(test)};
}

data_source with_test(data_part train, const found_part& found) {
  const auto& ours = *train.samples;
  data_part test;
  try {
    test = load_whole(found, ours.settled());
  } catch (const input_error& error) {
    throw input_error("{} (it is the test part of {})", error.what(), ours.origin());
  }
  const auto& theirs = *test.samples;
  if (ours.task() == task_kind::regression && ours.classes() != theirs.classes()) {
    throw input_error("{} has {} targets for each sample, but {} has {}", ours.origin(),
                      ours.classes(), theirs.origin(), theirs.classes());
  }
  if (ours.class_names() == theirs.class_names()) return {std::move(train), std::move(test)};
  const auto agreed = merge_classes(std::array{ours.class_names(), theirs.class_names()});
  return {relabelled(std::move(train), agreed), relabelled(std::move(test), agreed)};
}

}  // namespace

bool is_builtin_source(std::string_view source) { return find_builtin(source) != nullptr; }

data_source load_source(const std::string& source, std::uint64_t split_seed,
                        const data_options& options) {
  const auto place = locate(source);
  const auto train = training_files(place);
  const auto test = train.format->find(place, part_name::test);
  if (!test || *test == train.files)
    return hold_out_a_tenth(load_whole(train, options), split_seed);
  if (train.format->check_pair != nullptr) train.format->check_pair(train.files, *test);
  return with_test(load_whole(train, options), {train.format, *test});
}

data_part load_training(const std::string& source, const data_options& options) {
  return load_whole(training_files(locate(source)), options);
}

data_part load_test(const std::string& source, const data_options& options) {
  return load_whole(choose(locate(source), {part_name::test, part_name::unnamed, part_name::train}),
                    options);
}

std::vector<std::uint64_t> class_counts(const data_part& part) {
  const auto& samples = *part.samples;
  if (samples.task() != task_kind::classification) return samples.class_counts();
  std::vector<std::uint64_t> counts(samples.classes());
  for (const auto index : part.indices) ++counts[samples.labels()[index]];
  return counts;
}

data_part relabelled(data_part part, const class_list& agreed) {
  if (part.samples->class_names() != agreed) part.samples = part.samples->relabelled(agreed);
  return part;
}

}  // namespace covey
