#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "core/engine/fusion.hpp"
#include "core/engine/workspace.hpp"
#include "core/graph/graph.hpp"

namespace covey::engine {

/// A tensor of the graph for a whole batch, in whichever layout its producer chose.
struct variable {
  array value;
  bool wants_gradient = false;  ///< It depends on a trained parameter.
};

/// A parameter in plain layout.
struct operand {
  array value;
  array gradient;  ///< Empty unless it is trained.
  storage kept = storage::trained;
};

/// What differs from one pass to the next, other than the data.
struct pass_mode {
  bool training = false;
  std::uint64_t noise = 0;
};

/// One operation, as `operator_definition::compile` sees it. A kernel's `backward` may refer to it,
/// but tasks may keep `mode` and no other reference.
struct kernel_context {
  workspace& space;
  const pass_mode& mode;
  const operation& op;
  dims output_extents;  ///< With the batch.
  value_range limits;   ///< See `fuse`.
  bool for_training;    ///< Otherwise `mode.training` is never set.
  precision_kind precision;
  std::vector<variable> inputs;
  std::vector<operand> parameters;

  const array& input() const { return inputs.front().value; }
  bool wants_input_gradient() const { return inputs.front().wants_gradient; }
  bool trains_parameters() const {
    return std::ranges::count(parameters, storage::trained, &operand::kept) > 0;
  }
  /// Empty for an optional parameter that is absent.
  array parameter(std::size_t index) const {
    return index < parameters.size() ? parameters[index].value : array{};
  }
  /// The array for a parameter's gradient: empty if it is absent, and a scratch array if it is
  /// frozen.
  array gradient(std::size_t index) const {
    if (index >= parameters.size()) return {};
    const auto& given = parameters[index];
    return given.gradient ? given.gradient : space.allocate(given.value.layout);
  }
};

/// One for each input, in any layout. It may be empty for an input that wants none.
using input_gradients = std::vector<array>;

/// Compiling an operator adds its forward tasks to the workspace. `backward` is called later, if
/// the output wants a gradient, with that gradient in any layout. It adds the tasks that overwrite
/// the gradients of the trained parameters and compute those of the inputs.
struct kernel {
  array output;
  std::function<input_gradients(const array&)> backward;
};

}  // namespace covey::engine
