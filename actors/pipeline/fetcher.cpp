#include "actors/pipeline/fetcher.hpp"

#include <utility>

#include "core/pipeline/node_memory.hpp"

namespace covey {

void fetcher::fetch(std::vector<file_id> files, continuation then) {
  wanted_.assign(files.begin(), files.end());
  paths_.clear();
  then_ = std::move(then);
  download_.reset();
  go_on();
}

void fetcher::on(const file_part& part) {
  // Parts of a download that was given up may still be on their way.
  if (!download_ || part.sha256 != download_->file().sha256 ||
      part.offset != download_->received()) {
    return;
  }
  if (!download_->append(part.bytes.view)) return ask_ahead(*download_);
  download_.reset();
  go_on();
}

void fetcher::go_on() {
  while (!wanted_.empty()) {
    const auto file = wanted_.front();
    wanted_.pop_front();
    paths_.push_back(cache_.path_of(file));
    if (cache_.has(file)) continue;
    download_ = std::make_unique<file_cache::download>(cache_, file);
    asked_ = 0;
    return ask_ahead(*download_);
  }
  std::exchange(then_, {})(std::move(paths_));
}

void fetcher::ask_ahead(const file_cache::download& arriving) {
  const auto limit = std::min(arriving.file().size, arriving.received() + pipeline_link_window);
  for (; asked_ < limit; asked_ += max_part_bytes) {
    coordinator_.send(pipeline_message(file_request{arriving.file().sha256, asked_}));
  }
}

}  // namespace covey
