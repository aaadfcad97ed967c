#include "actors/net/outlet.hpp"

#include <algorithm>

namespace covey {
namespace {

/// Room for two of TLS's records. Copying more would cost what a system call does.
constexpr std::size_t most_gathered = 40 << 10;

}  // namespace

void outlet::put(bytes piece) {
  if (gathered_.size() + piece.size() > most_gathered) return pass_on(piece);
  gathered_.insert(gathered_.end(), piece.begin(), piece.end());
}

void outlet::pass_on(bytes piece) {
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
