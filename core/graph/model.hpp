#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/graph/graph.hpp"
#include "core/graph/request.hpp"

namespace covey {

/// A graph, and the state in which its training starts.
struct trainable_model {
  graph model;
  std::vector<float> parameters;
  std::vector<float> statistics;
  std::vector<std::string> warnings;  ///< For the user.
};

/// A model whose parameters are not yet laid out in buffers.
struct draft {
  graph model;
  std::vector<std::vector<float>> values;  ///< By parameter. An empty one gets initial values.
  std::vector<std::string> warnings;
};

/// The built-in model or the file that the request names, the same bits on every machine.
/// Throws `input_error` for a model that cannot be trained, or not on such data, for a prefix to
/// freeze that matches nothing, and where nothing is left to train.
trainable_model load_model(const model_request& request, std::uint64_t seed);

/// The part of a file that computes one of its tensors, as a regression. Throws `input_error`
/// unless that tensor depends on the input, and has the batch first.
trainable_model load_model_until(const model_request& request, const std::string& tensor);

/// What a file states, before any data is read. A length of 0 is free, or not stated.
struct model_summary {
  dimension_list axes;  ///< Of a sample, as the file has them.
  sample_shape input;   ///< Channels first, whatever the file's order; filled up with ones.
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
