#include "core/items/video_items.hpp"

#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "core/error.hpp"
#include "core/items/ffmpeg.hpp"

namespace covey {
namespace {

constexpr std::size_t frames_ahead = 2;
constexpr seconds first_pause{0.25};
constexpr seconds longest_pause{8};

/// A source that has never given a picture is probably misspelt, so it gets only this many tries.
constexpr int first_attempts = 4;

/// A thread runs ffmpeg and queues its frames, which are prepared only if they are taken.
class video_items final : public item_source {
public:
  video_items(std::string source, picture_input input, bool drop_stale)
      : source_(std::move(source)),
        name_(without_credentials(source_)),
        input_(std::move(input)),
        live_(is_live(source_)),
        drop_stale_(drop_stale && live_) {
    find_ffmpeg(name_);
    stop_ = eventfd(0, EFD_CLOEXEC);
    if (stop_ < 0) throw std::system_error(errno, std::generic_category(), "eventfd");
  }

  ~video_items() override {
    close();
    if (reader_.joinable()) reader_.join();
    ::close(stop_);
  }

  std::optional<input_item> next() override {
    if (!reader_.joinable()) reader_ = std::thread([this] { run(); });
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closed_ || ended_ || !queue_.empty(); });
    if (closed_) return {};
    if (queue_.empty()) {
      if (failure_) std::rethrow_exception(failure_);
      return {};
    }
    auto [item, pixels] = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    changed_.notify_all();
    if (item.error.empty()) input_.fill(item, std::move(pixels));
    return std::move(item);
  }

  void close() override {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    eventfd_write(stop_, 1);
    changed_.notify_all();
  }

private:
  struct queued_frame {
    input_item item;
    picture pixels;
  };

  void run() {
    std::exception_ptr failure;
    try {
      live_ ? follow_stream() : read_file();
    } catch (...) {
      failure = std::current_exception();
    }
    const std::lock_guard lock(mutex_);
    failure_ = failure;
    ended_ = true;
    changed_.notify_all();
  }

  void read_file() {
    const auto error = play();
    if (number_ == 0) {
      throw input_error("{}: not an array, a picture or a video that ffmpeg can read: {}", name_,
                        error.empty() ? "it has no frames" : error);
    }
    if (!error.empty()) enqueue_error(fmt::format("{}: damaged video: {}", name_, error));
  }

  void follow_stream() {
    auto pause = first_pause;
    for (int attempt = 1;; ++attempt) {
      const auto before = number_;
      auto error = play();
      if (error.empty()) error = "the stream ended";
      if (number_ > before) {
        enqueue_error(fmt::format("{}: {}; reconnecting", name_, error));
        pause = first_pause;
      } else if (number_ == 0 && attempt == first_attempts) {
        throw input_error("{}: no picture after {} attempts: {}", name_, attempt, error);
      }
      std::unique_lock lock(mutex_);
      if (changed_.wait_for(lock, pause, [&] { return closed_; })) return;
      pause = std::min(2 * pause, longest_pause);
    }
  }

  /// Runs ffmpeg once, and returns its first error.
  std::string play(bool before_5_1 = false) {
    ffmpeg_run ffmpeg(source_, stop_, before_5_1);
    while (auto frame = ffmpeg.next()) {
      enqueue({{.time = frame->time}, std::move(frame->pixels)});
    }
    return !before_5_1 && ffmpeg.is_before_5_1() ? play(true) : ffmpeg.error();
  }

  void enqueue_error(std::string error) { enqueue({{.error = std::move(error)}, {}}); }

  void enqueue(queued_frame next) {
    next.item.number = number_++;
    if (live_) next.item.time = std::chrono::system_clock::now().time_since_epoch();
    std::unique_lock lock(mutex_);
    if (drop_stale_) {
      std::erase_if(queue_, [&](const queued_frame& old) {
        return old.item.error.empty() == next.item.error.empty();
      });
    }
    changed_.wait(lock, [&] { return closed_ || queue_.size() < frames_ahead; });
    if (!closed_) queue_.push_back(std::move(next));
    changed_.notify_all();
  }

  std::string source_;
  std::string name_;
  picture_input input_;
  bool live_;
  bool drop_stale_;
  int stop_ = -1;
  std::uint64_t number_ = 0;  ///< Used only by the reader's thread.

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<queued_frame> queue_;
  bool closed_ = false;
  bool ended_ = false;
  std::exception_ptr failure_;
  std::thread reader_;
};

}  // namespace

std::unique_ptr<item_source> open_video(std::string source, picture_input input, bool drop_stale) {
  return std::make_unique<video_items>(std::move(source), std::move(input), drop_stale);
}

}  // namespace covey
