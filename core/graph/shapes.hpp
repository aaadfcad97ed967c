#pragma once

#include "core/graph/graph.hpp"

namespace covey {

/// One operation, as `operator_definition::shape` sees it. Its checks throw `input_error`.
struct shape_context {
  const graph& model;
  const operation& op;

  const dimension_list& input(std::size_t slot = 0) const {
    return model.tensors[op.inputs[slot]].dimensions;
  }
  const dimension_list& operand(std::size_t slot) const {
    return model.parameters[op.parameters[slot]].dimensions;
  }
  std::size_t number(const std::string& key) const {
    return static_cast<std::size_t>(op.get<std::int64_t>(key));
  }

  /// An attribute of `count` numbers, each at least `least`.
  dimension_list list(const std::string& key, std::size_t count, std::int64_t least) const;
  void require_rank(std::size_t rank) const;
  /// An optional parameter that is absent passes.
  void require_operand(std::size_t slot, const dimension_list& expected) const;
  /// The output of a window that moves by the attributes `kernel_shape`, `strides` and `pads`.
  dimension_list window_output(std::size_t channels, const dimension_list& dilations,
                               bool round_up) const;
};

/// The dimensions of an operation's output, for any type but Reshape.
dimension_list output_dimensions(const graph& model, const operation& op);

}  // namespace covey
