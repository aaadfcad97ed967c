#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "core/pipeline/tensor_parts.hpp"

namespace covey {

struct item_result {
  input_item facts;                   ///< With an `error`, there are no outputs.
  std::vector<tensor_value> outputs;  ///< In the model's order.
  seconds latency{};                  ///< From reading it until its outputs arrived; or zero.
};

/// How a generation takes its items.
struct admission_rules {
  std::uint32_t generation = 0;
  std::size_t window = 1;              ///< Items that may be admitted and not yet handed out.
  std::vector<double> lane_rates{1};   ///< The lanes get items in these proportions.
  std::vector<std::uint32_t> outputs;  ///< The tensors that make up a result.
  std::size_t bundle =
      1;  ///< Items that are admitted together. The window holds that many at least.
};

/// Admits items, collects their results, and returns each once, in the order of the input. The
/// window bounds every queue of the pipeline. It sends nothing and reads no clock.
class reorder_buffer {
public:
  /// Until the next `begin`, nothing is admitted and outputs are ignored.
  void pause() { open_ = false; }

  /// Starts a generation. Items without a result will be admitted again.
  void begin(admission_rules rules);

  /// Ends the input after the items that have been read.
  void close();

  std::vector<admission> admit();

  void on(item_notice notice, instant time);
  void on(const input_end& end);
  void on(const labelled_tensor& output, instant time);
  void on(const item_failure& failure);

  std::optional<item_result> take();

  /// Returns the oldest item's outputs if they have arrived, for the planner to measure. It then
  /// pauses the buffer, and the item will be run again.
  std::optional<std::vector<tensor_value>> take_sample();
  /// Fails the item that `take_sample` gave, and goes on to the next.
  void refuse_sample(std::string reason);
  bool first_is_unreadable() const;

  std::uint64_t oldest() const { return oldest_; }
  bool oldest_is_read() const { return !entries_.empty() && entries_.front().facts; }
  bool finished() const { return end_ && oldest_ >= *end_; }

private:
  struct entry {
    std::optional<input_item> facts;
    std::vector<std::optional<tensor_value>> outputs;
    std::string failure;
    std::optional<std::uint32_t> lane;  ///< Set while it is in flight in this generation.
    bool done = false;                  ///< It needs no more from the stages.
    bool was_sample = false;            ///< It waited for the first plan, so it gets no latency.
    instant began;
    instant ended;
  };

  entry* find(std::uint64_t item);
  entry* in_flight(std::uint32_t generation, std::uint64_t item);
  void mark_done(entry& item);
  std::uint32_t least_loaded_lane() const;

  admission_rules rules_;
  bool open_ = false;
  std::deque<entry> entries_;  ///< From `oldest_` on.
  std::uint64_t oldest_ = 0;
  std::uint64_t next_ = 0;  ///< The first that this generation has not considered.
  std::optional<std::uint64_t> end_;
  std::vector<std::size_t> loads_;  ///< By lane.
};

}  // namespace covey
