#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/graph/graph.hpp"

namespace covey {

/// ONNX's numbers for two types of element.
inline constexpr std::int32_t float_type = 1;
inline constexpr std::int32_t int64_type = 7;

struct stored_tensor {
  std::string name;
  dimension_list dimensions;
};

/// How a parameter is put together from tensors that are stored under other names or in another
/// order: they are joined end to end and cut into blocks, and the parameter has those blocks in
/// `order`.
struct assembly {
  std::vector<stored_tensor> parts;
  std::size_t block = 1;
  std::vector<std::uint32_t> order;  ///< A permutation; empty leaves the blocks as they are.

  /// The values of each part, given the parameter's.
  std::vector<std::vector<float>> split(std::span<const float> values) const;
};

/// What the exports need to know besides the graph. Parameters are named as in the graph, and one
/// that has no entry is stored as it is.
struct model_origin {
  std::int32_t input_type = float_type;
  bool channels_last = false;    ///< The file's input is N x H x W x C, and the graph's is not.
  std::string output_name;       ///< Empty: that of the graph's last tensor.
  integer_list output_shape;     ///< With -1 for the batch. Empty: that of the graph's last tensor.
  std::string final_activation;  ///< Softmax or LogSoftmax, where the file ends in one.
  std::string removed_activation;  ///< The file's own, which may also be Sigmoid.
  std::map<std::string, std::string> metadata;
  std::map<std::string, assembly> in_file;    ///< From the ONNX file's initializers.
  std::map<std::string, assembly> in_module;  ///< From PyTorch's tensors; no parts if none.
  std::vector<std::string> module_gaps;       ///< Why the PyTorch module cannot be restored.
};

/// Records that an LSTM's parameters are layer `depth` of the `nn.LSTM` called `module`.
void record_lstm_module(model_origin& origin, const graph& model, const operation& lstm,
                        const std::string& module, std::size_t depth);

}  // namespace covey
