#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <variant>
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

/// All that an operator is compiled against. A kernel's `backward` may refer to the site, but tasks
/// may keep `mode` and no other reference.
struct site {
  workspace& space;
  const pass_mode& mode;
  const operation& op;
  std::vector<variable> inputs;
  std::vector<operand> parameters;
  dims output_extents;  ///< With the batch.
  value_range limits;   ///< See `fuse`.
  bool for_training;    ///< Otherwise `mode.training` is never set.

  const array& input() const { return inputs.front().value; }
  bool wants_input_gradient() const { return inputs.front().wants_gradient; }
  bool trains_parameters() const;
  /// Empty for an optional parameter that is absent.
  array parameter(std::size_t index) const;
  /// Where a parameter's gradient goes: nowhere if it is absent, and to waste if it is frozen.
  array gradient(std::size_t index) const;

  template <class T>
  T attribute_or(const std::string& key, const T& usual) const {
    return op.attributes.contains(key) ? op.get<T>(key) : usual;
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

/// Throws `input_error` for an operator that the engine does not have.
kernel compile(const site& at);

kernel compile_add(const site& at);
kernel compile_average_pool(const site& at);
kernel compile_batch_normalisation(const site& at);
kernel compile_clip(const site& at);
kernel compile_concat(const site& at);
kernel compile_convolution(const site& at);
kernel compile_dense(const site& at);
kernel compile_divide(const site& at);
kernel compile_dropout(const site& at);
kernel compile_embedding(const site& at);
kernel compile_erf(const site& at);
kernel compile_exp(const site& at);
kernel compile_gelu(const site& at);
kernel compile_global_average_pool(const site& at);
kernel compile_hard_sigmoid(const site& at);
kernel compile_hard_swish(const site& at);
kernel compile_layer_normalisation(const site& at);
kernel compile_leaky_relu(const site& at);
kernel compile_lstm(const site& at);
kernel compile_max_pool(const site& at);
kernel compile_mean(const site& at);
kernel compile_multiply(const site& at);
kernel compile_pad(const site& at);
kernel compile_relu(const site& at);
kernel compile_reshape(const site& at);
kernel compile_sigmoid(const site& at);
kernel compile_slice(const site& at);
kernel compile_softmax(const site& at);
kernel compile_sqrt(const site& at);
kernel compile_subtract(const site& at);
kernel compile_tanh(const site& at);
kernel compile_transpose(const site& at);

/// Whether a convolution has so few channels that the kernel below is faster than oneDNN's.
bool is_narrow_convolution(const site& at);
kernel compile_narrow_convolution(const site& at);

/// The same for Winograd's method, which takes 3x3 windows at a stride of 1.
bool suits_winograd(const site& at);
kernel compile_winograd(const site& at);

/// Whether each channel of a convolution's output reads just that of the input.
bool is_depthwise(const site& at);
void add_depthwise_gradients(const site& at, const array& input, const array& gradient);

}  // namespace covey::engine
