#include "core/formats/byte_store.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "core/environment.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

std::string last_error() { return std::generic_category().message(errno); }

class memory_store final : public byte_store {
public:
  explicit memory_store(std::string bytes) : bytes_(std::move(bytes)) {}

  std::uint64_t size() const override { return bytes_.size(); }

  void read(std::uint64_t offset, std::span<std::byte> out) const override {
    if (offset > size() || out.size() > size() - offset) throw input_error("truncated data");
    bytes_.copy(reinterpret_cast<char*>(out.data()), out.size(), offset);
  }

private:
  std::string bytes_;
};

}  // namespace

file_store::file_store(const std::filesystem::path& file)
    : name_(file.string()), descriptor_(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) throw input_error("{}: cannot be read: {}", name_, last_error());
  struct stat status {};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    throw input_error("{}: cannot be read: not a regular file", name_);
  }
  size_ = static_cast<std::uint64_t>(status.st_size);
}

file_store::file_store() {
  const auto chosen = environment_variable("TMPDIR");
  const std::string folder = chosen.empty() ? "/var/tmp" : chosen;
  name_ = "a temporary file in " + folder;
  auto pattern = folder + "/covey-XXXXXX";
  descriptor_ = mkostemp(pattern.data(), O_CLOEXEC);
  if (descriptor_ < 0) {
    throw input_error("cannot make {}: {}; set TMPDIR to another folder", name_, last_error());
  }
  unlink(pattern.c_str());
}

file_store::~file_store() { close(descriptor_); }

void file_store::read(std::uint64_t offset, std::span<std::byte> out) const {
  while (!out.empty()) {
    const auto got = pread(descriptor_, out.data(), out.size(), static_cast<off_t>(offset));
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) throw input_error("{}: cannot be read: {}", name_, last_error());
    if (got == 0) throw input_error("{}: truncated: it ends at byte {}", name_, offset);
    offset += static_cast<std::uint64_t>(got);
    out = out.subspan(static_cast<std::size_t>(got));
  }
}

void file_store::append(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const auto put = write(descriptor_, bytes.data(), bytes.size());
    if (put < 0 && errno == EINTR) continue;
    if (put < 0) {
      throw input_error("cannot write {}: {}; set TMPDIR to another folder", name_, last_error());
    }
    size_ += static_cast<std::uint64_t>(put);
    bytes = bytes.subspan(static_cast<std::size_t>(put));
  }
}

shared_store bytes_in_memory(std::string bytes) {
  return std::make_shared<memory_store>(std::move(bytes));
}

shared_store with_random_access(shared_store store) {
  if (!store->is_sequential()) return store;
  auto copy = std::make_shared<file_store>();
  std::vector<std::byte> chunk(1 << 18);
  while (copy->size() < store->size()) {
    chunk.resize(std::min<std::uint64_t>(chunk.size(), store->size() - copy->size()));
    store->read(copy->size(), chunk);
    copy->append(chunk);
  }
  return copy;
}

std::vector<std::byte> read_whole(const std::filesystem::path& file, std::uint64_t limit) {
  const file_store store(file);
  if (store.size() > limit) {
    throw input_error("{}: it has {} bytes, and the limit for its format is {}", file.string(),
                      store.size(), limit);
  }
  std::vector<std::byte> bytes(store.size());
  store.read(0, bytes);
  return bytes;
}

}  // namespace covey
