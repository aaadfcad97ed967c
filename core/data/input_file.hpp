#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

struct gzFile_s;

namespace covey {

/// Reads a file from start to end, unpacking it if its content is gzip. A file that cannot be
/// opened, read or unpacked is an input_error.
class input_file {
public:
  explicit input_file(std::filesystem::path path);

  bool is_gzipped() const { return gzipped_; }

  /// No more than this can be read, whatever the content claims.
  std::uint64_t size_limit() const;

  /// Fewer than `count` bytes only at the end of the file. Allocates only for bytes that exist.
  std::vector<std::uint8_t> read(std::uint64_t count);

  /// Reads to the end, which verifies gzip's checksum, and returns the bytes skipped.
  std::uint64_t skip_rest();

private:
  std::size_t fill(std::span<std::uint8_t> out);

  std::filesystem::path path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::uint64_t stored_size_ = 0;
  bool gzipped_ = false;
};

}  // namespace covey
