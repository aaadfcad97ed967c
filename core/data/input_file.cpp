#include "core/data/input_file.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <new>
#include <system_error>
#include <utility>

#include "core/error.hpp"
#include "core/formats/byte_store.hpp"

namespace covey {
namespace {

// Sparse images such as MNIST's compress five times. The buffer grows if a file needs more.
constexpr std::uint64_t likely_deflate_ratio = 16;
// Large enough that zlib unpacks straight into the result, and small enough to stay in the cache.
constexpr unsigned chunk_bytes = 256 << 10;

}  // namespace

input_file::input_file(std::filesystem::path path)
    : path_(std::move(path)), file_(nullptr, gzclose) {
  std::error_code error;
  stored_size_ = std::filesystem::file_size(path_, error);
  if (!error) {
    file_.reset(gzopen(path_.c_str(), "rbe"));
    if (!file_) error.assign(errno, std::generic_category());
  }
  if (!file_) throw input_error("{}: cannot be read: {}", path_.string(), error.message());
  gzbuffer(file_.get(), chunk_bytes / 4);
  gzipped_ = gzdirect(file_.get()) == 0;
}

std::uint64_t input_file::size_limit() const {
  return stored_size_ * (gzipped_ ? best_deflate_ratio : 1);
}

std::vector<std::uint8_t> input_file::read(std::uint64_t count) {
  std::vector<std::uint8_t> bytes;
  bytes.reserve(std::min(count, stored_size_ * (gzipped_ ? likely_deflate_ratio : 1)));
  while (bytes.size() < count) {
    const auto start = bytes.size();
    const auto wanted = std::min<std::uint64_t>(count - start, chunk_bytes);
    bytes.resize(start + wanted);
    const auto got = fill(std::span(bytes).subspan(start));
    bytes.resize(start + got);
    if (got < wanted) break;
  }
  return bytes;
}

std::uint64_t input_file::skip_rest() {
  std::array<std::uint8_t, 4096> discarded{};
  std::uint64_t count = 0;
  while (const auto got = fill(discarded)) count += got;
  // When a large read ends exactly where the input does, zlib reports a clean end without having
  // seen the checksum. It notices once it is made to look again.
  gzclearerr(file_.get());
  return count + fill(discarded);
}

std::size_t input_file::fill(std::span<std::uint8_t> out) {
  const int got = gzread(file_.get(), out.data(), static_cast<unsigned>(out.size()));
  const std::error_code system(errno, std::generic_category());
  int status = Z_OK;
  gzerror(file_.get(), &status);
  switch (status) {
    case Z_OK:
      return static_cast<std::size_t>(got);
    case Z_MEM_ERROR:
      throw std::bad_alloc();
    case Z_ERRNO:
      throw input_error("{}: cannot be read: {}", path_.string(), system.message());
    case Z_BUF_ERROR:
      throw input_error("{}: truncated: the gzip stream ends early; copy or download it again",
                        path_.string());
    default:
      throw input_error("{}: corrupt gzip data; copy or download it again", path_.string());
  }
}

}  // namespace covey
