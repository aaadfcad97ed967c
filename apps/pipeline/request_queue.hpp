#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>

#include "core/pipeline/reorder_buffer.hpp"

namespace covey {

/// Turns callers into a pipeline's items, and its results back into their answers. Results come in
/// the order of the items, so first in is first answered. Any thread may call.
class request_queue : public item_source {
public:
  /// Blocks. Throws `input_error` if the model refuses the inputs, and something else after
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
