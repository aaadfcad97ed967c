#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "core/error.hpp"
#include "core/generate/decoder_step.hpp"
#include "core/units.hpp"

// How a caller's thread and a pipeline exchange sequences and their tokens.
namespace covey {

struct sequence_request {
  std::vector<token_id> prompt;
  std::size_t max_tokens = 1;
  double temperature = 0;
  double top_p = 1;
  std::uint64_t seed = 0;
  /// In place of all the above: every input of the model, for one run that uses no cache.
  named_values inputs;
};

enum class sequence_end : std::uint8_t { end_token, length, failed };

struct sequence_event {
  std::optional<token_id> token;
  std::optional<sequence_end> end;
  std::size_t cached_tokens = 0;  ///< Of the prompt, which were not computed again.
  named_values outputs;           ///< For a request that gave `inputs`.
  failure cause;
  instant time = now();
};

/// Any thread may use it.
class sequence {
public:
  explicit sequence(sequence_request given) : request(std::move(given)) {}

  const sequence_request request;

  void add(sequence_event event);
  void fail(failure cause) { add({.end = sequence_end::failed, .cause = std::move(cause)}); }

  /// Unset if no event comes in that time.
  std::optional<sequence_event> next(seconds patience);

  /// Frees its place in the cache. No end follows.
  void cancel() { cancelled_ = true; }
  bool cancelled() const { return cancelled_; }

private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<sequence_event> events_;
  std::atomic<bool> cancelled_ = false;
};

/// The sequences that a pipeline has yet to take. Any thread may use it.
class sequence_queue {
public:
  /// Once the queue is closed, the sequence fails at once.
  std::shared_ptr<sequence> submit(sequence_request request);

  /// `wake` is called after each `submit`, and must not block.
  void listen(std::function<void()> wake);
  std::vector<std::shared_ptr<sequence>> take();
  /// The pipeline is to end once it has finished what was submitted.
  void finish() { is_finished_ = true; }
  bool is_finished() const { return is_finished_; }

  /// Every sequence fails, also those that the pipeline has taken.
  void close(const failure& cause);
  std::optional<failure> closed();

private:
  std::mutex mutex_;
  std::vector<std::shared_ptr<sequence>> waiting_;
  std::function<void()> wake_;
  std::optional<failure> closed_;
  std::atomic<bool> is_finished_ = false;
};

}  // namespace covey
