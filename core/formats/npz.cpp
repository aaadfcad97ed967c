#include <zip.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "core/error.hpp"
#include "core/formats/stored_array.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;
using archive = std::unique_ptr<zip_t, void (*)(zip_t*)>;

constexpr std::string_view member_suffix = ".npy";

archive open_archive(const fs::path& file) {
  const file_store readable(file);
  int code = 0;
  archive opened(zip_open(file.c_str(), ZIP_RDONLY, &code), zip_discard);
  if (opened) return opened;
  throw input_error("{}: truncated, or not a .npz archive", file.string());
}

/// Unpacked as it is read. libzip verifies the checksum once every byte has been read in order.
class member_store final : public byte_store {
public:
  member_store(const fs::path& file, const std::string& member, std::string origin)
      : origin_(std::move(origin)), archive_(open_archive(file)) {
    if (zip_stat(archive_.get(), member.c_str(), 0, &entry_) != 0) {
      throw damaged(zip_strerror(archive_.get()));
    }
    if (entry_.size / (is_sequential() ? best_deflate_ratio : 1) > fs::file_size(file)) {
      throw input_error("{}: truncated: it claims {} bytes, more than the archive can hold",
                        origin_, entry_.size);
    }
    rewind();
  }

  std::uint64_t size() const override { return entry_.size; }
  bool is_sequential() const override { return entry_.comp_method != ZIP_CM_STORE; }

  void read(std::uint64_t offset, std::span<std::byte> out) const override {
    const std::lock_guard lock(mutex_);
    if (offset != position_) seek(offset);
    take(out);
    std::byte beyond{};
    if (position_ == size() && zip_fread(member_.get(), &beyond, 1) < 0) {
      throw damaged(zip_file_strerror(member_.get()));
    }
  }

private:
  void rewind() const {
    member_.reset(zip_fopen_index(archive_.get(), entry_.index, 0));
    if (!member_) throw damaged(zip_strerror(archive_.get()));
    position_ = 0;
  }

  void seek(std::uint64_t offset) const {
    // A member that has reported its end gives nothing more, even after a seek.
    if (position_ == size() || (is_sequential() && offset < position_)) rewind();
    if (!is_sequential()) {
      if (zip_fseek(member_.get(), static_cast<zip_int64_t>(offset), SEEK_SET) != 0) {
        throw damaged(zip_file_strerror(member_.get()));
      }
      position_ = offset;
    }
    while (position_ < offset) {
      std::vector<std::byte> skipped(std::min<std::uint64_t>(offset - position_, 1 << 16));
      take(skipped);
    }
  }

  void take(std::span<std::byte> out) const {
    const auto got = zip_fread(member_.get(), out.data(), out.size());
    if (got < 0) throw damaged(zip_file_strerror(member_.get()));
    position_ += static_cast<std::uint64_t>(got);
    if (std::cmp_less(got, out.size())) throw damaged("it ends early");
  }

  input_error damaged(std::string_view cause) const {
    return input_error("{}: damaged: {}; copy or save it again", origin_, cause);
  }

  std::string origin_;
  archive archive_;
  zip_stat_t entry_{};
  mutable std::mutex mutex_;
  mutable std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member_{nullptr, zip_fclose};
  mutable std::uint64_t position_ = 0;
};

}  // namespace

std::vector<std::string> npz_members(const fs::path& file) {
  const auto opened = open_archive(file);
  std::vector<std::string> names;
  for (zip_int64_t i = 0; i < zip_get_num_entries(opened.get(), 0); ++i) {
    const char* name = zip_get_name(opened.get(), static_cast<zip_uint64_t>(i), 0);
    const std::string_view member = name != nullptr ? name : "";
    if (member.ends_with(member_suffix)) {
      names.emplace_back(member.substr(0, member.size() - member_suffix.size()));
    }
  }
  if (names.empty()) throw input_error("{}: the archive holds no arrays", file.string());
  return names;
}

stored_array open_npz_member(const fs::path& file, const std::string& name) {
  const auto origin = fmt::format("{} ({})", file.string(), name);
  auto array = open_npy(
      std::make_shared<member_store>(file, name + std::string(member_suffix), origin), origin);
  array.name = name;
  return array;
}

}  // namespace covey
