#include "core/pipeline/file_cache.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <random>
#include <system_error>
#include <vector>

#include "core/environment.hpp"
#include "core/error.hpp"
#include "core/maths/sha256.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;

/// A file that was used this lately may be about to be opened.
constexpr std::chrono::hours least_age_to_remove{1};

std::string hash_of(const fs::path& file) {
  std::ifstream in(file, std::ios::binary);
  std::vector<char> buffer(max_part_bytes);
  sha256_stream hash;
  while (in.read(buffer.data(), std::ssize(buffer)).gcount() > 0) {
    hash.add(std::as_bytes(std::span(buffer).first(in.gcount())));
  }
  return hash.hex();
}

}  // namespace

fs::path usual_cache_folder() {
  const auto folder = [](const char* variable) {
    const auto value = environment_variable(variable);
    return fs::path(value.starts_with('/') ? value : "");
  };
  auto base = folder("XDG_CACHE_HOME");
  if (base.empty()) base = folder("CACHE_DIRECTORY");
  if (base.empty() && !folder("HOME").empty()) base = folder("HOME") / ".cache";
  if (base.empty()) throw input_error("there is nowhere to keep stages; set XDG_CACHE_HOME");
  return base / "covey" / "stages-1";
}

file_cache::file_cache(fs::path folder, std::uint64_t capacity)
    : folder_(std::move(folder)), capacity_(capacity) {
  std::error_code error;
  fs::create_directories(folder_, error);
  if (error) {
    throw input_error("cannot keep stages in {}: {}; set XDG_CACHE_HOME", folder_.string(),
                      error.message());
  }
}

bool file_cache::has(const file_id& file) const {
  std::error_code missing;
  fs::last_write_time(path_of(file), fs::file_time_type::clock::now(), missing);
  return !missing && hash_of(path_of(file)) == file.sha256;
}

void file_cache::make_room(std::uint64_t bytes) const {
  std::error_code ignored;
  std::vector<std::tuple<fs::file_time_type, std::uint64_t, fs::path>> files;
  for (const auto& entry : fs::directory_iterator(folder_, ignored)) {
    std::error_code gone;
    const auto size = entry.file_size(gone);
    if (gone) continue;
    files.emplace_back(entry.last_write_time(ignored), size, entry.path());
    bytes += size;
  }
  std::ranges::sort(files);
  const auto recent = fs::file_time_type::clock::now() - least_age_to_remove;
  for (const auto& [used, size, path] : files) {
    if (bytes <= capacity_ || used > recent) break;
    fs::remove(path, ignored);
    bytes -= size;
  }
}

file_cache::download::download(const file_cache& cache, file_id file)
    : cache_(cache),
      file_(std::move(file)),
      partial_(fmt::format("{}.{}-{:x}.partial", cache.path_of(file_).string(), getpid(),
                           std::random_device()())) {
  cache.make_room(file_.size);
  out_.open(partial_, std::ios::binary);
}

file_cache::download::~download() {
  std::error_code ignored;
  fs::remove(partial_, ignored);
}

bool file_cache::download::append(std::span<const std::byte> bytes) {
  out_.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  received_ += bytes.size();
  if (received_ >= file_.size) out_.close();
  if (!out_)
    throw fmt::system_error(errno, "cannot write a stage into {}", cache_.folder_.string());
  if (received_ < file_.size) return false;
  if (hash_of(partial_) != file_.sha256) {
    throw protocol_error("a stage arrived damaged; has the model's file changed?");
  }
  fs::rename(partial_, cache_.path_of(file_));
  return true;
}

}  // namespace covey
