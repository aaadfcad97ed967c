#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "core/sync/protocol.hpp"

namespace covey {

/// Puts the blocks of a round's updates in worker order, so that a floating-point sum does not
/// depend on who was faster. A block that comes early is held, and with it its sender's credit.
class ordered_fold {
public:
  using adder = std::function<void(const member&, const packed_block&)>;

  /// `expected` lists the blocks in the order in which every member sends them.
  ordered_fold(std::vector<std::uint32_t> expected, adder add);

  /// Forgets whatever is held, and starts again.
  void open(const std::vector<member>& members);

  /// Drops what is held and whatever comes, and is never complete, until it is opened again.
  void discard() { lanes_.clear(); }

  /// Throws `protocol_error` for a rank that is no member, or for a block out of turn.
  void receive(std::uint32_t rank, std::vector<packed_block> blocks);

  bool complete() const { return !lanes_.empty() && lanes_.back().added == expected_.size(); }

  /// The first rank whose update is not all in, if a fold is open.
  std::optional<std::uint32_t> awaited() const;

private:
  struct lane {
    member who;
    std::size_t added = 0;
    std::deque<packed_block> held;
  };

  std::vector<std::uint32_t> expected_;
  adder add_;
  std::vector<lane> lanes_;  ///< By rank.
};

}  // namespace covey
