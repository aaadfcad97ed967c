#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace covey {

/// Deflate spends at least two bits on a match, and the longest match is 258 bytes.
inline constexpr std::uint64_t best_deflate_ratio = 1032;

/// Bytes that need not fit in memory. Any thread may read them.
class byte_store {
public:
  virtual ~byte_store() = default;

  virtual std::uint64_t size() const = 0;

  /// Fills all of `out`, or throws `input_error`.
  virtual void read(std::uint64_t offset, std::span<std::byte> out) const = 0;

  /// Whether a read that goes back has to start again from the beginning.
  virtual bool is_sequential() const { return false; }
};

using shared_store = std::shared_ptr<const byte_store>;

/// Read with `pread` and never mapped, so that a file does not count as resident memory, and one
/// that shrinks gives an error and no SIGBUS.
class file_store final : public byte_store {
public:
  /// Throws `input_error` unless it is a regular file that can be read.
  explicit file_store(const std::filesystem::path& file);

  /// An empty file without a name, in $TMPDIR or else /var/tmp, since /tmp is often memory.
  file_store();

  file_store(const file_store&) = delete;
  file_store& operator=(const file_store&) = delete;
  ~file_store() override;

  std::uint64_t size() const override { return size_; }
  void read(std::uint64_t offset, std::span<std::byte> out) const override;

  const std::string& name() const { return name_; }
  int descriptor() const { return descriptor_; }

  /// Only for a temporary file, and only before it is read.
  void append(std::span<const std::byte> bytes);

private:
  std::string name_;
  int descriptor_ = -1;
  std::uint64_t size_ = 0;
};

shared_store bytes_in_memory(std::string bytes);

/// The store itself, or a temporary copy of a sequential one.
shared_store with_random_access(shared_store store);

/// Throws `input_error` for a file of more than `limit` bytes.
std::vector<std::byte> read_whole(const std::filesystem::path& file, std::uint64_t limit);

}  // namespace covey
