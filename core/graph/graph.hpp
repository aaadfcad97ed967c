#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "core/data/batch.hpp"
#include "core/graph/layout.hpp"

namespace covey {

/// What flows between operators, for one sample. A flat tensor is `size x 1 x 1`.
struct tensor {
  std::string name;
  sample_shape shape;
};

/// A trained tensor, stored row-major with ONNX's order of axes. Weights have the outputs first,
/// then the inputs, then any window. Biases have one axis.
struct parameter {
  std::string name;
  std::vector<std::size_t> dimensions;
  extent place;  ///< In the flat buffer.
};

using integer_list = std::vector<std::int64_t>;
using attribute = std::variant<std::int64_t, float, integer_list>;

/// One operator. Types and attributes are ONNX's, with their meaning there.
struct operation {
  std::string name;
  std::string type;
  std::map<std::string, attribute> attributes;
  std::vector<std::size_t> inputs;      ///< Indices into `graph::tensors`.
  std::vector<std::size_t> parameters;  ///< Indices into `graph::parameters`.
  std::size_t output = 0;               ///< Index into `graph::tensors`.
  std::size_t layer = 0;                ///< Index into `model_layout::layers`; never decreases.

  /// Throws unless the attribute is there, with that type.
  template <class T>
  const T& get(const std::string& key) const {
    return std::get<T>(attributes.at(key));
  }
};

/// A classifier's structure, without the values of its parameters.
struct graph {
  std::string name;
  sample_shape input;
  std::size_t classes = 0;
  model_layout layout;
  std::vector<tensor> tensors;        ///< The first is the input.
  std::vector<parameter> parameters;  ///< In the order of the flat buffer.
  std::vector<operation> operations;  ///< In topological order; the last gives the logits.
};

/// Glorot-uniform weights and zero biases, as a flat buffer: the same bits on every CPU.
std::vector<float> initial_parameters(const graph& model, std::uint64_t seed);

}  // namespace covey
