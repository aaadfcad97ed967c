#pragma once

#include "core/operators/operators.hpp"

namespace covey::operators {

/// Whether a convolution has so few channels that the kernel below is faster than oneDNN's.
bool is_narrow_convolution(const kernel_context& at);
kernel compile_narrow_convolution(const kernel_context& at);

/// The same for Winograd's method, which takes 3x3 windows at a stride of 1.
bool suits_winograd(const kernel_context& at);
kernel compile_winograd(const kernel_context& at);

/// Whether each channel of a convolution's output reads just that of the input.
bool is_depthwise(const kernel_context& at);
void add_depthwise_gradients(const kernel_context& at, const array& input, const array& gradient);

}  // namespace covey::operators
