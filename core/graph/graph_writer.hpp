#pragma once

#include <string>

#include "core/graph/operator.hpp"

namespace covey {

/// The ONNX graph that is being exported, as `operator_definition::write` sees it.
class graph_writer {
public:
  virtual ~graph_writer() = default;

  /// These add a node or a constant, and return the name of its value.
  virtual std::string node(const std::string& type, const name_list& inputs,
                           const attribute_map& attributes = {}) = 0;
  virtual std::string integers(const integer_list& values) = 0;
  virtual std::string scalar(float value) = 0;

  virtual std::int64_t opset() const = 0;
  /// Of the operation's output, for one sample.
  virtual const dimension_list& dimensions(const operation& op) const = 0;
};

/// With a first axis of -1.
integer_list with_batch(const dimension_list& dimensions);

}  // namespace covey
