#include "actors/net/framing.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"

namespace covey {
namespace {

constexpr std::uint32_t bulk_bit = 1;
constexpr std::uint32_t last_bit = 2;
constexpr int length_shift = 2;

/// A run of blocks ends with the block that takes it past `max_blocks_bytes`.
constexpr std::size_t usual_bulk_bytes = max_blocks_bytes + max_chunk_bytes;

/// More than any memory, and far from overflow.
constexpr std::int64_t max_credit = std::int64_t{1} << 60;

}  // namespace

void frame_writer::queue(message content, instant when) {
  const auto index = static_cast<std::size_t>(lane_of(content));
  lanes_[index].waiting.emplace_back(std::move(content), when);
}

void frame_writer::add_credit(std::uint64_t bytes) {
  credit_ += static_cast<std::int64_t>(std::min<std::uint64_t>(bytes, max_credit - credit_));
}

std::optional<chunk> frame_writer::take(std::size_t most) {
  for (const bool bulk : {false, true}) {
    auto& from = lanes_[bulk ? 1 : 0];
    if (from.left.empty()) {
      from.pieces = {};
      from.current = {};
      if (from.waiting.empty() || (bulk && credit_ <= 0)) continue;
      std::tie(from.current, from.queued) = std::move(from.waiting.front());
      from.waiting.pop_front();
      from.pieces = encode_in_pieces(from.current);
      from.left.assign(from.pieces.blocks.begin(), from.pieces.blocks.end());
      from.left.emplace_front(from.pieces.head);
      if (bulk) credit_ -= static_cast<std::int64_t>(from.pieces.size());
    }
    auto& piece = from.left.front();
    chunk next{.body = piece.first(std::min(most, piece.size())), .queued = from.queued};
    piece = piece.subspan(next.body.size());
    if (piece.empty()) from.left.pop_front();
    const auto word = next.body.size() << length_shift | (bulk ? bulk_bit : 0) |
                      (from.left.empty() ? last_bit : 0);
    for (std::size_t at = 0; at < header_bytes; ++at) next.header[at] = std::byte(word >> 8 * at);
    return next;
  }
  return std::nullopt;
}

void frame_reader::feed(std::span<const std::byte> bytes, const listener& on_chunk) {
  while (!bytes.empty()) {
    if (header_filled_ < header_bytes) {
      header_ |= std::to_integer<std::uint32_t>(bytes.front()) << 8 * header_filled_++;
      bytes = bytes.subspan(1);
      if (header_filled_ < header_bytes) continue;
      if (header_ == 0) {
        header_filled_ = 0;
        continue;
      }
      body_left_ = header_ >> length_shift;
      if (body_left_ == 0 || body_left_ > max_chunk_bytes) {
        throw protocol_error("it does not speak covey's protocol (a chunk of {} bytes)",
                             body_left_);
      }
      if (partial_[header_ & bulk_bit].size() + body_left_ > max_message_bytes) {
        throw protocol_error("a message is longer than {} bytes", max_message_bytes);
      }
      // Growing a chunk at a time would copy most of a run twice more.
      if (body_left_ > max_chunk_bytes / 2 && (header_ & last_bit) == 0) {
        partial_[header_ & bulk_bit].reserve(usual_bulk_bytes);
      }
    }
    auto& partial = partial_[header_ & bulk_bit];
    const auto body = bytes.first(std::min(body_left_, bytes.size()));
    partial.insert(partial.end(), body.begin(), body.end());
    bytes = bytes.subspan(body.size());
    body_left_ -= body.size();
    if (body_left_ > 0) continue;

    const auto header = std::exchange(header_, 0);
    header_filled_ = 0;
    std::optional<std::vector<std::byte>> whole;
    if ((header & last_bit) != 0) whole = std::exchange(partial, {});
    on_chunk(static_cast<lane>(header & bulk_bit), header_bytes + (header >> length_shift),
             std::move(whole));
  }
}

}  // namespace covey
