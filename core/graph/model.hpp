#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

#include "core/graph/draft.hpp"
#include "core/graph/request.hpp"

namespace covey {

/// The built-in model or the file that the request names, the same bits on every machine.
/// Throws `input_error` for a model that cannot be trained, or not on such data.
trainable_model load_model(const model_request& request, std::uint64_t seed);

/// What a file states, before any data is read. A length of 0 is free, or not stated.
struct model_summary {
  sample_shape input;  ///< Channels first, whatever the file's order; filled up with ones.
  bool channels_last = false;
  bool tokens = false;      ///< The input goes into an embedding.
  std::size_t outputs = 0;  ///< For a sample, or for a token.
  std::map<std::string, std::string> metadata;
  /// The oldest version of the protocol in which every node can import the file.
  std::uint32_t protocol = 1;
};

/// `bytes` come from `read_model_file`. Throws `input_error`, which names the model and every
/// operator that cannot be trained.
model_summary summarise_model(const std::string& name, const std::string& bytes);

}  // namespace covey
