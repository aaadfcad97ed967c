#pragma once

#include <cstddef>
#include <cstdint>

namespace covey {

enum class generation_objective : std::uint8_t { throughput, latency };

/// What a job asks of a language model.
struct generation_rules {
  std::size_t context = 4096;   ///< The tokens of a sequence, with its prompt.
  std::size_t concurrency = 4;  ///< The sequences that run at once.
  std::size_t batch = 1;        ///< The most that take a decoding step together.
  generation_objective objective = generation_objective::throughput;
};

/// The tokens of a prompt that go through the stages together. Longer pieces are hardly more
/// efficient, and leave later stages idle for longer at the start.
constexpr std::size_t prompt_piece(std::size_t stages) { return stages > 1 ? 32 : 64; }

}  // namespace covey
