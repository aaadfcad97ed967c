#pragma once

#include <filesystem>
#include <fstream>

#include "core/pipeline/protocol.hpp"

namespace covey {

/// `covey/stages-1` in the user's cache folder. The number is the format's version.
std::filesystem::path usual_cache_folder();

/// Files that are named by their SHA-256. Any number of processes may share the folder.
class file_cache {
public:
  /// Beyond `capacity` bytes, the files that have lain unused for longest are removed.
  explicit file_cache(std::filesystem::path folder,
                      std::uint64_t capacity = std::uint64_t{4} << 30);

  std::filesystem::path path_of(const file_id& file) const { return folder_ / file.sha256; }

  /// Reads the file through, so a damaged one counts as missing.
  bool has(const file_id& file) const;

  /// A file that is arriving. It appears in the cache whole or not at all.
  class download {
  public:
    download(const file_cache& cache, file_id file);
    download(const download&) = delete;
    download& operator=(const download&) = delete;
    ~download();

    /// True once the file is in the cache. Throws if it cannot be written, or has another hash.
    bool append(std::span<const std::byte> bytes);

  private:
    const file_cache& cache_;
    file_id file_;
    std::filesystem::path partial_;
    std::ofstream out_;
    std::uint64_t received_ = 0;
  };

private:
  void make_room(std::uint64_t bytes) const;

  std::filesystem::path folder_;
  std::uint64_t capacity_;
};

}  // namespace covey
