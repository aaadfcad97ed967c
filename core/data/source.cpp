#include "core/data/source.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <limits>
#include <map>
#include <mutex>
#include <numeric>
#include <system_error>
#include <tuple>
#include <utility>

#include "core/data/format.hpp"
#include "core/data/holdout.hpp"
#include "core/data/table/reading.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;

/// In the order in which a folder is tried, so that a list or a note beside pictures is ignored.
constexpr std::array formats{&idx_format,   &cifar_format, &numpy_format, &picture_folder_format,
                             &table_format, &text_format};

constexpr std::string_view builtin_name = "fashion-mnist";
/// Under the program's own prefix, or else under /usr.
constexpr auto builtin_folder = "share/datasets/fashion-mnist";

/// The source's file or folder. Throws `input_error` if it does not exist.
fs::path locate(const std::string& source) {
  std::error_code error;
  if (is_builtin_source(source)) {
    const auto own = fs::read_symlink("/proc/self/exe", error).parent_path().parent_path();
    for (const auto& prefix : {own, fs::path("/usr")}) {
      if (fs::is_directory(prefix / builtin_folder, error)) return prefix / builtin_folder;
    }
    throw input_error(
        "{} is missing from /usr/{}; install it with: sudo apt-get install dataset-{}", source,
        builtin_folder, builtin_name);
  }
  if (fs::exists(source, error)) return source;
  if (error) throw input_error("{}: cannot be read: {}", source, error.message());
  throw input_error(R"({}: no such file or folder, and not a built-in source such as "{}")", source,
                    builtin_name);
}

struct found_part {
  const data_format* format;
  part_files files;
};

constexpr std::array training_first{part_name::train, part_name::unnamed, part_name::test};
constexpr std::array test_first{part_name::test, part_name::unnamed, part_name::train};

/// The first of `parts` that exists.
found_part choose(const fs::path& place, std::span<const part_name> parts) {
  for (const auto* format : formats) {
    for (const auto part : parts) {
      if (auto files = format->find(place, part)) return {format, std::move(*files)};
    }
  }
  if (!fs::is_directory(place)) {
    throw input_error(
        "{}: not named as data; give a .npz, .npy, .csv, .tsv, .xlsx, .parquet or .txt file, an "
        "IDX images file, or "
        "a folder",
        place.string());
  }
  throw input_error(
      "{}: no data in this folder: no folders of pictures, no x.npy and y.npy, no table or text, "
      "no CIFAR batches, and no IDX files such as train-images-idx3-ubyte",
      place.string());
}

using file_version = std::tuple<fs::path, std::uintmax_t, fs::file_time_type>;
using cache_key = std::tuple<std::vector<file_version>, std::vector<std::string>,
                             std::optional<task_kind>, std::string, std::size_t>;

/// Ignores errors, since the format's reader will report the same ones.
file_version version_of(const fs::path& file) {
  std::error_code ignored;
  return {fs::canonical(file, ignored), fs::file_size(file, ignored),
          fs::last_write_time(file, ignored)};
}

struct cache_entry {
  std::mutex reading;
  std::unique_ptr<const stored_data> stored;
  data_options last_options;
  std::weak_ptr<const dataset> last;
};

std::shared_ptr<cache_entry> cache_entry_for(const cache_key& key) {
  static std::mutex mutex;
  static std::map<cache_key, std::weak_ptr<cache_entry>> entries;

  const std::lock_guard lock(mutex);
  std::erase_if(entries, [](const auto& entry) { return entry.second.expired(); });
  auto& known = entries[key];
  auto found = known.lock();
  if (!found) known = found = std::make_shared<cache_entry>();
  return found;
}

/// Callers in one process share what was read for as long as any of them holds it and the files
/// keep their sizes and times. Threads that ask at once wait for one read.
std::shared_ptr<const dataset> read_shared(const data_format& format, const part_files& files,
                                           const data_options& options) {
  data_options reading{.task = options.task,
                       .target = options.target,
                       .ignore = options.ignore,
                       .length = options.length,
                       .table = options.table};
  if (&format == &text_format && reading.length == 0 && options.shape) {
    reading.length = options.shape->size();
  }
  std::vector<file_version> versions(files.paths.size());
  std::ranges::transform(files.paths, versions.begin(), version_of);
  const auto shared =
      cache_entry_for({versions, files.members, reading.task,
                       &format == &table_format ? reading_key(reading) : "", reading.length});

  const std::lock_guard lock(shared->reading);
  if (!shared->stored) shared->stored = std::make_unique<stored_data>(format.read(files, reading));
  auto samples = shared->last.lock();
  if (!samples || shared->last_options != options) {
    samples = std::make_shared<dataset>(
        std::shared_ptr<const stored_data>(shared, shared->stored.get()), options);
    shared->last = samples;
    shared->last_options = options;
  }
  return samples;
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

data_source with_test(data_part train, const found_part& found) {
  const auto& ours = *train.samples;
  data_part test;
  try {
    test = load_whole(found, ours.matching_options());
  } catch (const input_error& error) {
    throw input_error("{} (it is the test part of {})", error.marked(), ours.origin());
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

bool is_builtin_source(std::string_view source) { return source == builtin_name; }

data_source load_source(const std::string& source, std::uint64_t split_seed,
                        const data_options& options, holdout_rule rule) {
  const auto place = locate(source);
  const auto train = choose(place, training_first);
  const auto test = train.format->find(place, part_name::test);
  if (!test || *test == train.files)
    return hold_out_a_tenth(load_whole(train, options), split_seed, rule);
  if (train.format->check_pair != nullptr) train.format->check_pair(train.files, *test);
  return with_test(load_whole(train, options), {train.format, *test});
}

data_part load_training(const std::string& source, const data_options& options) {
  return load_whole(choose(locate(source), training_first), options);
}

data_part load_test(const std::string& source, const data_options& options) {
  return load_whole(choose(locate(source), test_first), options);
}

std::optional<fs::path> table_in(const std::string& source) {
  std::error_code unreadable;
  if (!fs::is_directory(source, unreadable))
    return is_table_file(source) ? std::optional<fs::path>(source) : std::nullopt;
  for (const auto* format : formats) {
    for (const auto part : test_first) {
      if (const auto files = format->find(source, part))
        return format == &table_format ? std::optional(files->paths[0]) : std::nullopt;
    }
  }
  return {};
}

std::shared_ptr<const dataset> load_unlabelled(const std::string& source, data_options options) {
  const auto place = locate(source);
  for (const auto* format : {&idx_format, &cifar_format, &table_format, &text_format}) {
    for (const auto part : test_first) {
      const auto files = format->find(place, part);
      if (!files) continue;
      if (format != &text_format) {
        options.classes.clear();
        options.length = 0;
      } else if (options.classes.empty()) {
        throw input_error(
            "{}: a text needs a model that covey has trained on one, which has a vocabulary",
            source);
      } else if (options.shape && options.shape->size() > 0) {
        options.length = options.shape->size();
      }
      options.unlabelled = true;
      return std::make_shared<dataset>(std::make_shared<stored_data>(format->read(*files, options)),
                                       options);
    }
  }
  return nullptr;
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
