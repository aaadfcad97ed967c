#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "actors/net/link.hpp"
#include "core/pipeline/file_cache.hpp"

namespace covey {

/// Brings the files that a station's cache lacks from the hub, a few parts at a time.
class fetcher {
public:
  using continuation = std::function<void(std::vector<std::filesystem::path>)>;

  explicit fetcher(link coordinator) : coordinator_(std::move(coordinator)) {}

  /// Gives up what was asked for before. `then` gets the paths, perhaps at once.
  void fetch(std::vector<file_id> files, continuation then);

  void on(const file_part& part);

private:
  void go_on();
  void ask_ahead(const file_cache::download& arriving);

  link coordinator_;
  file_cache cache_{usual_cache_folder()};
  std::deque<file_id> wanted_;
  std::vector<std::filesystem::path> paths_;
  continuation then_;
  std::unique_ptr<file_cache::download> download_;
  std::uint64_t asked_ = 0;
};

}  // namespace covey
