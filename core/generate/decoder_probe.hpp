#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/pipeline/protocol.hpp"

namespace covey {

/// Two stages of a language model without their large weights: its first few layers, and its last.
/// The layers between are taken to be like the first.
struct decoder_probe {
  std::string first_stage;  ///< Empty for a model of one layer.
  std::string last_stage;
  std::uint64_t first_layers = 0;
  std::vector<double> flops;  ///< By layer.
  double head_flops = 0;
  std::uint64_t last_memory = 0;
  std::int64_t context = 0;
  bool appends_in_place = false;
};

std::vector<std::byte> encode_decoder_probe(const decoder_probe& probe);

/// Times decoding, decoding in a batch, and prompts, with synthetic weights. If the head does not
/// fit in `memory` resident bytes, it is estimated from its FLOPs. Throws `protocol_error` for a
/// damaged probe, and `input_error` if the model does not run.
layer_timings time_decoder(std::span<const std::byte> bytes, int threads,
                           std::optional<std::uint64_t> memory);

}  // namespace covey
