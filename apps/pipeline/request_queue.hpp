#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>

#include "core/pipeline/reorder_buffer.hpp"

namespace covey {

/// Turns requests into a pipeline's items, and returns each result to its caller. Results arrive in
/// the order of the items, so the oldest request is answered first. Any thread may call it.
class request_queue : public item_source {
public:
  /// Blocks. Throws `input_error` if the model refuses the inputs, and `runtime_error` after
  /// `close`.
  std::vector<tensor_value> ask(std::vector<tensor_value> inputs);

  void answer(item_result result);

  std::optional<input_item> next() override;
  void close() override;

private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool closed_ = false;
  std::deque<input_item> unread_;
  std::deque<std::promise<item_result>> waiting_;
};

}  // namespace covey
