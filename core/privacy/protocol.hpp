#pragma once

#include "core/compress/sum_code.hpp"
#include "core/privacy/secret_random.hpp"

// The parts of a round's messages that are for secure aggregation. docs/protocol.md has the whole.

namespace covey {

/// A worker's X25519 key for one connection. Without TLS, nothing vouches for it.
struct masking_key {
  byte_string key;
  byte_string certificate;  ///< DER.
  byte_string signature;    ///< Of the run and the key.

  bool operator==(const masking_key&) const = default;
};

/// What every member must know of a masked round.
struct masking_plan {
  std::vector<std::uint32_t> ranks;
  std::vector<std::uint64_t> samples;  ///< By member. They weigh the updates.
  std::vector<masking_key> keys;       ///< By member. Empty if they are as in the last plan.
  sum_code code;
  std::vector<float> ranges;  ///< By block: the largest magnitude that the code holds.
  bool repeated = false;      ///< The round is run again, so the monitor's states are all zero.
};

/// What turns a shard's sums into the mean update.
struct unmasking {
  std::vector<byte_string> seeds;  ///< Empty if they are lost, and the round with them.
  std::vector<float> ranges;
};

inline constexpr std::size_t share_bytes = 32;
inline constexpr std::size_t sealed_share_bytes = 48;

/// The members that must agree to a sum. Since each agrees once a round, no round has two sums over
/// nearly the same workers.
constexpr std::size_t unmasking_threshold(std::size_t members) { return 2 * members / 3 + 1; }

}  // namespace covey
