#include "core/data/dataset_cache.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <system_error>
#include <tuple>
#include <utility>

namespace covey {
namespace {

namespace fs = std::filesystem;
using file_version = std::tuple<fs::path, std::uintmax_t, fs::file_time_type>;
using cache_key =
    std::tuple<std::vector<file_version>, std::vector<std::string>, std::optional<task_kind>,
               std::string, std::vector<std::string>, std::size_t>;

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

}  // namespace

std::shared_ptr<const dataset> read_shared(const data_format& format, const part_files& files,
                                           const data_options& options) {
  data_options reading{.task = options.task,
                       .target = options.target,
                       .ignore = options.ignore,
                       .length = options.length};
  if (&format == &text_format && reading.length == 0 && options.shape) {
    reading.length = options.shape->size();
  }
  std::vector<file_version> versions(files.paths.size());
  std::ranges::transform(files.paths, versions.begin(), version_of);
  const auto shared = cache_entry_for(
      {versions, files.members, reading.task, reading.target, reading.ignore, reading.length});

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

}  // namespace covey
