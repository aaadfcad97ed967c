#pragma once

#include <vector>

#include "core/engine/kernel.hpp"
#include "core/graph/import/rule_helpers.hpp"
#include "core/graph/operator.hpp"

/// Each file here defines some operators completely, from their import to their export.
namespace covey::operators {

using namespace engine;
using namespace import;

/// How the window of a convolution or a pooling moves along the height (0) or the width (1).
/// Without a `kernel_shape`, it covers the whole image.
struct window_axis {
  window_axis(const kernel_context& at, std::size_t axis)
      : inputs(at.input().extents()[axis + 2]),
        outputs(at.output_extents[axis + 2]),
        window(at.op.get("kernel_shape", integer_list{inputs, inputs})[axis]),
        stride(at.op.get("strides", integer_list{1, 1})[axis]),
        dilation(at.op.get("dilations", integer_list{1, 1})[axis]),
        pad_before(at.op.get("pads", integer_list(4))[axis]),
        pad_after(at.op.get("pads", integer_list(4))[axis + 2]) {}

  std::int64_t inputs, outputs, window, stride, dilation, pad_before, pad_after;
};

using operator_list = std::vector<operator_definition>;

#define COVEY_OPERATORS(name) operator_list name##_operators();
#include "core/operators/table.inc"
#undef COVEY_OPERATORS

}  // namespace covey::operators
