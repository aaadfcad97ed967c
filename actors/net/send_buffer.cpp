#include "actors/net/send_buffer.hpp"

#include <algorithm>

namespace covey {
namespace {

/// Room for two of TLS's records. Copying more would cost what a system call does.
constexpr std::size_t max_gathered_bytes = 40 << 10;

}  // namespace

void send_buffer::put(bytes piece) {
  if (gathered_.size() + piece.size() > max_gathered_bytes) return send_with(piece);
  gathered_.insert(gathered_.end(), piece.begin(), piece.end());
}

void send_buffer::send_with(bytes piece) {
  if (gathered_.empty() && piece.empty()) return;
  auto sent = queued_ == 0 ? send_(gathered_, piece) : 0;
  for (const auto part : {bytes(gathered_), piece}) {
    const auto rest = part.subspan(std::min(sent, part.size()));
    sent -= part.size() - rest.size();
    queued_ += rest.size();
    if (!rest.empty()) queue_(rest);
  }
  gathered_.clear();
}

}  // namespace covey
