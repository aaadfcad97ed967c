#include "core/data/dataset_cache.hpp"

#include <map>
#include <mutex>
#include <system_error>
#include <tuple>
#include <utility>

namespace covey {
namespace {

namespace fs = std::filesystem;
using file_version = std::tuple<fs::path, std::uintmax_t, fs::file_time_type>;
using cache_key = std::pair<file_version, file_version>;

/// A file that cannot be examined cannot be read either, and the reader says why.
file_version version_of(const fs::path& file) {
  std::error_code ignored;
  return {fs::canonical(file, ignored), fs::file_size(file, ignored),
          fs::last_write_time(file, ignored)};
}

struct slot {
  std::mutex reading;
  std::unique_ptr<const dataset> samples;
};

std::shared_ptr<slot> slot_for(const cache_key& key) {
  static std::mutex mutex;
  static std::map<cache_key, std::weak_ptr<slot>> slots;

  const std::lock_guard lock(mutex);
  std::erase_if(slots, [](const auto& entry) { return entry.second.expired(); });
  auto& known = slots[key];
  auto found = known.lock();
  if (!found) known = found = std::make_shared<slot>();
  return found;
}

}  // namespace

std::shared_ptr<const dataset> read_shared(const idx_files& files) {
  const auto shared = slot_for({version_of(files.images), version_of(files.labels)});
  const std::lock_guard lock(shared->reading);
  if (!shared->samples) shared->samples = std::make_unique<dataset>(read_idx(files));
  return {shared, shared->samples.get()};
}

}  // namespace covey
