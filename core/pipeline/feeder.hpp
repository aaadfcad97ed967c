#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "core/pipeline/tensor_parts.hpp"

namespace covey {

/// Sends a tensor to a node, which may be this one. It must not block.
using tensor_sender = std::function<void(std::uint32_t node, const labelled_tensor&)>;

/// Feeds the input into a pipeline, on the source node. It reads an item on its own thread, and
/// only once the item is admitted. It keeps the item until it is finished, so that a new generation
/// can run it again.
class feeder {
public:
  /// All are called on the feeder's thread, and only `open` may block.
  struct hooks {
    std::function<std::shared_ptr<item_source>()> open;
    std::function<void(std::vector<item_notice>)> noticed;
    std::function<void(input_end)> ended;
  };

  explicit feeder(hooks to);
  ~feeder();

  /// Starts a new generation, and drops the admissions of earlier ones.
  void follow(const station_order& order, tensor_sender send);

  void admit(const admission& item);

private:
  void read_all(item_source& source);
  void send_admitted();
  void send(const admission& admitted, std::size_t input, const route& to) const;

  hooks hooks_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool closed_ = false;
  std::shared_ptr<item_source> source_;
  station_order order_;
  tensor_sender send_;
  std::deque<admission> admitted_;  ///< Admitted, but not yet sent.
  std::map<std::uint64_t, std::vector<tensor_value>> held_;
  std::vector<item_notice> unnoticed_;  ///< Of a bundle that is still being read.
  std::uint64_t read_ = 0;
  bool ended_ = false;
  std::jthread thread_;
};

}  // namespace covey
