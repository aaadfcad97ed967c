#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/engine/workspace.hpp"
#include "core/graph/graph.hpp"

namespace covey::engine {

/// A tensor of the graph for a whole batch, or a parameter, with the loss's gradient by it.
struct variable {
  array value;
  array gradient;  ///< In the layout of `value`. Its data is null where no parameter depends on it.
  bool pinned = false;  ///< Its producer reads `value` again going backward: do not overwrite it.

  bool wants_gradient() const { return gradient.data != nullptr; }
};

/// What differs from one pass to the next, other than the data.
struct pass_mode {
  bool training = false;
  std::uint64_t noise = 0;
};

/// All that an operator is compiled against. Tasks may keep `mode`, and no other reference.
struct site {
  workspace& space;
  const pass_mode& mode;
  const operation& op;
  std::vector<variable> inputs;       ///< In whichever layout their producers chose.
  std::vector<variable> parameters;   ///< Views of the flat buffers.
  dnnl::memory::dims output_extents;  ///< Batch, channels, height, width.
};

/// `forward` fills the output's value. `backward` reads the output's gradient, which it may
/// destroy, and overwrites the gradients of the parameters and of the inputs that want one.
struct kernel {
  variable output;
  routine forward;
  routine backward;
};

/// Throws `input_error` for an operator that the engine does not have.
kernel compile(const site& at);

/// A new variable, with a gradient if anything that it is computed from has one.
variable allocate_output(const site& at, const dnnl::memory::desc& layout);

/// Makes the operator's first input available in `layout`, at no cost if it has that already.
kernel relayout(const site& at, const dnnl::memory::desc& layout);

/// The kernel that runs `first`, then `second` on its output.
kernel then(kernel first, kernel second);

kernel compile_average_pool(const site& at);
kernel compile_convolution(const site& at);
kernel compile_dense(const site& at);
kernel compile_dropout(const site& at);
kernel compile_flatten(const site& at);
kernel compile_max_pool(const site& at);
kernel compile_relu(const site& at);
kernel compile_tanh(const site& at);

/// Whether a convolution has so few channels that the kernel below is faster than oneDNN's.
bool is_narrow_convolution(const site& at);
kernel compile_narrow_convolution(const site& at);

}  // namespace covey::engine
