#pragma once

#include <array>
#include <cstddef>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "messages/message.hpp"

// A connection carries chunks. Each is a header, then part of one message. The header is a
// little-endian 32-bit word: bit 0 marks bulk, bit 1 a message's last chunk, and the rest is the
// length. Chunks of the two lanes interleave; within a lane, messages do not.

namespace covey {

inline constexpr std::size_t header_bytes = 4;
inline constexpr std::size_t max_chunk_bytes = 64 << 10;

/// May stand between any two chunks, and is skipped. It keeps a link alive whose next chunk is held
/// up by emulation.
inline constexpr std::array<std::byte, header_bytes> keepalive{};

/// The bulk that a sender may have under way before the receiver has granted any.
inline constexpr std::size_t initial_credit = 256 << 10;

struct chunk {
  std::array<std::byte, header_bytes> header{};
  std::span<const std::byte> body;  ///< Valid until the writer's next `take`.
  instant queued;                   ///< When its message was queued.

  std::size_t size() const { return header.size() + body.size(); }
};

/// Cuts queued messages into chunks. A message is encoded only when its turn comes, and its large
/// blocks are not copied, so a model that goes to many peers is held once.
class frame_writer {
public:
  void queue(message content, instant when);
  void add_credit(std::uint64_t bytes);

  std::size_t waiting() const { return lanes_[0].waiting.size() + lanes_[1].waiting.size(); }

  /// Control comes first. Bulk may begin a message while any credit is left.
  std::optional<chunk> take(std::size_t most);

private:
  struct lane_queue {
    std::deque<std::pair<message, instant>> waiting;
    message current;  ///< It keeps its blocks alive.
    encoding pieces;
    std::deque<std::span<const std::byte>> left;
    instant queued;
  };

  std::array<lane_queue, 2> lanes_;
  std::int64_t credit_ = initial_credit;
};

/// Puts messages together again from a stream that arrives in any pieces.
class frame_reader {
public:
  /// Called for every whole chunk, with its size on the wire and the message that it completes.
  using listener = std::function<void(lane, std::size_t, std::optional<std::vector<std::byte>>)>;

  /// Throws `protocol_error` for an oversized chunk or message, before allocating for it.
  void feed(std::span<const std::byte> bytes, const listener& on_chunk);

private:
  std::uint32_t header_ = 0;
  std::size_t header_filled_ = 0;
  std::size_t body_left_ = 0;
  std::array<std::vector<std::byte>, 2> partial_;
};

}  // namespace covey
