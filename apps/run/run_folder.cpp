#include "apps/run/run_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <system_error>
#include <thread>
#include <utility>

#include "apps/process.hpp"
#include "core/error.hpp"
#include "core/formats/folder.hpp"

namespace covey {

namespace fs = std::filesystem;

namespace {

/// The kernel releases the lock when the process ends, however that happens.
auto lock_folder(const fs::path& folder) {
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> lock(std::fopen(folder.c_str(), "re"),
                                                       std::fclose);
  if (lock && flock(fileno(lock.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw input_error("{} belongs to a run that is still going", folder.string());
  }
  return lock;
}

bool holds(const fs::path& file, std::string_view content) {
  std::ifstream in(file, std::ios::binary);
  return std::string(std::istreambuf_iterator(in), {}) == content;
}

}  // namespace

void refuse_model_as_output(const fs::path& file, std::string_view option) {
  const auto extension = extension_of(file);
  if (std::error_code ignored; !fs::exists(file, ignored)) return;
  if (extension == ".onnx" || extension == ".safetensors" || extension == ".checkpoint") {
    throw input_error("{} would write into the model {}; name another file", option, file.string());
  }
}

void require_idle(const fs::path& folder) { lock_folder(folder); }

run_folder::run_folder(const std::string& requested, std::string_view resolved_job, bool resume) {
  bool claimed = true;
  if (requested.empty()) {
    for (int number = 1; !claim(fmt::format("runs/{:03}", number));) ++number;
  } else {
    claimed = claim(requested);
    path_ = requested;
  }
  if (!claimed && !resume) {
    throw input_error("{} holds another run, or a job.toml; choose another --out, or add --resume",
                      requested);
  }
  lock_ = lock_folder(path_);
  // An unchanged job takes no room, so a run can resume on a full disk.
  if (claimed) store("job.toml", resolved_job);
  if (!claimed && !holds(path_ / "job.toml", resolved_job)) changed_job_ = resolved_job;
  used_ = !claimed;
}

run_folder::~run_folder() {
  if (used_) return;
  std::error_code ignored;
  fs::remove(path_ / "job.toml", ignored);
  if (created_) fs::remove(path_, ignored);
}

bool run_folder::claim(const fs::path& folder) {
  std::error_code error;
  created_ = fs::create_directories(folder, error);
  if (error) throw input_error("cannot create the folder {}: {}", folder.string(), error.message());
  for (const auto* name : {"model.onnx", "model.safetensors", "best.onnx", "best.safetensors",
                           "summary.json", "metrics.jsonl", checkpoint_folder}) {
    if (fs::exists(folder / name, error)) return false;
  }
  const int file =
      open((folder / "job.toml").c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0 && errno == EEXIST) return false;
  if (file < 0) {
    throw input_error("cannot write in {}: {}", folder.string(),
                      std::generic_category().message(errno));
  }
  close(file);
  path_ = folder;
  return true;
}

void run_folder::log(const json& event) {
  if (changed_job_) store("job.toml", *std::exchange(changed_job_, std::nullopt));
  used_ = true;
  if (!metrics_) metrics_.emplace(path_ / "metrics.jsonl");
  metrics_->append(json_text(event) + '\n');
}

void run_folder::filter_log(const std::function<bool(const json&)>& keep) {
  std::ifstream earlier(path_ / "metrics.jsonl");
  if (!earlier) return;
  std::string kept;
  for (std::string line; std::getline(earlier, line);) {
    const auto event = json::parse(line, nullptr, false);
    if (event.is_object() && keep(event)) kept += line + '\n';
  }
  metrics_.reset();
  used_ = true;
  try {
    store_whole(path_ / "metrics.jsonl", kept);
  } catch (const std::system_error& error) {
    warn(fmt::format("{}; it keeps the events of steps that are now run again", error.what()));
  }
}

void run_folder::store(std::string_view name, std::string_view content) {
  used_ = true;
  const auto deadline = now() + patience_;
  for (bool warned = false;; warned = true) {
    try {
      return store_whole(path_ / name, content);
    } catch (const std::system_error& error) {
      const bool full = error.code().value() == ENOSPC || error.code().value() == EDQUOT;
      if (!full || now() >= deadline || (warned && signal_caught())) throw;
      if (!warned)
        warn(fmt::format("{}; waiting up to {:g} s for room", error.what(), patience_.count()));
      std::this_thread::sleep_for(std::chrono::milliseconds(250));
    }
  }
}

void store_whole(const fs::path& target, std::string_view content, bool syncs) {
  const auto partial =
      target.parent_path() / fmt::format(".{}.partial", target.filename().string());
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(partial.c_str(), "wbe"),
                                                             std::fclose);
  if (!file || std::fwrite(content.data(), 1, content.size(), file.get()) != content.size() ||
      std::fflush(file.get()) != 0 || (syncs && fsync(fileno(file.get())) != 0)) {
    const int cause = errno;
    std::remove(partial.c_str());
    throw fmt::system_error(cause, "cannot write {}", target.string());
  }
  fs::rename(partial, target);
}

}  // namespace covey
